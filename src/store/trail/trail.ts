import pLimit from 'p-limit';
import { maskCardNumbers } from '../../ledger/card-numbers.ts';
import type { MatchTransaction } from '../../ledger/entry.ts';
import type { Keys } from '../../ledger/identity.ts';
import { type Clock, isoTime } from '../../runtime/clock.ts';
import { systemUser } from '../../runtime/system-user.ts';
import { type Backend, isAudited, keysInUse, openMatch } from '../backend.ts';
import type { Change } from '../commit.ts';
import { StoreError } from '../faults.ts';
import type { StoreKeyring } from '../keyring.ts';
import { lossCodeOf } from '../loss.ts';
import { Search } from '../search.ts';
import { nothingBehind } from '../write-behind.ts';
import { Chain, type StoredHead, type TrailEvent, type TrailRecord, parseHead } from './head.ts';
import { DAMAGE, type Verification, readHead, verify } from './records.ts';

/** Resolutions that are one thing, though they may take several commits. */
export interface Run {
  /** Said of the whole, ahead of the records of its resolutions. */
  readonly event: Pick<TrailEvent, 'action' | 'reason' | 'details'>;
  /** The number of that record. The first commit sets it. */
  id?: number | undefined;
}

export interface Author extends Pick<TrailEvent, 'user' | 'by'> {
  run?: Run | undefined;
}

/** Changes the head, and gives the events to add. It may run more than once. */
export type Step = (chain: Chain) => TrailEvent[] | Promise<TrailEvent[]>;

const ENDS = `SELECT revision, head, mac, (SELECT count(*) FROM losses) AS losses,
  (SELECT coalesce(max(id), 0) FROM audit_trail) AS "lastId",
  (SELECT hash FROM audit_trail ORDER BY id DESC LIMIT 1) AS "lastHash"
  FROM (SELECT 1) AS one LEFT JOIN audit_head ON true`;

type Ends = (StoredHead | { revision: null }) & { losses: number; lastId: number; lastHash: string | null };

/** Writes the audit trail. A resolution and its record are one commit. */
export class Trail {
  private readonly inOrder = pLimit(1);

  /** `keyring` gives keys that fit the store. */
  constructor(
    private readonly backend: Backend,
    private readonly clock: Clock,
    private readonly keyring: () => Promise<StoreKeyring>,
  ) {}

  /**
   * Runs `change` on the entries under some groups of keys, and commits all of its writes or none.
   * It may run more than once. Groups that share a key are one match.
   */
  async amend<T>(
    groups: readonly Keys[],
    { run, ...author }: Author,
    change: (matchOf: (key: string | null | undefined) => MatchTransaction | undefined, runId: number | undefined) => T,
  ): Promise<T> {
    const { backend } = this;
    let result: T | undefined;
    await untilCommitted(async () => {
      const opened = await Promise.all(
        joined(groups).map(async (keys) => ({ keys, ...openMatch(backend, keys, await backend.readEntries(keys)) })),
      );
      const matches = new Map(opened.flatMap(({ match, keys }) => keys.map((key) => [key, match])));
      const opening = run?.id === undefined ? run?.event : undefined;
      const runId = opening ? await this.nextRecordId() : run?.id;
      result = change((key) => matches.get(key ?? ''), runId);
      const written = opened.map(({ close }) => close()).filter(({ writes }) => writes.length > 0);
      if ((written.length > 0 || opening) && !(await this.commit(written, author, runId, opening))) return false;
      if (run) run.id = runId;
      return true;
    });
    return result as T;
  }

  /** False if a change was stale or another writer came first, and then nothing is written. */
  async commit(
    changes: Change[],
    { user, by }: Omit<Author, 'run'> = { user: systemUser() },
    run?: number,
    opening?: Run['event'],
  ): Promise<boolean> {
    const writes = changes.flatMap((change) => change.writes.filter(isAudited));
    const rows = await new Search(this.backend).byIds(writes.map(({ entry }) => entry.id));
    const summaries = new Map(rows.map((row) => [row.id, row]));
    // The record outlives its entry, so it says which advice that was.
    const events = writes.flatMap(({ entry, summary, notes = [] }) => {
      const { poi, txRef, amount, currency, function: messageFunction } = summary ?? summaries.get(entry.id) ?? {};
      return notes.map(({ action, reason, by: signer }) => {
        const rspn = action === 'processed' ? entry.code : undefined;
        const details = { poi, function: messageFunction, txRef, amount, currency, rspn, run };
        return { action, user, by: by ?? (signer === user ? null : signer), reason, entryId: entry.id, details };
      });
    });
    if (!opening) return this.write(changes, () => events);
    return this.write(changes, () => [{ ...opening, details: { ...opening.details, run }, user, by }, ...events], run);
  }

