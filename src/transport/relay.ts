import type { Clock, Timer } from '../runtime/clock.ts';
import { type HostReply, type Inbound, type Outbound, type Reply, type Upstream, noAnswer } from './wire.ts';

/** A request waits this long for the host, however short the hold of advices is. */
const SHORTEST_WAIT_MS = 180_000;

export interface Route {
  readonly upstream: Upstream;
  readonly clock: Clock;
  readonly holdMs: number;
}

export type Relayed = { hostMs: number } & (
  { kind: 'replied'; reply: HostReply } | { kind: 'unsent' | 'unknown'; reply: Reply; cause: string }
);

/** Sends a message that is not recorded, once, for as long as its sender waits. */
export async function relay(
  { upstream, clock, holdMs }: Route,
  request: Outbound & Partial<Inbound>,
  waitMs = Math.max(holdMs, SHORTEST_WAIT_MS),
): Promise<Relayed> {
  const startedAt = clock.monotonicMs();
  const call = (request.upstream ?? upstream).send(request);
  let timedOut = false;
  const wait = (left: number | undefined): Timer =>
    clock.after(waitMs, () => {
      // A message that is still arriving has not kept the host waiting.
      if (request.rest?.left !== left) return void (deadline = wait(request.rest?.left));
      timedOut = true;
      call.end(false);
    });
  let deadline = wait(request.rest?.left);
  request.onHangUp?.(() => call.end(false));
  const delivery = await call.delivery;
  deadline.cancel();
  call.end(delivery.kind === 'replied' && delivery.reply.status < 500);
  const hostMs = clock.monotonicMs() - startedAt;
  if (delivery.kind === 'replied') return { kind: 'replied', reply: delivery.reply, hostMs };
  const { cause } = delivery;
  return delivery.kind === 'unsent'
    ? { kind: 'unsent', reply: noAnswer(502, `the request was not sent: ${cause}`), cause, hostMs }
    : { kind: 'unknown', reply: noAnswer(timedOut ? 504 : 502, `the outcome is unknown: ${cause}`), cause, hostMs };
}
