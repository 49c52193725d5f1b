import { SUMMARY_FIELDS, type Summary } from '../../ledger/summary.ts';
import type { HostReply } from '../../transport/wire.ts';
import type { StatusCall, StatusResult } from '../protocol.ts';

export const FINAL_CODES = ['APPR', 'DECL', 'PART', 'TECH'];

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

/** Asks the acquirer's own look-up about an advice (U3). */
export function statusCallFor(template: StatusTemplate, summary: Summary, holdMs: number): StatusCall | undefined {
  const path = pathFor(template, summary);
  if (path === undefined) return undefined;
  const request = { method: 'GET', path, headers: ['Accept', 'application/json'], body: Buffer.alloc(0) };
  return { request, releasesAfterMs: holdMs, classify: classifyStatus };
}

function classifyStatus(reply: HostReply | undefined): StatusResult {
  try {
    if (reply?.status !== 200) return { kind: 'silent' };
    const { outcome, rspn } = JSON.parse(new TextDecoder().decode(reply.content)) as Record<string, unknown>;
    const code = FINAL_CODES.find((known) => known === rspn);
    if (outcome === 'processed' && code) return { kind: 'final', code };
    return { kind: outcome === 'absent' ? 'absent' : 'silent' };
  } catch {
    return { kind: 'silent' };
  }
}

/** Undefined if the advice lacks a field that the URL needs: a look-up of something else would prove nothing. */
function pathFor(template: StatusTemplate, summary: Summary): string | undefined {
  let isWhole = true;
  const path = template.path.replace(PLACEHOLDER, (_, name: keyof Summary) => {
    const text = summary[name] ?? '';
    if (/^\.{0,2}$/.test(text)) isWhole = false;
    return encodeURIComponent(Buffer.from(text).toString());
  });
  return isWhole ? path : undefined;
}
