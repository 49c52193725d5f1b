import { Counter, Gauge, Histogram, type HistogramConfiguration, Registry } from 'prom-client';
import { KINDS, Listed } from '../ledger/entry.ts';
import { currencyOf } from '../ledger/money.ts';
import type { Outcome } from '../ledger/outcome.ts';
import { givesMoneyBack, movesMoney } from '../ledger/sale.ts';
import { typeOf } from '../ledger/summary.ts';
import type { ListedGroup, NightlyJob, StoreStatus } from '../store/backend.ts';
import { FAULT_KINDS, type FaultKind } from '../store/faults.ts';
import type { Log } from './log.ts';
import {
  DECISIONS,
  DELIVERY_OUTCOMES,
  type Decision,
  type DeliveryOutcome,
  INCIDENTS,
  type Incident,
  MESSAGES,
  type MessageLabel,
  type Monitor,
} from './monitor.ts';

const OUTCOMES: readonly Outcome['kind'][] = ['answered', 'refused', 'unsent', 'unknown'];
const BUILD_LABELS = ['version', 'node', 'protocol', 'store', 'mode'];
const BY_HOST = ['route', 'host'];
const SHORT_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 5];

interface RouteState {
  /** Where it listens. */
  url: string;
  terminalConnections: number;
  hosts: { url: string; isUp: boolean; connections: number; waiting: number }[];
  certificates: { setting: string; expiresAtMs: number }[];
}

/** What the gauges show, read when Prometheus asks. */
export interface Snapshot {
  /** Undefined while the store cannot be read. */
  store: StoreStatus | undefined;
  /** Why the store is not open. */
  faultKind: FaultKind | undefined;
  forgot: boolean;
  wallMs: number;
  sweeperLagMs: number;
  mode: 'enforce' | 'observe';
  hostIsSick: boolean;
  advicesInFlight: number;
  advicesWaiting: number;
  kept: { count: number; bytes: number } | undefined;
  routes: RouteState[];
}

type Tally<Second extends string> = Record<MessageLabel, Record<Second, number>>;

/** Every label's values are fixed here or by the settings, so no sender can add a series, and every series starts at zero. */
export class Metrics implements Monitor {
  readonly registry = new Registry();
  private readonly decisions = zeroes(DECISIONS);
  private readonly outcomes = zeroes(OUTCOMES);
  private readonly incidents: Record<Incident, Counter>;
  private readonly hostSeconds = this.histogram(
    'host_duration_seconds',
    'Time from sending a message to the end of its try at the host.',
    [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 180],
  );
  private readonly addedSeconds = this.histogram(
    'added_duration_seconds',
    'Time that a message spends in the proxy, the host left out.',
    SHORT_SECONDS,
  );
  private readonly commitSeconds = this.histogram(
    'commit_duration_seconds',
    'Time for one durable commit of the store.',
    SHORT_SECONDS,
  );
  private readonly unresolved = this.gauge('unresolved', 'Entries on the worklist, of all kinds.');
  private readonly byKind = this.gauge('worklist_entries', 'Entries on the worklist, by kind.', ['kind']);
  private readonly listedAmount = this.gauge(
    'worklist_amount',
    'Money on the worklist, in major units: what cardholders are charged, and what they are credited.',
    ['kind', 'direction', 'currency'],
  );
  private readonly oldest = this.gauge('worklist_oldest_age_seconds', 'Age of the oldest entry on the worklist.');
  private readonly kept = this.gauge('kept_advices', 'Advices that are kept for delivery.');
  private readonly keptBytes = this.gauge('kept_size_bytes', 'The room that they count for.');
  private readonly deliveries = new Counter({
    ...this.options('deliveries_total', 'Deliveries of kept advices, by how they ended.'),
    labelNames: ['outcome'],
  });
  private readonly degraded = this.gauge('degraded', '1 while the store cannot record advices.');
  private readonly fault = this.gauge('store_fault', '1 for the cause of being degraded. The log has the cure.', [
    'cause',
  ]);
  private readonly forgot = this.gauge('store_forgot', '1 within the retention time after the store has lost records.');
  private readonly lastSuccess: Record<NightlyJob, Gauge> = {
    reconciliation: this.gauge(
      'last_reconciliation_timestamp_seconds',
      'When a booking file that fits was last applied, or 0 before the first.',
    ),
    backup: this.gauge('last_backup_timestamp_seconds', 'When `backup` last succeeded, or 0 before the first.'),
  };
  private readonly storeBytes = this.gauge('store_size_bytes', 'Size of the store.');
  private readonly walBytes = this.gauge('store_wal_size_bytes', "Size of SQLite's write-ahead log.");

