import { Metrics } from '../admin/metrics.ts';
import { createAdminServer } from '../admin/server.ts';
import { ConfigError } from '../config/load.ts';
import type { Settings } from '../config/schema.ts';
import { type Clock, within } from '../ledger/clock.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Monitor } from '../ledger/monitor.ts';
import { causeOf } from '../ledger/wire.ts';
import type { Policy } from '../nexo/decide.ts';
import { NexoProtocol } from '../nexo/protocol.ts';
import { Dialer, addressOf } from '../transport/dialer.ts';
import { HttpLink } from '../transport/http-link.ts';
import { HttpListener } from '../transport/http-listener.ts';
import { bind } from '../transport/listener.ts';
import { streamTo } from '../transport/pass-through.ts';
import { PooledUpstream } from '../transport/upstream.ts';
import { StoreKeeper } from './store-keeper.ts';
import { VERSION } from './version.ts';

export interface RunningProxy {
  url: string;
  adminUrl: string;
  /** Waits for the messages in flight, then closes everything. */
  stop(): Promise<void>;
}

export function upstreamOf({ upstream }: Settings): URL {
  if (!upstream)
    throw new ConfigError('upstream: expected the URL of the host, such as --upstream http://127.0.0.1:9000');
  return upstream;
}

/** Wires the parts together, from the terminals' socket to the host's. */
export async function startProxy(settings: Settings, clock: Clock, log: Monitor['log']): Promise<RunningProxy> {
  const monitor = new Metrics(log, {
    version: VERSION,
    node: process.versions.node,
    protocol: settings.protocol,
    mode: 'enforce',
    store: settings.store.url === undefined ? 'sqlite' : 'postgres',
  });
  const dialer = new Dialer(upstreamOf(settings));
  const upstream = new PooledUpstream(dialer, (socket) => new HttpLink(socket, dialer.url));
  const keeper = new StoreKeeper(settings, upstream, clock, monitor);
  const protocol = new NexoProtocol({
    get ledger(): Ledger | undefined {
      return keeper.ledger;
    },
    upstream,
    clock,
    monitor,
    holdMs: settings.hold,
    retentionMs: settings.retention,
    policyFor: policiesOf(settings),
  });
  const { connections, idle: idleMs, slowSender: slowSenderMs } = settings.limits;
  const listener = new HttpListener(
    { protocol, monitor, limits: { connections, idleMs, slowSenderMs } },
    streamTo(dialer),
  );

  let isReady = false;
  const admin = createAdminServer({
    isReady: () => isReady,
    metrics: async () =>
      monitor.render({
        store: await keeper.ledger?.store.status().catch(() => undefined),
        wallMs: clock.wallMs(),
        sweeperLagMs: keeper.housekeeper?.lagMs ?? 0,
        hostIsSick: keeper.ledger?.breaker.isOpen ?? false,
      }),
  });

  const shutDown = async (): Promise<void> => {
    isReady = false;
    const drained = await within(
      clock,
      settings.limits.drain,
      listener.drain().then(() => true),
    );
    if (!drained) log.warn({}, 'stopping with messages still in flight');
    listener.close();
    await keeper.close();
    upstream.close();
    admin.close().closeAllConnections();
  };
  let stopping: Promise<void> | undefined;
  const stop = (): Promise<void> => (stopping ??= shutDown());

  try {
    await keeper.start();
    const adminUrl = `http://${await bindSetting('admin', bind(admin, addressOf(settings.admin)))}`;
    const url = `${settings.listen.protocol}//${await bindSetting('listen', bind(listener.server, addressOf(settings.listen)))}`;
    for (const server of [admin, listener.server])
      server.on('error', (error) => log.error({ cause: causeOf(error) }, 'accepting a connection failed'));
    isReady = true;
    log.info({ listen: url, admin: adminUrl, upstream: dialer.url.href }, 'listening');
    return { url, adminUrl, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function bindSetting(name: string, binding: Promise<string>): Promise<string> {
  return binding.catch((error: unknown) => {
    throw new ConfigError(`${name}: cannot listen there (${causeOf(error)})`);
  });
}

function policiesOf({
  pois,
  retransmissionLimit,
  whenPending,
  repeatedOriginal,
}: Settings): (poi: string | null) => Policy {
  const usual = { retransmissionLimit, whenPending, repeatedOriginal };
  const own = new Map<string | null, Policy>(Object.entries(pois).map(([id, policy]) => [id, { ...usual, ...policy }]));
  return (poi) => own.get(poi) ?? usual;
}
