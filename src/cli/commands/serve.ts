import { createLog } from '../../monitoring/log.ts';
import type { Loaded } from '../../config/load.ts';
import { systemClock } from '../../runtime/clock.ts';
import { tuneHeap } from '../../runtime/heap.ts';
import { inheritedFds } from '../../proxy/inherited-sockets.ts';
import { startProxy } from '../../proxy/proxy.ts';
import { Reloader } from '../../proxy/reloader.ts';
import { DRAIN_SIGNAL, stopSignal } from '../signals.ts';

export async function serve({ settings, sources }: Loaded): Promise<void> {
  const log = createLog(settings.logLevel);
  // Node's own warnings would be the only lines that are not JSON.
  process
    .removeAllListeners('warning')
    .on('warning', ({ message }) => log.debug({ cause: message }, 'warning from Node'));
  const stopped = stopSignal();
  const reloader = new Reloader(sources, settings);
  const starting = reloader.noteFiles().then(() => startProxy(settings, systemClock, log, inheritedFds(process.env)));
  // Listened for at once, since by default these signals end the process.
  process.on('SIGHUP', () => void starting.then((proxy) => reloader.reload(proxy)));
  process.on(DRAIN_SIGNAL, () => void starting.then((proxy) => proxy.drain()));
  const proxy = await starting;
  const tuning = tuneHeap();
  reloader.watch(proxy);
  log.info({ signal: await stopped }, 'draining');
  reloader.stop();
  await proxy.stop().finally(() => tuning.stop());
  log.info({}, 'stopped');
}
