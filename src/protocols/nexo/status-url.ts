import { SUMMARY_FIELDS, type Summary } from '../../ledger/entry.ts';

const PLACEHOLDER = /\{(\w*)\}/g;

export interface StatusTemplate {
  origin: URL;
  path: string;
}

/** Undefined unless it names both the function and the exchange: without them a reversal would find its own sale. */
export function parseStatusUrl(text: string): StatusTemplate | undefined {
  const [, start = '', path = ''] = /^(https?:\/\/[^/{}@?]+)(\/[!-"$-~]*)$/i.exec(text) ?? [];
  const origin = URL.parse(start);
  const named = [...path.matchAll(PLACEHOLDER)].map(([, name = '']) => name);
  const isComplete =
    named.includes('function') &&
    named.includes('xchgId') &&
    named.every((name) => SUMMARY_FIELDS.some((field) => field === name));
  return origin && isComplete ? { origin, path } : undefined;
}

/** Undefined if the advice lacks a field that the URL needs: a look-up of something else would prove nothing. */
export function pathFor(template: StatusTemplate, summary: Summary): string | undefined {
  let isWhole = true;
  const path = template.path.replace(PLACEHOLDER, (_, name: keyof Summary) => {
    const text = summary[name] ?? '';
    if (/^\.{0,2}$/.test(text)) isWhole = false;
    return encodeURIComponent(Buffer.from(text).toString());
  });
  return isWhole ? path : undefined;
}
