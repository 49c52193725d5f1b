import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createLog } from '../../monitoring/log.ts';
import { type Loaded, loadSettings } from '../../config/load.ts';
import { LEAVES } from '../../config/schema.ts';
import { systemClock } from '../../runtime/clock.ts';
import { nexoStory } from '../../simulator/nexo-story.ts';
import { qospayStory } from '../../simulator/qospay-story.ts';
import { startProxy } from '../../proxy/proxy.ts';
import { stopSignal } from '../signals.ts';

/** The only settings that the demo takes from the user. It must never touch a real store or host. */
const OWN_CHOICES = ['protocol', 'listen', 'admin'];

export async function demo(loaded: Loaded, once: boolean): Promise<void> {
  const story = loaded.settings.protocol === 'qospay' ? qospayStory() : nexoStory();
  const dataDir = mkdtempSync(join(tmpdir(), 'nexo-once-demo-'));
  const chosen = LEAVES.filter(({ name }) => OWN_CHOICES.includes(name)).map((leaf) => [leaf.name, loaded.given(leaf)]);
  const flags: Record<string, string> = {
    listen: 'http://127.0.0.1:0',
    admin: '127.0.0.1:0',
    ...story.settings,
    ...Object.fromEntries(chosen.filter(([, given]) => given !== undefined)),
    upstream: (await story.host.up()).url,
    dataDir,
  };
  const log = createLog('silent');
  const start = (): ReturnType<typeof startProxy> => startProxy(loadSettings({ flags }).settings, systemClock, log);

  let proxy: Awaited<ReturnType<typeof start>> | undefined;
  try {
    proxy = await start();
    const { url, adminUrl } = proxy;
    Object.assign(flags, { listen: url, admin: adminUrl });
    const restart = async (): Promise<void> => {
      await proxy?.stop();
      proxy = await start();
    };
    await story.tell({ url, restart, say: (line) => console.log(line) });
    if (once) return;
    const stopped = stopSignal();
    console.log(`\n${story.invitation(url)}\n\nMetrics are at ${adminUrl}/metrics. Press Ctrl-C to stop.`);
    await stopped;
  } finally {
    await story.host.down();
    await proxy?.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}
