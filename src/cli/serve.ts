import { createLog } from '../admin/log.ts';
import type { Loaded } from '../config/load.ts';
import { systemClock } from '../ledger/clock.ts';
import { keepHeapSmall } from './heap.ts';
import { startProxy } from './proxy.ts';
import { stopSignal } from './signals.ts';

export async function serve({ settings }: Loaded): Promise<void> {
  keepHeapSmall();
  const log = createLog(settings.logLevel);
  // Node's own warnings would be the only lines that are not JSON.
  process
    .removeAllListeners('warning')
    .on('warning', ({ message }) => log.debug({ cause: message }, 'warning from Node'));
  const stopped = stopSignal();
  const proxy = await startProxy(settings, systemClock, log);
  log.info({ signal: await stopped }, 'draining');
  await proxy.stop();
  log.info({}, 'stopped');
}
