import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLog } from '../../monitoring/log.ts';
import { type Loaded, loadSettings } from '../../config/load.ts';
import { LEAVES } from '../../config/schema.ts';
import type { RunningConsole } from '../../console/server.ts';
import { systemClock } from '../../runtime/clock.ts';
import { nexoStory } from '../../simulator/nexo-story.ts';
import { qospayStory } from '../../simulator/qospay-story.ts';
import { type RunningProxy, startProxy } from '../../proxy/proxy.ts';
import { stopSignal } from '../signals.ts';

/** The only settings that the demo takes from the user. It must never touch a real store or host. */
const OWN_CHOICES = ['protocol', 'listen', 'admin', 'console.listen'];

export async function demo(loaded: Loaded, once: boolean): Promise<void> {
  const story = loaded.settings.protocol === 'qospay' ? qospayStory() : nexoStory();
  // From the start, so that an early Ctrl-C leaves no folder behind.
  const stopped = once ? undefined : stopSignal();
  const dataDir = mkdtempSync(join(tmpdir(), 'nexo-once-demo-'));
  const chosen = LEAVES.filter(({ name }) => OWN_CHOICES.includes(name)).map((leaf) => [leaf.name, loaded.given(leaf)]);
  const flags: Record<string, string> = {
    listen: 'http://127.0.0.1:0',
    admin: '127.0.0.1:0',
    'console.listen': '127.0.0.1:0',
    ...story.settings,
    ...Object.fromEntries(chosen.filter(([, given]) => given !== undefined)),
    upstream: (await story.host.up()).url,
    dataDir,
  };
  const log = createLog('silent');
  const start = (): Promise<RunningProxy> => startProxy(loadSettings({ flags }).settings, systemClock, log);

  let proxy: RunningProxy | undefined;
  let webConsole: RunningConsole | undefined;
  try {
    if (!once) {
      console.log('Making up a week of traffic for the console…\n');
      const { settings } = loadSettings({ flags });
      const sample = await (await import('../demo-week.ts')).recordPastWeek(settings.protocol, dataDir);
      const { startConsole } = await import('../../console/server.ts');
      webConsole = await startConsole({ settings, clock: systemClock, log, sample });
    }
    proxy = await start();
    const { url, adminUrl } = proxy;
    Object.assign(flags, { listen: url, admin: adminUrl });
    const restart = async (): Promise<void> => {
      await proxy?.stop();
      proxy = await start();
    };
    await story.tell({ url, restart, say: (line) => console.log(line) });
    if (!webConsole) return;
    console.log(
      `\n${story.invitation(url)}\n\nMetrics are at ${adminUrl}/metrics.\n\n` +
        'The console has the week, a worklist to work and a booking file to reconcile. Open it at\n\n' +
        `  ${webConsole.link}\n\nPress Ctrl-C to stop.`,
    );
    await stopped;
  } finally {
    await webConsole?.stop();
    await story.host.down();
    await proxy?.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}
