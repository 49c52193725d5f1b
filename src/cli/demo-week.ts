import { loadSettings } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import { createLog } from '../monitoring/log.ts';
import { openBooks } from '../operations/books.ts';
import { resolveAll } from '../operations/resolve.ts';
import { worklist } from '../operations/worklist.ts';
import { type RunningProxy, startProxy } from '../proxy/proxy.ts';
import { type Clock, systemClock } from '../runtime/clock.ts';
import { nexoWeek } from '../simulator/nexo-week.ts';
import { qospayWeek } from '../simulator/qospay-week.ts';
import { type BookingFile, type PastClock, WEEK_MS, liveWeek } from '../simulator/week.ts';

/** Fills a new store with the last seven days, by sending made-up sales through a real proxy. */
export async function recordPastWeek(protocol: Settings['protocol'], dataDir: string): Promise<BookingFile> {
  const clock = pastClock();
  const traffic = protocol === 'qospay' ? qospayWeek() : nexoWeek(clock);
  const upstream = (await traffic.host.up()).url;
  const flags = {
    ...traffic.settings,
    protocol,
    dataDir,
    upstream,
    listen: 'http://127.0.0.1:0',
    admin: '127.0.0.1:0',
  };
  let proxy: RunningProxy | undefined;
  try {
    const file = await liveWeek(traffic, clock, async (mode) => {
      await proxy?.stop();
      proxy = await startProxy(loadSettings({ flags: { ...flags, mode } }).settings, clock, createLog('silent'));
      return proxy.url;
    });
    await closeDoubles(loadSettings({ flags }).settings, clock);
    return file;
  } finally {
    await proxy?.stop();
    await traffic.host.down();
  }
}

function pastClock(): Clock & PastClock {
  let skippedMs = 0;
  return {
    ...systemClock,
    wallMs: () => systemClock.wallMs() - WEEK_MS + skippedMs,
    monotonicMs: () => systemClock.monotonicMs() + skippedMs,
    skip(ms) {
      skippedMs += Math.max(0, Math.round(ms));
    },
  };
}

/** This gives the audit trail something to show, and spares the demo's metrics an alert that is already firing. */
async function closeDoubles(settings: Settings, clock: Clock): Promise<void> {
  const books = await openBooks(settings, clock);
  const order = {
    resolution: { action: 'close' },
    actor: { user: 'demo' },
    reason: 'Booked twice on the host. The second booking was refunded.',
  } as const;
  try {
    const ids = [];
    for await (const { id } of worklist(books, { kind: 'doubled' })) ids.push(id);
    for await (const { objection } of resolveAll(books, ids, order))
      if (objection !== undefined) throw new Error(`the demo went wrong: an entry ${objection}`);
  } finally {
    await books.close();
  }
}
