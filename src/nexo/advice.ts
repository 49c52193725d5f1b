import { hash } from 'node:crypto';
import type { Summary } from '../ledger/entry.ts';
import { canonical } from './match.ts';
import { type AdviceType, type Message, plainNumber } from './message.ts';
import { type Element, child, value } from './xml.ts';

const LONGEST_SUMMARY_FIELD = 140;

/** A completion or cancellation advice, read whole. */
export class Advice {
  /** Zero for an original. */
  readonly counter: number;
  readonly poiId: Element | undefined;
  readonly transactionId: Element | undefined;
  readonly summary: Summary;
  private readonly transaction: Element | undefined;

  private constructor(
    readonly message: Message,
    readonly type: AdviceType,
    readonly body: Element,
  ) {
    const { header } = message;
    this.counter = Number(header.counter ?? 0);
    this.poiId = child(child(child(body, 'Envt'), 'POI'), 'Id');
    this.transaction = child(body, 'Tx');
    this.transactionId = child(this.transaction, 'TxId');
    const details = child(this.transaction, 'TxDtls');
    const initiator = value(header.initiator, 'Id');
    this.summary = {
      poi: field(value(this.poiId, 'Id') ?? initiator),
      initiator: field(initiator),
      function: field(header.function),
      xchgId: field(header.exchangeId),
      txRef: field(value(this.transactionId, 'TxRef')),
      txTime: field(value(this.transactionId, 'TxDtTm')),
      amount: field(value(details, 'TtlAmt')),
      currency: field(value(details, 'Ccy')),
    };
  }

  /** The advice, or why it cannot be read (I2). */
  static read(message: Message, type: AdviceType): Advice | string {
    const fault = message.readRest();
    const { body, header } = message;
    if (fault !== undefined || !body) return fault ?? 'the message has no body';
    if (header.counter !== undefined && !/^\+?\d+$/.test(header.counter)) return 'ReTrnsmssnCntr is not a number';
    return new Advice(message, type, body);
  }

  /** Equal for two transmissions of one advice, and for nothing else (A3). XML text never holds NUL. */
  get match(): string {
    const { initiator, function: messageFunction = '', exchangeId = '' } = this.message.header;
    return `nexo\0${value(initiator, 'Id') ?? ''}\0${messageFunction}\0${plainNumber(exchangeId)}\0${canonical(this.body)}`;
  }

  /** Equal for two copies of one transmission (D1). With no `CreDtTm` they cannot be told apart (D3). */
  get fingerprint(): string | null {
    const { createdAt } = this.message.header;
    return createdAt === undefined ? null : shortHash(`${this.counter} ${createdAt}`);
  }

  get isReversal(): boolean {
    return /^(?:true|1)$/i.test(value(this.transaction, 'Rvsl') ?? '');
  }
}

export function shortHash(text: string): string {
  return hash('sha256', text, 'base64').slice(0, 11);
}

function field(text: string | undefined): string | null {
  return text === undefined ? null : text.slice(0, LONGEST_SUMMARY_FIELD);
}