  private readonly sweeperLag = this.gauge(
    'sweeper_lag_seconds',
    'How long the oldest expired row has been waiting to be deleted.',
  );
  private readonly hostSick = this.gauge(
    'host_sick',
    '1 while advices are held back after ten unknown outcomes in a row.',
  );
  private readonly memory = this.gauge('resident_memory_bytes', 'Resident memory of the process.');
  private readonly inFlight = this.gauge(
    'advices_in_flight',
    'Advices and payments that count against limits.advicesInFlight.',
  );
  private readonly waiting = this.gauge('advices_waiting', 'Advices that wait for their turn to be sent.');
  private readonly byRoute = {
    terminals: this.gauge('terminal_connections', "Terminals' open connections.", ['route']),
    up: this.gauge('host_up', '0 if the last try to connect to the host failed.', BY_HOST),
    connections: this.gauge('host_connections', 'Open connections to the host, idle ones too.', BY_HOST),
    queue: this.gauge(
      'host_queue_length',
      'Messages and TCP terminals that wait for a connection to the host.',
      BY_HOST,
    ),
    expiry: this.gauge('certificate_expiry_timestamp_seconds', 'When the certificate expires.', ['route', 'setting']),
  };
  private readonly droppedLines = new Counter({
    ...this.options('dropped_log_lines_total', 'Log lines that were not written, for a slow reader or in a flood.'),
    labelNames: ['reason'],
  });
  private readonly buildInfo = this.gauge('build_info', 'Always 1. The labels say what is running.', BUILD_LABELS);

  constructor(
    readonly log: Log,
    private readonly build: Record<'version' | 'node' | 'protocol' | 'store', string>,
    private readonly currencies: readonly string[] = [],
  ) {
    this.tally('messages_total', 'Messages, by what the proxy decided.', 'decision', this.decisions);
    this.tally('host_outcomes_total', 'Tries at the host, by how they ended.', 'outcome', this.outcomes);
    this.incidents = Object.fromEntries(
      Object.entries(INCIDENTS).map(([name, help]) => [name, new Counter(this.options(`${name}_total`, help))]),
    ) as Record<Incident, Counter>;
    for (const kind of KINDS) this.byKind.set({ kind }, 0);
    for (const outcome of DELIVERY_OUTCOMES) this.deliveries.inc({ outcome }, 0);
    this.setListedAmounts([]);
  }

  decided(message: MessageLabel, decision: Decision, addedMs?: number): void {
    this.decisions[message][decision] += 1;
    if (addedMs !== undefined) this.addedSeconds.observe(addedMs);
  }

  hostEnded(message: MessageLabel, outcome: Outcome['kind'], elapsedMs: number): void {
    this.outcomes[message][outcome] += 1;
    this.hostSeconds.observe(elapsedMs);
  }

  delivered(outcome: DeliveryOutcome): void {
    this.deliveries.inc({ outcome });
  }

  committed(elapsedMs: number): void {
    this.commitSeconds.observe(elapsedMs);
  }

  count(incident: Incident, amount = 1): void {
    if (amount > 0) this.incidents[incident].inc(amount);
  }

