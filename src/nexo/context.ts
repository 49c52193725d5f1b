import type { Clock } from '../ledger/clock.ts';
import type { Context, Handled } from '../ledger/handling.ts';
import type { Decision } from '../ledger/monitor.ts';
import { type Inbound, type Reply, headerValue } from '../ledger/wire.ts';
import { type RejectionReason, composeRejection } from './compose.ts';
import type { Policy } from './decide.ts';
import { reread } from './message.ts';
import type { StatusInquirer } from './status.ts';
import type { MacKeys } from './trailer/mac-keys.ts';

export interface NexoContext extends Context {
  readonly nothingToReverse: string | undefined;
  status: StatusInquirer | undefined;
  macKeys: MacKeys;
  policyFor(poi: string | null): Policy;
}

export function timestamp(clock: Clock): string {
  return new Date(clock.wallMs()).toISOString();
}

/** A reply for a message that the proxy wrote, in the XML media type that the POI used. */
export function xmlReply(request: Inbound, status: number, body: Buffer): Reply {
  const asked = /^\s*(text\/xml|application\/soap\+xml)/i.exec(headerValue(request.headers, 'content-type') ?? '');
  const mediaType = asked?.[1]?.toLowerCase() ?? 'application/xml';
  return { status, headers: ['Content-Type', `${mediaType}; charset=utf-8`], body };
}

const DECISION_FOR: Record<RejectionReason, Decision> = {
  IMSG: 'over_limit',
  PARS: 'invalid',
  DPMG: 'duplicate',
  SECU: 'invalid',
};

export function rejected(clock: Clock, request: Inbound, reason: RejectionReason, cause: string): Handled {
  const reply = xmlReply(request, 400, composeRejection(reread(request.content), reason, cause, timestamp(clock)));
  return { decision: DECISION_FOR[reason], reply, cause };
}

export const ALREADY_RECEIVED = 'this message has already been received';
