import type { Server } from 'node:http';
import { checkForServing } from '../config/consistency.ts';
import { ConfigError } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import type { Log } from '../monitoring/log.ts';
import { Metrics } from '../monitoring/metrics.ts';
import type { Phase } from '../monitoring/monitor.ts';
import { createAdminServer } from '../monitoring/server.ts';
import type { PipelineContext } from '../pipeline/context.ts';
import { Deliverer } from '../pipeline/deliverer.ts';
import { PendingWrites } from '../pipeline/pending-writes.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import type { Destination } from '../pipeline/routes.ts';
import { NexoProtocol } from '../protocols/nexo/protocol.ts';
import type { Protocol } from '../protocols/protocol.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, systemClock, within } from '../runtime/clock.ts';
import { NoteFile } from '../store/note-file.ts';
import { addressOf } from '../transport/dialer.ts';
import { Hosts } from '../transport/hosts.ts';
import { whatFitsIn } from '../transport/memory.ts';
import { Route, bind, connectionsThatFit, drainRoutes, ownUpstream } from '../transport/route.ts';
import { Limit } from '../transport/scheduler.ts';
import { NOT_PARSED } from '../transport/wire.ts';
import { socketsFor } from './inherited-sockets.ts';
import { type Configuration, type LiveSettings, liveSettingsOf } from './live-settings.ts';
import { StoreKeeper } from './store-keeper.ts';
import { VERSION } from './version.ts';

/** How long the end waits to store a batch that the host has and has not answered. */
const BATCH_WAIT_MS = 5000;

/** Opens the store, and then listens: on those of `fds` that it is given, and else at the settings' addresses. */
export async function startProxy(
  settings: Settings,
  clock: Clock,
  log: Log,
  fds: number[] = [],
): Promise<RunningProxy> {
  const configuration = { settings, routes: checkForServing(settings) };
  const live = liveSettingsOf(configuration);
  const store = settings.store.url === undefined ? 'sqlite' : 'postgres';
  const build = { version: VERSION, node: process.versions.node, protocol: settings.protocol, store };
  const monitor = new Metrics(log, build, settings.currencies);
  const protocol =
    settings.protocol === 'qospay'
      ? new (await import('../protocols/qospay/protocol.ts')).QospayProtocol(settings.qospay)
      : new NexoProtocol(live.nexo, clock, monitor);
  const proxy = new RunningProxy(configuration, live, protocol, clock, monitor);
  try {
    await proxy.start(fds);
    return proxy;
  } catch (error) {
    await proxy.stop();
    throw error;
  }
}