  render(snapshot: Snapshot): Promise<string> {
    const { store, faultKind, forgot, wallMs, sweeperLagMs, hostIsSick } = snapshot;
    const { version, node, protocol, store: storeKind } = this.build;
    this.buildInfo.reset();
    this.buildInfo.set({ version, node, protocol, mode: snapshot.mode, store: storeKind }, 1);
    this.inFlight.set(snapshot.advicesInFlight);
    this.waiting.set(snapshot.advicesWaiting);
    this.kept.set(snapshot.kept?.count ?? 0);
    this.keptBytes.set(snapshot.kept?.bytes ?? 0);
    this.setRoutes(snapshot.routes);
    this.droppedLines.reset();
    for (const reason of ['backlog', 'flood'] as const)
      this.droppedLines.inc({ reason }, this.log.dropped?.[reason] ?? 0);
    this.sweeperLag.set(sweeperLagMs / 1000);
    this.hostSick.set(Number(hostIsSick));
    this.memory.set(process.memoryUsage.rss());
    const isDegraded = !store || store.fault !== undefined;
    this.degraded.set(Number(isDegraded));
    const present = faultKind ?? (store?.isFull ? 'full' : 'other');
    for (const cause of FAULT_KINDS) this.fault.set({ cause }, Number(isDegraded && cause === present));
    this.forgot.set(Number(forgot));
    // The last known figures stay up while the store is away, so that no alert clears for that reason.
    if (store) {
      for (const kind of KINDS) this.byKind.set({ kind }, store.listed[kind]);
      this.setListedAmounts(store.listedGroups);
      this.unresolved.set(KINDS.reduce((sum, kind) => sum + store.listed[kind], 0));
      this.oldest.set(Math.max(0, wallMs - (store.oldestListedAt ?? wallMs)) / 1000);
      for (const { name, succeededOn } of store.jobs) this.lastSuccess[name].set(succeededOn / 1000);
      this.storeBytes.set(store.bytes);
      this.walBytes.set(store.walBytes);
    }
    return this.registry.metrics();
  }

  /** Each is set afresh, so that a host that a reload took away leaves no series. */
  private setRoutes(routes: RouteState[]): void {
    const { terminals, up, connections, queue, expiry } = this.byRoute;
    for (const gauge of Object.values(this.byRoute)) gauge.reset();
    for (const { url: route, terminalConnections, hosts, certificates } of routes) {
      terminals.set({ route }, terminalConnections);
      for (const state of hosts) {
        // Without its path and query, which could hold a secret.
        const { protocol, host } = new URL(state.url);
        const labels = { route, host: `${protocol}//${host}` };
        up.set(labels, Number(state.isUp));
        connections.set(labels, state.connections);
        queue.set(labels, state.waiting);
      }
      for (const { setting, expiresAtMs } of certificates) expiry.set({ route, setting }, expiresAtMs / 1000);
    }
  }

  private setListedAmounts(groups: ListedGroup[]): void {
    for (const kind of KINDS) {
      for (const direction of ['charge', 'credit'])
        for (const currency of [...this.currencies, 'other']) this.listedAmount.set({ kind, direction, currency }, 0);
      for (const group of groups.filter((each) => each.listed & Listed[kind] && movesMoney(typeOf(each)))) {
        const direction = givesMoneyBack(typeOf(group)) ? 'credit' : 'charge';
        const code = currencyOf(group);
        const currency = this.currencies.includes(code) ? code : 'other';
        this.listedAmount.inc({ kind, direction, currency }, Math.min(Number(group.amount), Number.MAX_SAFE_INTEGER));
      }
    }
  }

  /** Counted in plain numbers and copied when asked, which keeps label hashing out of each message's way. */
  private tally<Second extends string>(name: string, help: string, label: string, counts: Tally<Second>): Counter {
    return new Counter({
      ...this.options(name, help),
      labelNames: ['message', label],
      collect(): void {
        this.reset();
        for (const message of MESSAGES) {
          for (const [value, count] of Object.entries<number>(counts[message]))
            this.inc({ message, [label]: value }, count);
        }
      },
    });
  }

  private gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ ...this.options(name, help), labelNames });
  }

  private histogram(name: string, help: string, buckets: number[]): Timings {
    return new Timings({ ...this.options(name, help), buckets });
  }

  private options(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `nexo_once_${name}`, help, registers: [this.registry] };
  }
}

/** A histogram that takes milliseconds and files them many at a time, which is several times cheaper. */
class Timings {
  private readonly histogram: Histogram;
  private readonly unfiled = new Float64Array(1024);
  private length = 0;

  constructor(options: HistogramConfiguration<string>) {
    this.histogram = new Histogram({ ...options, collect: () => this.file() });
  }

  observe(elapsedMs: number): void {
    this.unfiled[this.length] = elapsedMs / 1000;
    if (++this.length === this.unfiled.length) this.file();
  }

  private file(): void {
    for (const seconds of this.unfiled.subarray(0, this.length)) this.histogram.observe(seconds);
    this.length = 0;
  }
}

function zeroes<Second extends string>(values: readonly Second[]): Tally<Second> {
  return Object.fromEntries(
    MESSAGES.map((message) => [message, Object.fromEntries(values.map((value) => [value, 0]))]),
  ) as Tally<Second>;
}
