import { checkForServing } from '../config/consistency.ts';
import { ConfigError } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import { Metrics } from '../monitoring/metrics.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { Phase } from '../monitoring/probe.ts';
import { createAdminServer } from '../monitoring/server.ts';
import type { PipelineContext } from '../pipeline/context.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { UnknownScanner } from '../pipeline/unknown-scanner.ts';
import { causeOf } from '../runtime/cause.ts';
import { type Clock, within } from '../runtime/clock.ts';
import { NoteFile } from '../store/note-file.ts';
import { Dialer, addressOf } from '../transport/dialer.ts';
import { bind } from '../transport/listener.ts';
import { type LiveSettings, liveSettingsOf } from './live-settings.ts';
import { protocolFor } from './protocols.ts';
import { type LiveRouteOptions, type RunningRoute, createRoute, upstreamOver } from './route.ts';
import { StoreKeeper } from './store-keeper.ts';
import { VERSION } from './version.ts';

export interface RunningProxy {
  url: string;
  adminUrl: string;
  monitor: Monitor;
  /** Takes up per-POI settings, MAC keys and certificates. Throws, and changes nothing, if any is wrong. */
  reload: (settings: Settings) => void;
  /** Stops accepting, and waits for the messages in flight. The probes stay up. */
  drain(): Promise<void>;
  /** Drains, then closes everything. */
  stop(): Promise<void>;
}

/** Wires the parts together, from the terminals' socket to the host's. */
export async function startProxy(settings: Settings, clock: Clock, log: Monitor['log']): Promise<RunningProxy> {
  const live = liveSettingsOf(settings);
  const store = settings.store.url === undefined ? 'sqlite' : 'postgres';
  const monitor = new Metrics(log, {
    version: VERSION,
    node: process.versions.node,
    protocol: settings.protocol,
    mode: settings.mode,
    store,
  });
  const host = checkForServing(settings);
  const { protocol, reload: reloadProtocol } = await protocolFor(settings, live, clock, monitor);
  const statusDialer = statusDialerFor(settings);
  if (live.upstreamTls) statusDialer?.useCertificates(live.upstreamTls);
  const statusUpstream = statusDialer && upstreamOver(statusDialer, monitor, clock);
  const context: PipelineContext = {
    clock,
    random: Math.random,
    monitor,
    notes: new NoteFile(settings.dataDir),
    get upstream() {
      return statusUpstream ?? route.upstream;
    },
    observes: settings.mode === 'observe',
    holdMs: settings.hold,
    retentionMs: settings.retention,
    maxInFlight: settings.limits.advicesInFlight,
    poll: settings.poll,
  };
  const pipeline = new Pipeline(protocol, context);
  let scanner: UnknownScanner | undefined;
  const keeper = new StoreKeeper(settings, context, (recorder) => {
    pipeline.useRecorder(recorder);
    if (settings.statusUrl) scanner = new UnknownScanner(protocol, recorder, clock);
  });
  const routeOptions = ({ tls, upstreamTls }: LiveSettings): LiveRouteOptions => ({
    hosts: [host],
    serverName: settings.upstreamTls.serverName,
    tls,
    upstreamTls,
  });
  const { connections, idle: idleMs, slowSender: slowSenderMs } = settings.limits;
  const route: RunningRoute = createRoute({
    ...routeOptions(live),
    listen: settings.listen,
    protocol,
    handle: pipeline.createHandler(),
    limits: { connections, idleMs, slowSenderMs },
    holdMs: settings.hold,
    clock,
    monitor,
  });

  let phase: Phase = 'starting';
  const admin = createAdminServer({
    phase: () => phase,
    metrics: async () =>
      monitor.render({
        store: await keeper.status(),
        faultKind: keeper.faultKind,
        forgot: keeper.forgot,
        wallMs: clock.wallMs(),
        sweeperLagMs: keeper.housekeeper?.lagMs ?? 0,
        hostIsSick: pipeline.isHostSick,
      }),
  });

  const reload = (changed: Settings): void => {
    const fresh = liveSettingsOf(changed);
    reloadProtocol(changed, fresh);
    route.update(routeOptions(fresh));
    if (fresh.upstreamTls) statusDialer?.useCertificates(fresh.upstreamTls);
  };
  const drain = onlyOnce(async () => {
    phase = 'draining';
    route.startDraining();
    route.stopListening();
    const drained = await within(
      clock,
      settings.limits.drain,
      route.allExchanges().then(() => true),
    );
    if (!drained) log.warn({}, 'stopping with messages still in flight');
    route.close();
    phase = 'drained';
  });
  const stop = onlyOnce(async () => {
    await drain();
    await keeper.close();
    scanner?.stop();
    statusUpstream?.close();
    admin.close().closeAllConnections();
  });
  const open = async (name: string, listening: Promise<string>): Promise<string> => {
    const address = await listening.catch((error: unknown) => {
      throw new ConfigError(`${name}: cannot listen there (${causeOf(error)})`);
    });
    return address;
  };

  try {
    await keeper.start();
    const adminUrl = `http://${await open('admin', bind(admin, addressOf(settings.admin)))}`;
    admin.on('error', (error) => log.error({ cause: causeOf(error) }, 'accepting a connection failed'));
    const url = await open('listen', route.listen());
    phase = 'ready';
    log.info({ listen: url, admin: adminUrl, upstream: host.href }, 'listening');
    return { url, adminUrl, monitor, reload, drain, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function statusDialerFor({ statusUrl, upstream, upstreamTls }: Settings): Dialer | undefined {
  if (!statusUrl) return undefined;
  const { origin } = statusUrl;
  return new Dialer(origin, origin.hostname === upstream?.hostname ? upstreamTls.serverName : undefined);
}

function onlyOnce(work: () => Promise<void>): () => Promise<void> {
  let working: Promise<void> | undefined;
  return () => (working ??= work());
}
