import type { Layer } from './layer.ts';

const MAX_FORMS = 64;
const MAX_WRAPPER_BYTES = 8 * 1024;

/** What a wrapper may hold and still say nothing of one exchange. */
const STRUCTURE = new RegExp(
  [
    String.raw`<\?xml[^<>]*>`,
    String.raw`<(?:[\w.-]+:)?(?:Action|RelatesTo|MessageID|To)(?:\s[^<>]*)?>[^<]*`,
    String.raw`</?[\w.:-]+(?:\s+(?:xmlns(?::[\w.-]+)?|(?:[\w.-]+:)?(?:type|encodingStyle|href))=(?:"[^"]*"|'[^']*'))*\s*/?>`,
    String.raw`^[\w.%-]+=$`,
  ].join('|'),
  'gim',
);

/** The wrappers around a response of the host, outermost first. A bare document has none. */
export interface HostWrapper {
  contentType: string;
  layers: readonly Layer[];
}

/** How the host last wrapped its response to each form of advice, for answers that it did not write itself (U2). */
export class HostWrappers {
  private readonly byForm = new Map<string, HostWrapper>();

  get(form: string): HostWrapper | undefined {
    return this.byForm.get(form);
  }

  /** One that holds a value, such as a booking number or a session, is not for another advice (H10). */
  learn(form: string, { contentType, layers }: HostWrapper): void {
    if (!layers.every(holdsNoValue)) return;
    remember(this.byForm, form, { contentType, layers: layers.map(copyOf) });
  }
}

/** Only the latest forms are kept, since senders choose them. */
export function remember<Value>(byForm: Map<string, Value>, form: string, value: Value): void {
  byForm.delete(form);
  if (byForm.size >= MAX_FORMS) byForm.delete(byForm.keys().next().value ?? '');
  byForm.set(form, value);
}

function holdsNoValue({ before, after, coding }: Layer): boolean {
  if (before.length + after.length > MAX_WRAPPER_BYTES) return false;
  if (coding.kind === 'part' && coding.hasNotes) return false;
  const around = coding.kind === 'part' ? coding.contents.toSpliced(coding.index, 1) : [before, after];
  return around.join('\n').replace(STRUCTURE, '').trim() === '';
}

/** A part of a buffer would keep the whole response alive. */
function copyOf({ before, after, coding }: Layer): Layer {
  const own = coding.kind === 'part' ? { ...coding, contents: [] } : coding;
  return { before: Buffer.from(before), after: Buffer.from(after), coding: own, name: '' };
}
