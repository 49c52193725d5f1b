import Database from 'better-sqlite3';
import { isInFlight } from '#src/ledger/entry';
import { roomFor, versionOf } from '#src/store/backend';
import { momentIn } from '#src/store/sqlite/progress';
import { KeptTables, keptAdvicesOf } from './kept.js';
import { never } from './world.js';

/** A database in memory, which outlives the processes that use it. It holds only what was committed. */
export class Disk {
  rows = new Map();
  kept = new KeptTables();
  #byKey = new Map();
  #marks = new Map();
  #lastId = 0;
  #loss;
  /** How far the store's clock is ahead of the world's, and its last reading. */
  #aheadMs = 0;
  #saved;
  isDown = false;
  /** It goes down once the next commit is made, and before that is reported. */
  isGoingDown = false;
  /** Told of each committed write. */
  onWrite = () => {};

  constructor(world) {
    this.world = world;
    this.#saved = [0, world.clock.wallMs()];
  }

  /** Sets the store's clock as SQLite's is set when a proxy starts with none running. */
  resumeClock() {
    const database = new Database(':memory:');
    database.exec('CREATE TABLE progress (read_at, read_on, last_id); CREATE TABLE entries (id)');
    database.prepare('INSERT INTO progress VALUES (?, ?, 0)').run(...this.#saved);
    this.#aheadMs = Math.max(this.#aheadMs, momentIn(database, this.world.clock.wallMs()).nowMs - this.world.now);
    database.close();
  }

  backUp() {
    const rows = [...this.rows.values()].map((row) => ({ ...row, entry: { ...row.entry } }));
    return { rows, kept: this.kept.copy() };
  }

  /** Puts a backup in place, which knows that it is one. */
  restore({ rows = [], kept = new KeptTables() }) {
    this.kept = kept.copy();
    this.rows.clear();
    this.#byKey.clear();
    this.#marks.clear();
    this.#loss = { at: this.#nowMs(), endedAt: this.#nowMs(), on: this.world.trueDateMs(), cause: 'restored' };
    for (const row of rows) this.#put(undefined, { ...row, entry: { ...row.entry } });
  }

  #nowMs() {
    return this.world.now + this.#aheadMs;
  }

  /** The store's backend, for one process. Each of its reads and commits may be slow, fail, or be cut by a crash. */
  backendFor(process) {
    const lastLoss = () => this.#loss;
    const { world } = this;
    const read = (look) => {
      if (this.isDown || world.fault('failed reads', 0.003)) throw new Error('read error');
      if (!process.readsRemotely) return look();
      // What was read may be out of date by the time that it arrives.
      const found = look();
      return new Promise((resolve) =>
        process.clock.after(world.fault('slow reads', 0.01) ? 40 : 1, () => resolve(found)),
      );
    };
    const backend = {
      nowMs: () => this.#nowMs(),
      dateMs: () => this.world.trueDateMs(),
      get lastLoss() {
        return lastLoss();
      },
      nextId: () => ++this.#lastId,
      readEntries: (keys) => read(() => this.#under(keys).map(({ entry }) => ({ ...entry }))),
      hasMark: (keys) => read(() => keys.some((key) => this.#marks.get(key) > this.#nowMs())),
      commit: (batch) => (process.mayCrash() ? never() : this.#commit(batch, process)),
      abandoned: async () =>
        [...this.rows.values()]
          .filter(({ entry, owner }) => isInFlight(entry) && !owner.alive)
          .map(({ entry }) => entry),
      summaries: ({ listed, txRef, sentBefore = Infinity }) =>
        [...this.rows.values()]
          .filter(({ entry, summary }) => (listed ? entry.listed & listed : summary.txRef === txRef))
          .filter(({ entry }) => entry.sentAt < sentBefore)
          .map(({ entry, summary }) => ({ ...entry, ...summary })),
      select: async () => [],
      dialect: { isAmong: () => '', jsonItems: () => '', asHex: () => '' },
      usage: async () => ({ room: roomFor(Infinity, Infinity) }),
      sinceSilentReplicaMs: Infinity,
      sweep: async () => (this.isDown ? Promise.reject(new Error('no connection')) : { lagMs: 0, droppedMarks: 0 }),
      status: async () => ({ listed: { undelivered: 0 }, lastLoss: this.#loss }),
    };
    return Object.assign(backend, {
      kept: keptAdvicesOf(this, backend, (look) => (process.alive ? read(look) : never())),
    });
  }

  async #commit(batch, process) {
    const { world } = this;
    const snapshot = batch.changes.map((change) => ({
      ...change,
      writes: change.writes.map((write) => ({ ...write, entry: { ...write.entry } })),
    }));
    const loss = this.#loss;
    await world.pause(world.fault('stalled commits', 0.002) ? 7000 : world.between(1, 4));
    if (loss !== this.#loss) return process.alive ? Promise.reject(new Error('the store was replaced')) : never();
    if (this.isDown || world.fault('failed commits', 0.01) || (!process.alive && world.chance(0.5)))
      return process.alive ? Promise.reject(new Error('write error')) : never();
    const results = snapshot.map((change) => this.#apply(change, process));
    this.kept.commit(batch);
    for (const [key, expiresAt] of [...batch.marks.advice, ...batch.marks.request]) this.#marks.set(key, expiresAt);
    for (const [id, { retransmissions, extraForwards }] of batch.tallies) {
      const row = this.rows.get(id);
      if (row && retransmissions > 0) row.entry.heardAt = this.#nowMs();
      if (row) row.extraForwards += extraForwards;
    }
    this.#saved = [this.#nowMs(), world.clock.wallMs()];
    if (process.mayCrash()) return never();
    if (this.isGoingDown) [this.isDown, this.isGoingDown] = [true, false];
    if (this.isDown || world.fault('commits reported as failed', 0.01)) throw new Error('connection lost');
    return { results, droppedMarks: 0 };
  }

  #apply({ keys, version, writes }, process) {
    if (versionOf(this.#under(keys).map(({ entry }) => entry)).join() !== version.join())
      return this.world.count('stale commits') && 'stale';
    for (const write of writes) this.kept.write(write);
    for (const { entry, summary, changed } of writes) {
      const before = this.rows.get(entry.id)?.entry;
      const row = this.rows.get(entry.id) ?? { summary, extraForwards: 0 };
      if (before?.attempt !== entry.attempt) row.owner = process;
      // As on SQLite, a field that the write does not name keeps its value.
      const fields = Object.fromEntries(changed.map((field) => [field, entry[field]]));
      row.entry = before ? { ...before, ...fields } : { ...entry, heardAt: 0 };
      this.#put(before, row);
      this.onWrite(row);
    }
    return 'committed';
  }

  #put(before, row) {
    const { id, key } = row.entry;
    this.rows.set(id, row);
    if (before?.key !== key) this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), row]);
  }

  #under(keys) {
    return keys.flatMap((key) => this.#byKey.get(key)?.filter(({ entry }) => entry.key === key) ?? []);
  }
}
