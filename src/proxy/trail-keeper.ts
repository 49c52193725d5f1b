import type { Settings } from '../config/schema.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { auditLineOf } from '../operations/audit.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Clock, Timer } from '../runtime/clock.ts';
import { systemUser } from '../runtime/system-user.ts';
import type { ProxyStore } from '../store/opener.ts';
import { Chain, type TrailEvent } from '../store/trail/head.ts';
import { readHead, recordPages } from '../store/trail/records.ts';
import type { Trail } from '../store/trail/trail.ts';

const STEP_MS = 1000;
const PRUNE_MS = 3_600_000;

/**
 * A proxy's part in the audit trail (U5). It records its mode, logs every record whoever made it, deletes those that
 * have expired, and carries the trail and QOSPAY's references over a change of store keys.
 */
export class TrailKeeper {
  private timer: Timer | undefined;
  private work: Promise<void> | undefined;
  private recordedMode: Settings['mode'] | undefined;
  /** The store keys that the head was last brought in line with. */
  private knownKeys: string | undefined;
  private prunedAtMs = -Infinity;
  private stopped = false;

  constructor(
    private readonly trail: Trail,
    private readonly opened: ProxyStore,
    private readonly settings: Settings,
    private readonly mode: () => Settings['mode'],
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {}

  /** A reference is remembered as long as its summary (Q3), so it is still looked up under a key that was removed. */
  async recallKeys(): Promise<void> {
    const { backend, keyring } = this.opened;
    if (this.settings.protocol === 'qospay')
      keyring.lookUpAlsoUnder(Chain.open(await readHead(backend), keyring).keptKeys());
  }

  start(): Promise<void> {
    this.work = this.step().then(() => {
      if (!this.stopped) this.timer = this.clock.after(STEP_MS, () => void this.start());
    });
    return this.work;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    await this.work;
  }

  /** Brings the head in line with this proxy's mode and keys. */
  async update(): Promise<void> {
    const { keyring } = this.opened;
    const mode = this.mode();
    const { protocol, retention, summaryRetention } = this.settings;
    const keys = keyring.fingerprints.join();
    await this.trail.update(async (chain): Promise<TrailEvent[]> => {
      const { head } = chain;
      if (keys !== this.knownKeys) {
        if (protocol === 'qospay') chain.keepKeys(keyring, this.clock.wallMs(), retention + summaryRetention);
        // A key that was removed, and that no replica writes under, no longer opens the chain.
        const needed = [...keyring.fingerprints, ...(await this.trail.keysInUse())];
        head.seals = Object.fromEntries(Object.entries(head.seals).filter(([name]) => needed.includes(name)));
      }
      const from = head.mode;
      if (this.recordedMode === mode || from === mode) return [];
      head.mode = mode;
      const reason = from ? `a proxy went from ${from} to ${mode} mode` : `a proxy started in ${mode} mode`;
      return [{ action: 'mode', user: systemUser(), reason, details: { from, to: mode } }];
    });
    this.recordedMode = mode;
    this.knownKeys = keys;
  }

  private async step(): Promise<void> {
    try {
      await this.update();
      await this.logNewRecords();
      if (this.clock.monotonicMs() >= this.prunedAtMs + PRUNE_MS) await this.prune();
    } catch (error) {
      this.monitor.log.debug({ cause: causeOf(error) }, 'keeping the audit trail failed');
    }
  }

  private logNewRecords(): Promise<void> {
    let loggedId = 0;
    return this.trail.update(async ({ head }) => {
      if (head.loggedId === head.lastId) return [];
      const { value: records = [] } = await recordPages(this.opened.backend, { afterId: head.loggedId }).next();
      for (const record of records.filter(({ id }) => id > loggedId && id <= head.lastId)) {
        const { id, time, ...fields } = auditLineOf(record);
        this.monitor.log.info({ record: id, recordedAt: time, ...fields }, 'audit');
        loggedId = id;
      }
      head.loggedId = Math.min(records.at(-1)?.id ?? Infinity, head.lastId);
      return [];
    });
  }

  /** A record must be old by the store's clock, which a wrong date cannot move, and by its date, which is in its hash. */
  private async prune(): Promise<void> {
    const { backend } = this.opened;
    const { auditRetention } = this.settings;
    let hasPruned = false;
    await this.trail.update(async (chain) => {
      const { head } = chain;
      const [young] = await backend.select<{ id: number }>(
        'SELECT id FROM audit_trail WHERE noted_at > $1 ORDER BY id LIMIT 1',
        [Math.floor(backend.nowMs() - auditRetention)],
      );
      const { value: records = [] } = await recordPages(backend).next();
      let before = head.hashBeforeFirst;
      for (const record of records) {
        if (
          record.id >= (young?.id ?? Infinity) ||
          record.id > head.loggedId ||
          record.on > this.clock.wallMs() - auditRetention
        )
          break;
        if (record.id >= head.firstId && record.hash === chain.hashOf(record, before)) {
          Object.assign(head, { firstId: record.id + 1, hashBeforeFirst: record.hash });
          hasPruned = true;
        }
        before = record.hash;
      }
      return [];
    });
    if (!hasPruned) this.prunedAtMs = this.clock.monotonicMs();
  }
}
