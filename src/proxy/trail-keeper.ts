import { LEAVES } from '../config/schema.ts';
import { valueAt } from '../config/setting.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import { auditLineOf } from '../operations/audit.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, RepeatingTask } from '../runtime/clock.ts';
import { systemUser } from '../runtime/system-user.ts';
import { neededSeals } from '../store/backend.ts';
import type { ProxyStore } from '../store/opener.ts';
import type { Chain, TrailEvent } from '../store/trail/head.ts';
import { recordPages } from '../store/trail/records.ts';
import type { Trail } from '../store/trail/trail.ts';
import type { Configuration } from './live-settings.ts';

const STEP_MS = 1000;
const PRUNE_MS = 3_600_000;

/**
 * A proxy's part in the audit trail (U5). It records its mode, settings and keys, logs every record whoever made it,
 * deletes those that have expired, and carries the trail over a change of store keys.
 */
export class TrailKeeper {
  readonly task: RepeatingTask;
  /** What the head was last brought in line with. */
  private recorded: { configuration: Configuration; keys: string } | undefined;
  private prunedAtMs = -Infinity;

  constructor(
    private readonly trail: Trail,
    private readonly opened: ProxyStore,
    private readonly configuration: () => Configuration,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {
    this.task = new RepeatingTask(clock, () => this.step());
  }

  /** Brings the head in line with this proxy's mode, settings and keys. */
  async update(): Promise<void> {
    const { backend, keyring } = this.opened;
    const configuration = this.configuration();
    const { mode } = configuration.settings;
    const keys = keyring.fingerprints.join();
    const { recorded } = this;
    await this.trail.update(async (chain): Promise<TrailEvent[]> => {
      const { head } = chain;
      if (keys !== recorded?.keys) head.seals = await neededSeals(backend, keyring.fingerprints, head.seals);
      // Replicas that differ must not keep overruling each other, so each speaks only when it has itself changed.
      const isKnown = keys === recorded?.keys && configuration === recorded.configuration;
      const events = isKnown ? [] : changeSettings(chain, auditedSettings(configuration, keyring.fingerprints));
      const from = head.mode;
      if (recorded?.configuration.settings.mode !== mode && from !== mode) {
        head.mode = mode;
        const reason = from ? `a proxy went from ${from} to ${mode} mode` : `a proxy started in ${mode} mode`;
        events.push({ action: 'mode', reason, details: { from, to: mode } });
      }
      return events.map((event) => ({ ...event, user: systemUser() }));
    });
    this.recorded = { configuration, keys };
  }

  private async step(): Promise<number> {
    try {
      await this.update();
      await this.logNewRecords();
      if (this.clock.monotonicMs() >= this.prunedAtMs + PRUNE_MS) await this.prune();
    } catch (error) {
      this.monitor.log.debug({ cause: causeOf(error) }, 'keeping the audit trail failed');
    }
    return STEP_MS;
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
    const { auditRetention } = this.configuration().settings;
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
        const isOld = record.id < (young?.id ?? Infinity) && record.on <= this.clock.wallMs() - auditRetention;
        if (!isOld || record.id > head.loggedId) break;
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

/** The settings that bear on what is forwarded, whose changes go into the audit trail (U5). The mode has its own records. */
const AUDITED = [
  'protocol',
  'hold',
  'retention',
  'summaryRetention',
  'retransmissionLimit',
  'whenPending',
  'repeatedOriginal',
  'pois',
  'macKeys',
  'nothingToReverse',
  'delivery',
  'deliverAfter',
  'statusUrl',
  'poll',
  'qospay',
  'store.lease',
  'limits.duplicateCheck',
];
const STORE_KEYS = 'store keys';
/** These may hold a secret, as may the query of any URL. */
const SECRET = ['statusUrl', 'macKeys'];
const MAX_SHOWN = 200;

/** By name, as text. Durations are in milliseconds. */
function auditedSettings({ settings, routes }: Configuration, fingerprints: string[]): Record<string, string> {
  const values: Record<string, unknown> = {
    [STORE_KEYS]: fingerprints.map((fingerprint) => fingerprint.slice(0, 8)).join(),
    upstream: routes.map(({ upstream }) => upstream.join()).join(' '),
  };
  for (const leaf of LEAVES) {
    const { name, keys } = leaf;
    if (AUDITED.includes(name) || AUDITED.includes(keys[0] ?? '')) values[name] = valueAt(settings, leaf) ?? '';
  }
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
}

/** Puts the settings into the head, and gives an event for each that was there with another value. */
function changeSettings(chain: Chain, settings: Record<string, string>): Omit<TrailEvent, 'user'>[] {
  const known = (chain.head.settings ??= {});
  return Object.entries(settings).flatMap(([setting, text]) => {
    const from = known[setting];
    const isHidden = text.length > MAX_SHOWN || text.includes('?') || (SECRET.includes(setting) && text !== '');
    const to = (known[setting] = isHidden ? `#${chain.digest(text)}` : text);
    if (from === undefined || from === to) return [];
    return setting === STORE_KEYS
      ? { action: 'store_keys', reason: 'a proxy took up other store keys', details: { from, to } }
      : { action: 'setting', reason: `a proxy took up another ${setting}`, details: { setting, from, to } };
  });
}
