import type { SealedAdvice } from '../ledger/kept.ts';
import { causeOf } from '../runtime/cause.ts';
import { StoreError } from '../store/faults.ts';
import type { Outbound } from '../transport/wire.ts';
import type { Job } from './job.ts';
import { reportUnkept } from './pending-writes.ts';
import type { RouteName } from './routes.ts';

/** A terminal's message as it came, with all that it takes to send it again. */
export interface Transmission extends Pick<Outbound, 'method' | 'path' | 'headers' | 'body'> {
  route: RouteName | undefined;
  httpVersion: string | undefined;
}

/** The stored form, before it is sealed: one line of JSON, and then the body. */
function pack({ body, ...head }: Transmission): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), body]);
}

export function unpack(packed: Buffer): Transmission {
  const lineEnd = packed.indexOf('\n');
  return { ...(JSON.parse(packed.toString('utf8', 0, lineEnd)) as Transmission), body: packed.subarray(lineEnd + 1) };
}

/** For an advice that the host has not answered, before its terminal gets a reply (K1). It never rejects. */
export async function keep(job: Job): Promise<void> {
  const advice = await sealed(job);
  if (!advice) return;
  const { record, recorder, context } = job;
  try {
    await recorder.keep(record, advice);
  } catch (error) {
    if (!(error instanceof StoreError)) return reportUnkept(context.monitor, record.summary, causeOf(error));
    const { summary, retransmissionTime, ownKeys: keys } = record;
    await context.pending.keepNote(`kept ${keys[0]}`, { state: 'kept', summary, retransmissionTime, keys }, advice);
  }
}

/** Undefined if it is not to be kept. It never rejects. */
export async function sealed(job: Job): Promise<SealedAdvice | undefined> {
  const { context, protocol, recorder, request } = job;
  if (context.delivery.mode === 'off' || job.isDelivery || !protocol.checkForKeeping) return undefined;
  const receivedAt = job.since ?? recorder.store.backend.nowMs();
  const check = await protocol.checkForKeeping(job.message).catch((error: unknown) => ({ objection: causeOf(error) }));
  if ('objection' in check) return reportUnkept(context.monitor, job.record.summary, check.objection);
  const { method, path, headers, body, upstream } = request;
  const packed = pack({ route: job.route.name?.(), httpVersion: upstream.httpVersion, method, path, headers, body });
  return { ...recorder.keyring.sealAdvice(packed), isVerified: check.isVerified, receivedAt };
}
