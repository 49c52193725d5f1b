import pLimit from 'p-limit';
import { type Schedule, describeObstacles, scheduleOf } from '../ledger/delivery.ts';
import { isApproved, isInFlight } from '../ledger/entry.ts';
import { keptOf, updateKept } from '../ledger/kept.ts';
import { type Outcome, describeOutcome } from '../ledger/outcome.ts';
import { terminalOf } from '../ledger/sale.ts';
import type { DeliveryOutcome } from '../monitoring/monitor.ts';
import { causeOf } from '../runtime/cause.ts';
import { RepeatingTask } from '../runtime/clock.ts';
import type { EntryRow } from '../store/search.ts';
import { DeliveryJob, type DeliveryParts } from './delivery-job.ts';
import { enforce } from './enforce.ts';
import { HeartbeatWriter } from './heartbeat.ts';
import { changeEach } from './housekeeper.ts';
import { KeptUpkeep } from './kept-upkeep.ts';
import { type Assumptions, type Outlook, outlooksOf } from './outlook.ts';

const MAX_AT_ONCE = 8;
/** Of the room for advices, so that a host that is slow over late ones keeps no live one waiting. */
const SHARE_OF_ROOM = 1 / 4;
const BACKOFF_MS = { first: 1000, longest: 300_000 };
/** Between rounds. A long worklist makes it longer, so that going through it stays a small part of the proxy's work. */
const PAUSE_MS = { least: 1000, whenOff: 10_000, forEachKept: 0.5, forEachHeld: 5 };
/** More at once would hold up authorisations. */
const LOOKED_AT_ONCE = 100;

type Terminal = string | null;

interface Queued extends Pick<EntryRow, 'id' | 'revision'> {
  firstAt: number;
  schedule: Schedule | { kind: 'in_flight' };
}

/**
 * The second source of messages, beside the terminals: kept advices that are due (K2, K3). Each terminal's go one
 * after the other, in the order in which they came. They take only the room that live advices leave.
 */
export class Deliverer {
  readonly upkeep: KeptUpkeep;
  private readonly heartbeat: HeartbeatWriter;
  private readonly rounds: RepeatingTask;
  private readonly inTurn = pLimit(MAX_AT_ONCE);
  private readonly running = new Map<Terminal, Promise<unknown>>();
  private readonly backoffs = new Map<Terminal, { pauseMs: number; untilMs: number }>();
  private lastFault: string | undefined;
  private waitsForReplica = false;

  /** `lifetimeMs` is how long an advice is kept at most. */
  constructor(
    private readonly parts: DeliveryParts,
    private readonly lifetimeMs: number,
  ) {
    const { recorder, context } = parts;
    this.upkeep = new KeptUpkeep(recorder, context, lifetimeMs);
    this.heartbeat = new HeartbeatWriter(recorder.store, context);
    this.rounds = new RepeatingTask(context.clock, () =>
      this.round().catch((error: unknown) => {
        const cause = causeOf(error);
        if (cause !== this.lastFault) context.monitor.log.warn({ cause }, 'going through the kept advices failed');
        this.lastFault = cause;
        return PAUSE_MS.least;
      }),
    );
  }

  /** At the start, and when the settings or the store keys have changed. */
  async refresh(): Promise<void> {
    await this.heartbeat.task.runNow();
    await this.rounds.runNow();
  }

  /** Resolves once the deliveries that are under way have ended. */
  async stop(): Promise<void> {
    void this.heartbeat.task.stop();
    await this.rounds.stop();
    await Promise.all(this.running.values());
  }

  private readonly mayGo = (): boolean => {
    const { delivery, observes, pending } = this.parts.context;
    // What the store has yet to take may be a reversal.
    const isStoreBehind = pending.writes.size > 0 || !this.heartbeat.isCurrent;
    return delivery.mode !== 'off' && !observes && !isStoreBehind && !this.rounds.isStopped;
  };

  private get assumptions(): Assumptions {
    const { delivery, retentionMs, clock } = this.parts.context;
    return { ...delivery, retentionMs, remembersSinceMs: clock.wallMs() - this.lifetimeMs };
  }

  private async round(): Promise<number> {
    const queues = new Map<Terminal, Queued[]>();
    const mayGo = this.mayGo();
    let held = 0;
    for await (const rows of this.upkeep.round()) {
      if (this.rounds.isStopped) return 0;
      if (mayGo) held += await this.enqueue(rows, queues);
    }
    this.lastFault = undefined;
    const { routes, context, recorder } = this.parts;
    const waits = queues.size > 0 && recorder.mayOthersBeBehind;
    if (waits && !this.waitsForReplica)
      context.monitor.log.warn(
        {},
        'a replica is out of touch with the store, so only deliveries that are asked for go',
      );
    this.waitsForReplica = waits;
    const room = Math.min(context.advicesInFlight.max, ...routes.map((route) => route.maxAdvices?.() ?? Infinity));
    this.inTurn.concurrency = Math.max(1, Math.min(MAX_AT_ONCE, Math.floor(room * SHARE_OF_ROOM)));
    for (const terminal of this.backoffs.keys()) if (mayGo && !queues.has(terminal)) this.backoffs.delete(terminal);
    for (const [terminal, queue] of queues) this.start(terminal, this.dueOf(queue));
    if (context.delivery.mode === 'off') return PAUSE_MS.whenOff;
    return Math.max(PAUSE_MS.least, this.upkeep.figures.count * PAUSE_MS.forEachKept + held * PAUSE_MS.forEachHeld);
  }

