import { createLog } from '../../monitoring/log.ts';
import type { Loaded } from '../../config/load.ts';
import { systemClock } from '../../runtime/clock.ts';
import { startProxy } from '../../proxy/proxy.ts';
import { Reloader, digestOf } from '../../proxy/reloader.ts';
import { DRAIN_SIGNAL, stopSignal } from '../signals.ts';

export async function serve({ settings, sources }: Loaded): Promise<void> {
  const log = createLog(settings.logLevel);
  // Node's own warnings would be the only lines that are not JSON.
  process
    .removeAllListeners('warning')
    .on('warning', ({ message }) => log.debug({ cause: message }, 'warning from Node'));
  const stopped = stopSignal();
  const digest = digestOf(sources, settings);
  const starting = digest.then(() => startProxy(settings, systemClock, log));
  const watching = starting.then(
    async (proxy) => new Reloader(await digest, sources, settings, proxy.reload, proxy.monitor),
  );
  // Listened for at once, since by default these signals end the process.
  process.on('SIGHUP', () => void watching.then((reloader) => reloader.reload()));
  process.on(DRAIN_SIGNAL, () => void starting.then((proxy) => proxy.drain()));
  const [proxy, reloader] = await Promise.all([starting, watching]);
  log.info({ signal: await stopped }, 'draining');
  reloader.stop();
  await proxy.stop();
  log.info({}, 'stopped');
}
