import type { Loaded } from '../../config/load.ts';
import { startConsole } from '../../console/server.ts';
import { createLog } from '../../monitoring/log.ts';
import { systemClock } from '../../runtime/clock.ts';
import { stopSignal } from '../signals.ts';

export async function serveConsole({ settings }: Loaded): Promise<void> {
  const stopped = stopSignal();
  const running = await startConsole({ settings, clock: systemClock, log: createLog(settings.logLevel) });
  console.log(`Sign in to the console at ${running.link}`);
  await stopped;
  await running.stop();
}