  /** Adds those that are to go or are on their way, and gives the number of those that are due but held back. */
  private async enqueue(rows: EntryRow[], queues: Map<Terminal, Queued[]>): Promise<number> {
    const { kept } = this.parts.recorder.store;
    const circumstances = { ...this.assumptions, ...(await kept.coverage(rows)) };
    const outlooks = new Map<EntryRow, Outlook>(
      rows.map((row) => [row, { schedule: scheduleOf(row, circumstances), obstacles: [] }]),
    );
    // Only for those that are due is the whole sale worth a look.
    const due = [...outlooks].flatMap(([row, it]) =>
      this.isFree(terminalOf(row)) && this.isDue(it.schedule) ? row : [],
    );
    while (due.length > 0) {
      const some = due.splice(-LOOKED_AT_ONCE);
      const outlookOf = await outlooksOf(kept, some, this.assumptions);
      for (const row of some) outlooks.set(row, outlookOf(row));
    }
    for (const [row, { schedule: own, obstacles }] of outlooks) {
      const schedule = isInFlight(row) ? ({ kind: 'in_flight' } as const) : own;
      if (obstacles.length > 0 || (schedule.kind !== 'due' && schedule.kind !== 'in_flight')) continue;
      const queued = { id: row.id, revision: row.revision, firstAt: keptOf(row)?.firstAt ?? 0, schedule };
      if (!queues.get(terminalOf(row))?.push(queued)) queues.set(terminalOf(row), [queued]);
    }
    return [...outlooks.values()].filter(({ obstacles }) => obstacles.length > 0).length;
  }

  /** An advice waits for the earlier ones that have a time to go, unless a person has asked for it. */
  private dueOf(queue: Queued[]): Queued[] {
    const due: Queued[] = [];
    let isBehind = false;
    for (const queued of queue.sort((one, other) => one.firstAt - other.firstAt || one.id - other.id)) {
      const { schedule } = queued;
      if (schedule.kind === 'in_flight') break;
      if (this.isDue(schedule) && (schedule.isAsked || !isBehind)) due.push(queued);
      else isBehind = true;
    }
    return due;
  }

  private start(terminal: Terminal, due: Queued[]): void {
    if (due.length === 0 || !this.isFree(terminal)) return;
    const work = async (): Promise<void> => {
      for (const queued of due) if (!(await this.inTurn(() => this.deliver(terminal, queued)))) break;
    };
    const failed = (error: unknown): void => {
      this.parts.context.monitor.log.warn({ poi: terminal, cause: causeOf(error) }, 'a delivery could not begin');
      this.backOff(terminal);
    };
    const running = work().catch(failed);
    this.running.set(
      terminal,
      running.finally(() => this.running.delete(terminal)),
    );
  }

  /** Whether the terminal's next may follow. If anything has changed since the round, the next round decides. */
  private async deliver(terminal: Terminal, { id, revision }: Queued): Promise<boolean> {
    const { store } = this.parts.recorder;
    const row = this.mayGo() ? await store.kept.entry(id) : undefined;
    if (row?.revision !== revision || row.key === null) return false;
    const look = async (claimedId?: number): Promise<Outlook> => {
      await store.saleMarksWritten();
      return (await outlooksOf(store.kept, [row], { ...this.assumptions, claimedId }))(row);
    };
    const { schedule, obstacles } = await look();
    if (!this.isDue(schedule) || obstacles.length > 0) return obstacles.length > 0;

    const objection = async (claimedId: number): Promise<string | undefined> => {
      const now = await look(claimedId);
      if (now.obstacles.length > 0) return describeObstacles(now.obstacles);
      return this.isDue(now.schedule) ? undefined : 'it is no longer due';
    };
    const job = await DeliveryJob.of({ row, mayGo: this.mayGo, objection }, this.parts);
    if (typeof job === 'string') {
      await changeEach(store, [{ id, key: row.key }], (match, entry) => {
        if (entry.revision === revision) updateKept(match, entry, { fault: job });
      });
      this.report(row, { kind: 'unsent', cause: job });
      return false;
    }
    await enforce(job);
    const { outcome } = job;
    if (!outcome) return false;
    this.report(row, outcome);
    if (outcome.kind === 'unsent') this.backOff(terminal);
    else this.backoffs.delete(terminal);
    return outcome.kind === 'answered' || outcome.kind === 'refused';
  }

  private report({ id, poi, txRef, type, amount, currency }: EntryRow, outcome: Outcome): void {
    const { monitor } = this.parts.context;
    const label = labelOf(outcome);
    monitor.delivered(label);
    const fields = { id, poi, txRef, type, amount, currency, outcome: label, cause: describeOutcome(outcome) };
    if (label === 'approved') monitor.log.info(fields, 'delivered');
    else monitor.log.warn(fields, 'a delivery failed');
  }

  private backOff(terminal: Terminal): void {
    const { clock, random } = this.parts.context;
    const pauseMs = Math.min(2 * (this.backoffs.get(terminal)?.pauseMs ?? BACKOFF_MS.first / 2), BACKOFF_MS.longest);
    this.backoffs.set(terminal, { pauseMs, untilMs: clock.monotonicMs() + pauseMs * (0.5 + random() / 2) });
  }

  private isFree(terminal: Terminal): boolean {
    const untilMs = this.backoffs.get(terminal)?.untilMs ?? -Infinity;
    return !this.running.has(terminal) && untilMs <= this.parts.context.clock.monotonicMs();
  }

  private isDue(schedule: Queued['schedule']): schedule is Extract<Schedule, { kind: 'due' }> {
    const { store, mayOthersBeBehind } = this.parts.recorder;
    return (
      schedule.kind === 'due' && (schedule.isAsked || (!mayOthersBeBehind && schedule.at <= store.backend.nowMs()))
    );
  }
}

function labelOf(outcome: Outcome): DeliveryOutcome {
  if (outcome.kind !== 'answered') return outcome.kind;
  return isApproved({ state: 'answered', code: outcome.code }) ? 'approved' : 'declined';
}
