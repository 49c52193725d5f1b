import { type Outcome, isRefusalStatus } from '../../ledger/outcome.ts';
import type { HostReply } from '../../transport/wire.ts';
import type { StatusResult } from '../protocol.ts';
import { isJson, isObject, isSameNumber, readObject, textOf } from './json.ts';
import type { Payment, QospaySettings } from './payment.ts';
import { keep } from './replies.ts';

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
