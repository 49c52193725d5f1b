import type { Server } from 'node:net';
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
import { liveSettingsOf } from './live-settings.ts';
import { protocolFor } from './protocols.ts';
import { StoreKeeper } from './store-keeper.ts';
import { listenerFor, upstreamOver } from './transports.ts';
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
  const dialer = new Dialer(checkForServing(settings), settings.upstreamTls.serverName);
  if (live.upstreamTls) dialer.useCertificates(live.upstreamTls);
  const { protocol, reload: reloadProtocol } = await protocolFor(settings, live, clock, monitor);
  const upstream = upstreamOver(dialer, (content) => protocol.exchangeOf(content), monitor);
  const statusDialer = statusDialerFor(settings);
  if (live.upstreamTls) statusDialer?.useCertificates(live.upstreamTls);
  const context: PipelineContext = {
    clock,
    random: Math.random,
    monitor,
    notes: new NoteFile(settings.dataDir),
    upstream: statusDialer ? upstreamOver(statusDialer, () => undefined, monitor) : upstream,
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
  const route = { upstream, clock, holdMs: settings.hold };
  const listener = listenerFor(settings, dialer, route, { protocol: pipeline.handler, monitor, tls: live.tls });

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
        hostIsSick: pipeline.admission.breaker.isOpen,
      }),
  });

  const reload = (changed: Settings): void => {
    const fresh = liveSettingsOf(changed);
    reloadProtocol(changed, fresh);
    if (fresh.tls) listener.useCertificates(fresh.tls);
    if (fresh.upstreamTls) for (const each of [dialer, statusDialer]) each?.useCertificates(fresh.upstreamTls);
  };
  const drain = onlyOnce(async () => {
    phase = 'draining';
    const drained = await within(
      clock,
      settings.limits.drain,
      listener.drain().then(() => true),
    );
    if (!drained) log.warn({}, 'stopping with messages still in flight');
    listener.close();
    phase = 'drained';
  });
  const stop = onlyOnce(async () => {
    await drain();
    await keeper.close();
    scanner?.stop();
    context.upstream.close();
    upstream.close();
    admin.close().closeAllConnections();
  });
  const open = async (name: string, server: Server, url: URL): Promise<string> => {
    const address = await bind(server, addressOf(url)).catch((error: unknown) => {
      throw new ConfigError(`${name}: cannot listen there (${causeOf(error)})`);
    });
    server.on('error', (error) => log.error({ cause: causeOf(error) }, 'accepting a connection failed'));
    return address;
  };

  try {
    await keeper.start();
    const adminUrl = `http://${await open('admin', admin, settings.admin)}`;
    const url = `${settings.listen.protocol}//${await open('listen', listener.server, settings.listen)}`;
    phase = 'ready';
    log.info({ listen: url, admin: adminUrl, upstream: dialer.url.href }, 'listening');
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