  update(step: Step): Promise<void> {
    return untilCommitted(() => this.write([], step));
  }

  async verify(): Promise<Verification> {
    return verify(this.backend, await this.keyring());
  }

  private async nextRecordId(): Promise<number> {
    // Whatever the trail has to catch up on comes first.
    await this.update(() => []);
    return (parseHead(await readHead(this.backend))?.lastId ?? 0) + 1;
  }

  /** With `firstId`, nothing is written unless the step's first record gets that number. */
  private write(changes: Change[], step: Step, firstId?: number): Promise<boolean> {
    return this.inOrder(async () => {
      const keyring = await this.keyring();
      const [ends] = (await this.backend.select<Ends>(ENDS)) as [Ends];
      const stored = ends.revision === null ? undefined : ends;
      const chain = Chain.open(stored, keyring);
      // Keys that were rotated away since they were read must not pass for damage.
      if (!chain.isAuthentic) await keyring.verify(await keysInUse(this.backend), () => false);
      chain.sealUnder(keyring);
      const earlier = await this.catchUp(chain, ends);
      if (firstId !== undefined && firstId !== chain.head.lastId + earlier.length + 1) return false;
      const events = await step(chain);
      // `init` says for itself that it made the store.
      const all =
        events[0]?.action === 'init' && earlier[0]?.action === 'init'
          ? [...events, ...earlier.slice(1)]
          : [...earlier, ...events];
      const records = all.map((event): TrailRecord => chain.add(masked(event), this.clock.wallMs()));
      const next = chain.stored((stored?.revision ?? 0) + 1);
      if (chain.isAuthentic && next.head === stored?.head) return true;
      const trail = { ...next, records, firstId: chain.head.firstId };
      return !(await this.backend.commit({ ...nothingBehind(), changes, trail })).isRefused;
    });
  }

  /** The events that nobody with the key was there to record: the trail's start, damage to it, and losses. */
  private async catchUp({ head, isAuthentic }: Chain, ends: Ends): Promise<TrailEvent[]> {
    const user = systemUser();
    const events: TrailEvent[] = [];
    if (ends.revision === null && ends.lastId === 0) {
      const [older] = await this.backend.select('SELECT id FROM entries LIMIT 1');
      events.push(
        older
          ? { action: 'trail_started', user, reason: 'the store had advices and no audit trail, as after an upgrade' }
          : { action: 'init', user, reason: 'the store is new' },
      );
    } else if (!isAuthentic || ends.lastId > head.lastId) {
      // Going on in silence would hide the removal of the last records.
      Object.assign(head, { lastId: ends.lastId, lastHash: ends.lastHash ?? '' });
      events.push({ action: DAMAGE, user, reason: "the trail's head was found changed, removed or put back" });
    }
    if (ends.losses > head.losses) {
      const losses = await this.backend.select<{ on: number; cause: string }>(
        'SELECT lost_on AS "on", cause FROM losses ORDER BY id',
      );
      for (const { on, cause } of losses.slice(head.losses)) {
        const action = lossCodeOf(cause) === 'restored' ? 'restore' : 'loss';
        const reason = `the store has forgotten advices: ${cause}`;
        events.push({ action, user, reason, details: { since: isoTime(on) } });
      }
      head.losses = losses.length;
    }
    return events;
  }
}

function joined(groups: readonly Keys[]): Keys[] {
  const groupOf = new Map<string, Keys>();
  for (const keys of groups) {
    const all = [...new Set(keys.flatMap((key) => groupOf.get(key) ?? key))] as unknown as Keys;
    for (const key of all) groupOf.set(key, all);
  }
  return [...new Set(groupOf.values())];
}

function masked(event: TrailEvent): TrailEvent {
  return { ...event, by: event.by && maskCardNumbers(event.by), reason: maskCardNumbers(event.reason) };
}

/** Each try that fails means that another writer has got on. */
const MAX_TRIES = 50;

async function untilCommitted(tryToCommit: () => Promise<boolean>): Promise<void> {
  for (let tries = 0; tries < MAX_TRIES; tries++) if (await tryToCommit()) return;
  throw new StoreError('others keep changing the same records; try again');
}
