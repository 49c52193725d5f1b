import type { AdviceElements } from './message.ts';

const ISO_PREFIX = 'urn:iso:std:iso:20022:tech:xsd:caaa.';
const ISO_NAMESPACE = /^urn:iso:std:iso:20022:tech:xsd:caaa\.(\d{3})\.001\.(\d+)$/i;

/** Reconciliation requests skipped a release: their version 08 came out with the advices' 09. */
const RECONCILIATION = '009';
/** For messages that are younger than the advices: the advices' version in the release before their first. */
const FIRST_RELEASED_AFTER: Record<string, number> = { '016': 2, '018': 5, '020': 7, '022': 9, '024': 9 };

/** What the schemas of one release allow in the replies to its messages. */
export class Release {
  /** The version of that release's advices. Infinite for a dialect, which is answered in the newest shape. */
  readonly version: number;

  constructor(private readonly namespace: string | undefined) {
    const [, number = '', digits] = ISO_NAMESPACE.exec(namespace ?? '') ?? [];
    const own = digits === undefined ? Infinity : Number(digits);
    this.version = own + (number === RECONCILIATION ? Number(own >= 8) : (FIRST_RELEASED_AFTER[number] ?? 0));
  }

  get isIso(): boolean {
    return this.version !== Infinity;
  }

  /** Version 09 gets SUSP though its response schema lacks the code, as the usage guide's gateway does (A6). */
  get knowsSusp(): boolean {
    return this.version >= 9;
  }

  responseNamespace({ responseNumber }: AdviceElements): string | undefined {
    return this.isoNamespace(responseNumber, this.version < 8 ? this.version : this.version - 1);
  }

  get rejectionNamespace(): string | undefined {
    return this.isoNamespace('015', this.version < 5 ? this.version : this.version < 9 ? 5 : 6);
  }

  get rejectionFunction(): string {
    return this.version < 5 ? 'RJCT' : 'RJCQ';
  }

  get exchangeIdPattern(): RegExp {
    return this.version < 5 ? /^\d{1,3}$/ : /^0*\d{1,18}$/;
  }

  get partyTypes(): RegExp {
    return this.version < 9
      ? /^(?:OPOI|MERC|ACCP|ITAG|ACQR|CISS|DLIS)$/
      : /^(?:OPOI|MERC|ACCP|ITAG|ACQR|CISS|DLIS|MTMG|TAXH|TMGT)$/;
  }

  get partyIssuers(): RegExp {
    return this.version < 9 ? /^(?:MERC|ACCP|ITAG|ACQR|CISS|TAXH)$/ : this.partyTypes;
  }

  private isoNamespace(number: string, version: number): string | undefined {
    return this.isIso ? `${ISO_PREFIX}${number}.001.${String(version).padStart(2, '0')}` : this.namespace;
  }
}
