import { once } from 'node:events';
import { type IncomingMessage, get } from 'node:http';
import { hostname } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Loaded } from '../../config/load.ts';
import { parseDuration } from '../../config/values.ts';
import { PROCESS_HEADER } from '../../monitoring/monitor.ts';
import { causeOf } from '../../runtime/cause.ts';
import { addressOf } from '../../transport/dialer.ts';
import { DRAIN_SIGNAL } from '../signals.ts';

const LOOK_EVERY_MS = 50;

/** For a `preStop` hook. The admin port only says which process to signal, since it must not change anything itself. */
export async function drain({ settings }: Loaded, { after }: { after?: string }): Promise<void> {
  const delayMs = after === undefined || /^0+[a-z]*$/.test(after) ? 0 : parseDuration(after);
  if (delayMs === undefined) throw new Error('--after: expected a duration such as 5s');
  const { host, port } = addressOf(settings.admin);
  const probe = async (): Promise<{ phase: string; owner: string }> => {
    const call = get({
      host: host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host,
      port,
      path: '/readyz',
      agent: false,
      signal: AbortSignal.timeout(5000),
    });
    const [response] = (await once(call, 'response')) as [IncomingMessage];
    return { phase: (await text(response)).trim(), owner: String(response.headers[PROCESS_HEADER]) };
  };

  await sleep(delayMs);
  const { owner } = await probe().catch((error: unknown) => {
    throw new Error(`admin: no proxy answers there (${causeOf(error)})`);
  });
  const [, pid, machine] = /^([1-9]\d*)@(.*)$/.exec(owner) ?? [];
  if (machine !== hostname()) throw new Error('admin: expected the address of a proxy on this machine');
  process.kill(Number(pid), DRAIN_SIGNAL);
  // A proxy that has gone meanwhile has drained too. One that is too busy to answer has not.
  const hasDrained = (): Promise<boolean> =>
    probe().then(
      ({ phase }) => phase.startsWith('drained'),
      (error: unknown) => causeOf(error) === 'ECONNREFUSED',
    );
  while (!(await hasDrained())) await sleep(LOOK_EVERY_MS);
  console.log('The proxy has drained.');
}
