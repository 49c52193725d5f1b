import { never } from './world.js';

/** A database in memory, which outlives the processes that use it. It holds only what was committed. */
export class Disk {
  rows = new Map();
  #byKey = new Map();
  #marks = new Map();
  #lastId = 0;
  /** Told of each committed write. */
  onWrite = () => {};

  constructor(world) {
    this.world = world;
  }

  /** The store's backend, for one process. Each of its reads and commits may be slow, fail, or be cut by a crash. */
  backendFor(process) {
    const { world } = this;
    const read = (look) => {
      if (world.fault('failed reads', 0.003)) throw new Error('read error');
      if (!process.readsRemotely) return look();
      // What was read may be out of date by the time that it arrives.
      const found = look();
      return new Promise((resolve) =>
        process.clock.after(world.fault('slow reads', 0.01) ? 40 : 1, () => resolve(found)),
      );
    };
    return {
      nowMs: () => world.now,
      nextId: () => ++this.#lastId,
      readEntries: (keys) => read(() => this.#under(keys).map(({ entry }) => ({ ...entry }))),
      hasMark: (keys) => read(() => keys.some((key) => this.#marks.get(key) > world.now)),
      commit: (batch) => (process.mayCrash() ? never() : this.#commit(batch, process)),
      abandoned: async () =>
        [...this.rows.values()]
          .filter(({ entry, owner }) => entry.state === 'sent' && !owner.alive)
          .map(({ entry }) => entry),
      summaries: ({ listed }) =>
        [...this.rows.values()]
          .filter(({ entry }) => entry.listed & listed)
          .map(({ entry, summary }) => ({ ...entry, ...summary })),
      sweep: async () => ({ lagMs: 0, droppedMarks: 0 }),
      status: async () => ({ listed: { undelivered: 0 } }),
    };
  }

  async #commit(batch, process) {
    const { world } = this;
    const snapshot = batch.changes.map((change) => ({
      ...change,
      writes: change.writes.map((write) => ({ ...write, entry: { ...write.entry } })),
    }));
    await world.pause(world.fault('stalled commits', 0.002) ? 7000 : world.between(1, 4));
    if (world.fault('failed commits', 0.01) || (!process.alive && world.chance(0.5)))
      return process.alive ? Promise.reject(new Error('write error')) : never();
    const verdicts = snapshot.map((change) => this.#apply(change, process));
    for (const [key, expiresAt] of [...batch.marks.advice, ...batch.marks.request]) this.#marks.set(key, expiresAt);
    for (const id of batch.tallies.keys()) if (this.rows.has(id)) this.rows.get(id).entry.heardAt = world.now;
    if (process.mayCrash()) return never();
    if (world.fault('commits reported as failed', 0.01)) throw new Error('connection lost');
    return { verdicts, droppedMarks: 0 };
  }

  #apply({ keys, revisions, lastAttempt, writes }, process) {
    const current = this.#under(keys).map(({ entry }) => entry);
    const isStale =
      current.reduce((sum, entry) => sum + entry.revision, 0) !== revisions ||
      Math.max(0, ...current.map((entry) => entry.attempt)) !== lastAttempt;
    if (isStale) return this.world.count('stale commits') && 'stale';
    for (const { entry, summary, changedResponse } of writes) {
      const before = this.rows.get(entry.id);
      const row = before ?? { summary };
      if (before?.entry.attempt !== entry.attempt) row.owner = process;
      row.entry = {
        ...entry,
        heardAt: before?.entry.heardAt ?? 0,
        response: changedResponse || !before ? entry.response : before.entry.response,
      };
      this.rows.set(entry.id, row);
      if (!before) this.#byKey.set(entry.key, [...(this.#byKey.get(entry.key) ?? []), row]);
      this.onWrite(row);
    }
    return 'committed';
  }

  #under(keys) {
    return keys.flatMap((key) => this.#byKey.get(key)?.filter(({ entry }) => entry.key === key) ?? []);
  }
}
