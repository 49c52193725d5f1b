import type { HeldResponse } from '../../ledger/identity.ts';
import { type Outcome, isRefusalStatus } from '../../ledger/outcome.ts';
import { type HostReply, type Reply, headerValue } from '../../transport/wire.ts';
import type { StatusResult } from '../protocol.ts';
import { isJson, isObject, isSameNumber, readObject, textOf } from './json.ts';
import type { Payment, QospaySettings } from './payment.ts';

const REUSED_REFERENCE =
  /payment reference already exists|transaction exists? with the specified transaction reference/i;

/** Reads QOSPAY's reply to a payment (Q3, Q6). */
export function classifyPaymentReply(reply: HostReply, mayBeRepeat: boolean): Outcome {
  const { status } = reply;
  if (REUSED_REFERENCE.test(reply.content.toString('latin1'))) {
    return mayBeRepeat ? { kind: 'unknown', cause: 'an earlier send did arrive', exists: true } : { kind: 'refused' };
  }
  if (isRefusalStatus(status)) return { kind: 'refused' };
  if (status >= 300 || reply.truncated) return { kind: 'unknown', cause: `HTTP ${status}` };
  if (!isJson(reply.content)) return { kind: 'unknown', cause: `HTTP ${status} with no JSON` };
  return { kind: 'answered', code: null, keep: keep('response', status, reply) };
}

export function classifyStatus(
  reply: HostReply | undefined,
  payment: Pick<Payment, 'reference' | 'amount'>,
  settings: QospaySettings,
): StatusResult {
  if (!reply) return { kind: 'silent' };
  if ((reply.status === 401 || reply.status === 403) && reply.status !== settings.absentStatus)
    return { kind: 'silent', refusal: reply };
  const document = reply.truncated ? undefined : readObject(reply.content);
  if (!isObject(document)) return { kind: 'silent' };
  if (reply.status === settings.absentStatus && document.success === false) {
    const says = (textOf(document.message) ?? '').toLowerCase().includes(settings.absentText?.toLowerCase() ?? '');
    if (says) return { kind: 'absent' };
  }
  const { data } = document;
  if (reply.status !== 200 || !isObject(data) || typeof data.status !== 'string') return { kind: 'silent' };
  if ((textOf(data.transRef) ?? payment.reference) !== payment.reference) return { kind: 'silent' };
  const requested = textOf(data.requestedAmount);
  if (requested !== undefined && payment.amount !== undefined && !isSameNumber(requested, payment.amount))
    return { kind: 'conflict' };

  const code = data.status.toUpperCase();
  if (isAmong(settings.succeeded, code)) return { kind: 'final', code, keep: keep('status', 200, reply) };
  return isAmong(settings.failed, code)
    ? { kind: 'final', code, keep: keep('status', 422, reply) }
    : { kind: 'exists' };
}

export function isAmong(statuses: string[], code: string): boolean {
  return statuses.some((status) => status.toUpperCase() === code.toUpperCase());
}

const JSON_TYPE = ['Content-Type', 'application/json'];

export const ALREADY_EXISTS = 'Payment reference already exists';

/** Where a final reply came from, if not from the payment's own response. */
type Source = 'response' | 'status' | 'operator';

/** An error of the proxy's own, in QOSPAY's envelope. */
export function envelope(status: number, message: string, headers: string[] = []): Reply {
  const body = { success: false, responseCode: String(status), message, data: null };
  return {
    status,
    headers: [...JSON_TYPE, 'Nexo-Once-Source', 'proxy', ...headers],
    body: Buffer.from(JSON.stringify(body)),
  };
}

/** What is stored for replays: the status, the content type and the content, and none of the other headers. */
export function keep(source: Source, status: number, { headers, content }: HostReply): HeldResponse {
  return { label: `${status} ${source} ${headerValue(headers, 'content-type') ?? ''}`, content };
}

export function kept({ label, content }: HeldResponse): Reply {
  const [status, source = '', ...type] = label.split(' ');
  const headers = type.join('') === '' ? [] : ['Content-Type', type.join(' ')];
  if (source !== 'response') headers.push('Nexo-Once-Source', source);
  return { status: Number(status), headers, body: content };
}

/** For a payment that an operator has resolved, in the shape of a status document. */
export function resolved(transRef: string, status: string, succeeded: boolean): Reply {
  const body = {
    success: succeeded,
    responseCode: succeeded ? '00' : '422',
    message: 'Resolved by an operator',
    data: { status, transRef },
  };
  return {
    status: succeeded ? 200 : 422,
    headers: [...JSON_TYPE, 'Nexo-Once-Source', 'operator'],
    body: Buffer.from(JSON.stringify(body)),
  };
}