/** The routes, and the one pipeline and store that they share (R3). */
export class RunningProxy {
  /** Where each route listens, and the first of them. */
  urls: string[] = [];
  url = '';
  adminUrl = '';
  private phase: Phase = 'starting';
  /** As at the start. */
  private readonly settings: Settings;
  private readonly context: PipelineContext;
  private readonly pipeline: Pipeline;
  private readonly keeper: StoreKeeper;
  private readonly routes: Route[];
  /** The host of `statusUrl`, which no listener leads to. */
  private readonly statusHost: Hosts | undefined;
  private readonly admin: Server;
  /** Undefined while the store is not open. */
  private deliverer: Deliverer | undefined;
  private draining: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    configuration: Configuration,
    private live: LiveSettings,
    private readonly protocol: Protocol,
    private readonly clock: Clock,
    readonly monitor: Metrics,
  ) {
    const { settings } = configuration;
    this.settings = settings;
    this.statusHost = live.statusHost && new Hosts(live.statusHost, { parse: () => NOT_PARSED }, monitor, clock);
    const statusHost = (): Hosts => this.statusHost ?? (this.routes[0] as Route).hosts;
    const { memory = process.constrainedMemory() || Infinity, connections } = settings.limits;
    const fitting = whatFitsIn(
      memory,
      this.live.routes.map(({ tls }) => (tls ? 'tls' : 'plain')),
      connections,
    );
    if (fitting.connections < connections)
      monitor.log.info({ ...fitting, memory }, 'the limit on memory allows fewer connections than limits.connections');
    this.context = {
      clock,
      random: Math.random,
      monitor,
      pending: new PendingWrites(new NoteFile(settings.dataDir), clock, monitor),
      advicesInFlight: new Limit(settings.limits.advicesInFlight, fitting.waitingAdvices),
      get upstream() {
        return ownUpstream(statusHost());
      },
      observes: settings.mode === 'observe',
      delivery: { mode: settings.delivery, afterMs: settings.deliverAfter },
      hasReplicas: settings.store.url !== undefined,
      holdMs: settings.hold,
      retentionMs: settings.retention,
      duplicateCheckMs: settings.limits.duplicateCheck,
      poll: settings.poll,
    };
    this.pipeline = new Pipeline(protocol, this.context);
    this.keeper = new StoreKeeper(configuration, this.context, (recorder) => {
      this.pipeline.useRecorder(recorder);
      if (settings.statusUrl) recorder.poller.watchWorklist(protocol);
      if (this.draining) return;
      const parts = { protocol, recorder, context: this.context, routes: this.pipeline.routes };
      this.deliverer = new Deliverer(parts, settings.summaryRetention);
      void this.deliverer.refresh();
    });
    this.routes = this.createRoutes(fitting.connections);
    this.admin = createAdminServer({ phase: () => this.phase, metrics: () => this.metrics() }, clock);
  }

  async start(fds: number[]): Promise<void> {
    const { settings, live, admin, monitor } = this;
    await this.keeper.start();
    const sockets = socketsFor(
      live.routes.map(({ listen }) => listen),
      settings.admin,
      fds,
    );
    const adminAddress = listening('admin', bind(admin, sockets.at(-1) ?? addressOf(settings.admin)));
    const urls = this.routes.map((route, index) =>
      listening(`${live.routes[index]?.prefix}listen`, route.listen(sockets[index])),
    );
    // All must have ended before a failure closes them.
    await Promise.allSettled([adminAddress, ...urls]);
    this.adminUrl = `http://${await adminAddress}`;
    this.urls = await Promise.all(urls);
    this.url = this.urls[0] ?? '';
    admin.on('error', (error) => monitor.log.error({ cause: causeOf(error) }, 'accepting a connection failed'));
    this.phase = 'ready';
    const routes = live.routes.map(({ hosts }, index) => ({ listen: this.urls[index], upstream: hosts.map(String) }));
    monitor.log.info({ listen: this.url, admin: this.adminUrl, upstream: routes[0]?.upstream[0], routes }, 'listening');
  }

  /** Takes up what `planReload` allows. Throws, and changes nothing, if a file is wrong. */
  reload(configuration: Configuration): void {
    const live = liveSettingsOf(configuration);
    this.live = live;
    if (this.protocol instanceof NexoProtocol) this.protocol.settings = live.nexo;
    for (const [index, options] of live.routes.entries()) this.routes[index]?.update(options);
    if (live.statusHost) this.statusHost?.use(live.statusHost);
    const { mode, delivery, deliverAfter } = configuration.settings;
    this.context.observes = mode === 'observe';
    this.context.delivery = { mode: delivery, afterMs: deliverAfter };
    void this.deliverer?.refresh();
    void this.keeper.recordReload(configuration);
  }

  /** Whether they had changed. Throws, and changes nothing, if they do not fit the store. */
  async reloadStoreKeys(): Promise<boolean> {
    const hasChanged = await this.keeper.reloadKeys();
    if (hasChanged) void this.deliverer?.refresh();
    return hasChanged;
  }

  /** Serves what is in flight, and then closes the routes (H13). The probes stay up. */
  drain(): Promise<void> {
    return (this.draining ??= this.runDrain());
  }

  /** Drains, then closes everything. Advices that are still in flight go on the worklist. */
  stop(): Promise<void> {
    return (this.stopping ??= this.runStop());
  }

  private async runDrain(): Promise<void> {
    this.phase = 'draining';
    this.keeper.announceEnd();
    const { drain } = this.settings.limits;
    const delivering = this.deliverer && within(this.clock, drain, this.deliverer.stop());
    await drainRoutes(this.routes, drain, this.clock, this.monitor);
    await delivering;
    this.phase = 'drained';
  }

  private async runStop(): Promise<void> {
    await this.drain();
    if (!(await within(systemClock, BATCH_WAIT_MS, this.pipeline.batchesStored())))
      this.monitor.log.warn({}, 'a batch was not compared with the advices in time; reconcile its day');
    await this.keeper.close();
    this.statusHost?.close();
    this.admin.close().closeAllConnections();
  }

  private createRoutes(inMemory: number): Route[] {
    const { settings, live, clock, monitor } = this;
    const { connections, idle: idleMs, slowSender: slowSenderMs } = settings.limits;
    // Each listener keeps to the limit on open files by itself, so several must share it out.
    const share = live.routes.length > 1 ? Math.floor(connectionsThatFit() / live.routes.length) : Infinity;
    return live.routes.map(
      (route, index) =>
        new Route({
          ...route,
          protocol: this.protocol,
          handle: this.pipeline.createHandler(this.keeper, this.forDeliveries(index)),
          handleBatch: (request, result) => this.pipeline.readBatch(request, result),
          onUnprotected: () => this.pipeline.markGap(),
          limits: { connections: Math.min(connections, share), inMemory, idleMs, slowSenderMs },
          holdMs: settings.hold,
          clock,
          monitor,
        }),
    );
  }

  private forDeliveries(index: number): Destination {
    const ownHosts = (): Hosts => (this.routes[index] as Route).hosts;
    return {
      name: () => {
        const { listen, hosts } = this.live.routes[index] as LiveSettings['routes'][number];
        return { listen: listen.href, hosts: hosts.map(String), isOnly: this.routes.length === 1 };
      },
      upstream: (httpVersion) => ownUpstream(ownHosts(), httpVersion),
      maxAdvices: () =>
        Math.min(
          ...ownHosts()
            .states()
            .map(({ adviceCap }) => adviceCap),
        ),
    };
  }

  private async metrics(): Promise<string> {
    const { keeper, pipeline } = this;
    const store = await keeper.status();
    const { users, waiting } = this.context.advicesInFlight;
    const queuedAtHost = [...users].filter((call) => call.isQueued).length;
    return this.monitor.render({
      store,
      faultKind: keeper.faultKind,
      forgot: keeper.forgot,
      wallMs: this.clock.wallMs(),
      sweeperLagMs: keeper.housekeeper?.lagMs ?? 0,
      mode: this.context.observes ? 'observe' : 'enforce',
      hostIsSick: pipeline.isHostSick,
      advicesInFlight: users.size - queuedAtHost,
      advicesWaiting: waiting.length + queuedAtHost,
      kept: this.deliverer?.upkeep.figures,
      routes: this.routes.map(({ terminals, hosts, certificates }, index) => ({
        url: this.urls[index] ?? '',
        terminalConnections: terminals.connections.size,
        hosts: hosts.states(),
        certificates,
      })),
    });
  }
}

function listening(setting: string, binding: Promise<string>): Promise<string> {
  return binding.catch((error: unknown) => {
    throw new ConfigError(`${setting}: cannot listen there (${causeOf(error)})`);
  });
}
