import { XML_START, isBase64, mayHoldMessage } from './base64.ts';
import type { Wrapped } from './layer.ts';

const FORM_START = /^\s*(?:[\w.%+$:*~&[\]-]{1,256}=|%(?:25)?(?:3C|EF))/i;
const ENCODED_XML_START = /^(?:%EF%BB%BF)?(?:%0[9AD]|%20|[+\s])*%3C/i;

/** The fields that hold XML or base64, encoded once or twice. Undefined if this is no form. */
export function fieldsOf(form: Buffer): Wrapped[] | undefined {
  if (!FORM_START.test(form.toString('latin1', 0, 512))) return undefined;
  const fields: Wrapped[] = [];
  for (const { 0: field, index } of form.toString('latin1').matchAll(/[^&]+/g)) {
    if (!mayHoldMessage(field)) continue;
    const name = /^[^=<]{0,256}=/.exec(field)?.[0] ?? '';
    const written = field.slice(name.length);
    // XML that was not encoded at all, and was cut at an `&` of its own.
    if (XML_START.test(written) && !written.trimEnd().endsWith('>')) continue;
    const value = xmlIn(written) ?? base64In(written);
    if (!value) continue;
    const [text, times] = value;
    const [before, after] = [form.subarray(0, index + name.length), form.subarray(index + field.length)];
    fields.push({
      content: Buffer.from(text, 'latin1'),
      layer: { before, after, coding: { kind: 'field', times }, name },
    });
  }
  return fields;
}

function xmlIn(written: string): [text: string, times: number] | undefined {
  const once = decoded(written);
  const times = ENCODED_XML_START.test(once) ? 2 : 1;
  const xml = times === 2 ? decoded(once) : once;
  return XML_START.test(xml) ? [xml, times] : undefined;
}

/** Senders forget to encode base64, so a `+` is no space here. Whoever reads such a field may not decode it either. */
function base64In(written: string): [text: string, times: number] | undefined {
  if (written.includes('+') && !written.includes('%')) return isBase64(written) ? [written, 0] : undefined;
  const once = unescape(written);
  const twice = unescape(once);
  return isBase64(twice) ? [twice, once === twice ? 1 : 2] : undefined;
}

/** A character for each byte. `URLSearchParams` would lose text in ISO-8859-1, and so the bytes that a MAC covers. */
function decoded(text: string): string {
  return unescape(text.replaceAll('+', ' '));
}
