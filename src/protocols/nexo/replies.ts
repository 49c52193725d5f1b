import type { HeldResponse } from '../../ledger/identity.ts';
import type { Decision } from '../../monitoring/monitor.ts';
import { type Clock, isoTime } from '../../runtime/clock.ts';
import { type Inbound, type Reply, headerValue } from '../../transport/wire.ts';
import type { Handled } from '../handled.ts';
import type { Advice } from './advice.ts';
import { type RejectionReason, composeRejection, composeResponse } from './compose.ts';
import { reread } from './message.ts';
import { spliceHeader } from './splice.ts';

/** What the proxy answers a POI itself. */

export const ALREADY_RECEIVED = 'this message has already been received';

const DECISION_FOR: Record<RejectionReason, Decision> = {
  IMSG: 'over_limit',
  PARS: 'invalid',
  DPMG: 'duplicate',
  SECU: 'invalid',
};

/** The host's own response, with the counter of the retransmission that it answers. */
export function replayed(clock: Clock, advice: Advice, { label: contentType, content }: HeldResponse): Reply {
  const body = spliceHeader(reread(content), advice.counterText, isoTime(clock.wallMs()));
  return { status: 200, headers: contentType === '' ? [] : ['Content-Type', contentType], body };
}

/** A response that the host did not write. */
export function made(clock: Clock, request: Inbound, advice: Advice, code: string): Reply {
  return xmlReply(request, 200, composeResponse(reread(request.content), advice.type, code, isoTime(clock.wallMs())));
}

export function rejected(clock: Clock, request: Inbound, reason: RejectionReason, cause: string): Handled {
  const reply = xmlReply(
    request,
    400,
    composeRejection(reread(request.content), reason, cause, isoTime(clock.wallMs())),
  );
  return { decision: DECISION_FOR[reason], reply, cause };
}

/** In the XML media type that the POI used. */
function xmlReply(request: Inbound, status: number, body: Buffer): Reply {
  const asked = /^\s*(text\/xml|application\/soap\+xml)/i.exec(headerValue(request.headers, 'content-type') ?? '');
  const mediaType = asked?.[1]?.toLowerCase() ?? 'application/xml';
  return { status, headers: ['Content-Type', `${mediaType}; charset=utf-8`], body };
}
