import type { Message } from './message.ts';
import { type Element, declarationsOf, escape, prefixOf } from './xml/reader.ts';

const BEFORE_THE_COUNTER = new Set(['MsgFctn', 'PrtcolVrsn', 'XchgId']);

/**
 * A held response with the counter and `CreDtTm` of this exchange (A4).
 * Every other byte stays as the host wrote it, since its MAC covers the body's raw bytes.
 */
export function spliceHeader({ xml, headerElement }: Message, counter: string | undefined, now: string): Buffer {
  const { source } = xml;
  const fields = headerElement?.children ?? [];
  const anchor = fields.findLast(({ name }) => BEFORE_THE_COUNTER.has(name));
  const model = anchor ?? fields[0];
  if (!model) return Buffer.from(source, xml.encoding);

  const fresh =
    (counter === undefined ? '' : sibling(model, 'ReTrnsmssnCntr', counter)) + sibling(model, 'CreDtTm', now);
  const insertAt = anchor ? anchor.end : xml.startOf(model);
  const edits = fields
    .filter(({ name }) => name === 'ReTrnsmssnCntr' || name === 'CreDtTm')
    .map((old) => ({ start: xml.startOf(old), end: old.end, text: '' }));
  edits.push({ start: insertAt, end: insertAt, text: fresh });
  edits.sort((a, b) => a.start - b.start || a.end - b.end);

  let spliced = '';
  let position = 0;
  for (const { start, end, text } of edits) {
    spliced += source.slice(position, start) + text;
    position = end;
  }
  return Buffer.from(spliced + source.slice(position), xml.encoding);
}

/** An element in the same namespace as `model`, however that is declared. */
function sibling(model: Element, name: string, text: string): string {
  const tag = prefixOf(model) + name;
  return `<${tag}${declarationsOf(model)}>${escape(text)}</${tag}>`;
}
