import { EMPTY_SUMMARY, MAX_SUMMARY_FIELD, type Summary, summaryField } from '../../ledger/summary.ts';
import type { Inbound } from '../../transport/handler.ts';
import { MAX_MESSAGE_BYTES, headerValue } from '../../transport/wire.ts';
import { type Handled, invalid } from '../handled.ts';
import { TOO_DEEP, canonical, decimal, readObject, textOf } from './json.ts';

/** A financial POST: a collection, a transfer or a bill payment. */
export interface Payment {
  reference: string;
  merchant: string;
  amount: string | undefined;
  /** Equal for two spellings of one request, and for nothing else (Q2). */
  request: string;
  token: string;
  summary: Summary;
}

/** The path as a lenient router would see it, so that no spelling of a financial one gets by unrecorded. */
export function routeOf(target: string): string {
  const [path = ''] = target.replace(/^https?:\/\/[^/]*/i, '').split(/[?#]/, 1);
  if (/^(?:\/[a-z\d-]+)+$/.test(path)) return path;
  const decoded = path.replace(/%([2-7][\da-f])/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
  const segments: string[] = [];
  for (const segment of decoded
    .toLowerCase()
    .replace(/;[^/]*/g, '')
    .split('/')) {
    if (segment === '..') segments.pop();
    else if (segment !== '' && segment !== '.') segments.push(segment);
  }
  return `/${segments.join('/')}`;
}

/** The payment, or the reply to a request that is none (Q1, Q2). */
export function readPayment(
  { path, headers, content, truncated }: Inbound,
  merchantHeader: string | undefined,
): Payment | Handled {
  if (truncated === 'oversize') return invalid(413, `a payment may be at most ${MAX_MESSAGE_BYTES} bytes`);
  const body = truncated ? 'the compressed body is damaged' : readObject(content);
  if (typeof body === 'string') return invalid(400, body);
  const { transRef: reference } = body;
  if (typeof reference !== 'string')
    return invalid(400, `transRef ${reference === undefined ? 'is missing' : 'must be a JSON string'}`);
  // The status call could not name such a reference in its path.
  if (/^\s*$|^\.\.?$|\p{Cs}/u.test(reference) || reference.length > MAX_SUMMARY_FIELD) {
    return invalid(400, `transRef must be text of 1 to ${MAX_SUMMARY_FIELD} characters, and not just spaces or dots`);
  }
  const merchant = merchantHeader === undefined ? '' : headerValue(headers, merchantHeader.toLowerCase());
  if (merchantHeader !== undefined && !merchant) return invalid(400, `the header ${merchantHeader} is missing`);

  const written = textOf(body.amount);
  const amount = written === undefined ? undefined : decimal(written);
  if (amount !== undefined) body.amount = amount;
  const route = routeOf(path);
  let request: string;
  try {
    request = `${route}${/\?.*/.exec(path)?.[0] ?? ''}\0${canonical(body)}`;
  } catch {
    return invalid(400, TOO_DEEP);
  }
  const summary = {
    ...EMPTY_SUMMARY,
    poi: summaryField(merchant || undefined),
    function: summaryField(route.split('/').at(-2)),
    txRef: reference,
    amount: summaryField(written),
    currency: summaryField(textOf(body.currencyCode)),
    merchant: summaryField(merchant || undefined),
  };
  return {
    reference,
    merchant: merchant ?? '',
    amount,
    request,
    token: headerValue(headers, 'authorization') ?? '',
    summary,
  };
}

export interface QospaySettings {
  wait: number;
  paymentPaths: string[];
  safePaths: string[];
  statusPath: string;
  merchantHeader?: string | undefined;
  absentStatus: number;
  absentText?: string | undefined;
  succeeded: string[];
  failed: string[];
}
