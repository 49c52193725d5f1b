import type { RouteSettings } from '../config/routes.ts';
import type { Settings } from '../config/schema.ts';
import type { Monitor } from '../monitoring/monitor.ts';
import type { PoiSettings, PoiTable } from '../protocols/nexo/decide.ts';
import { MacKeys } from '../protocols/nexo/mac/verifier.ts';
import { NexoProtocol, type NexoSettings } from '../protocols/nexo/protocol.ts';
import type { Protocol } from '../protocols/protocol.ts';
import { causeOf } from '../runtime/cause.ts';
import type { Clock } from '../runtime/clock.ts';
import { usesTls } from '../transport/dialer.ts';
import type { HostOptions } from '../transport/hosts.ts';
import { clientTls, serverTls } from '../transport/tls.ts';
import type { LiveRouteOptions } from './route.ts';

/** What a proxy runs by. After a reload, `routes` can differ from those of `settings`, and it is they that count. */
export interface Configuration {
  settings: Settings;
  routes: RouteSettings[];
}

/** What can change under a running proxy, with its files read. */
export interface LiveSettings {
  pois: PoiTable;
  macKeys: MacKeys;
  routes: (LiveRouteOptions & Pick<RouteSettings, 'prefix' | 'listen'>)[];
  statusHost: HostOptions | undefined;
}

/** Throws unless all of it can be used. */
export function liveSettingsOf({ settings, routes }: Configuration): LiveSettings {
  const { pois, retransmissionLimit, whenPending, repeatedOriginal, batchRepeatsAdvices } = settings;
  const usual = { retransmissionLimit, whenPending, repeatedOriginal, batchRepeatsAdvices };
  const own = new Map<string | null, PoiSettings>(
    Object.entries(pois).map(([id, policy]) => [id, { ...usual, ...policy }]),
  );
  return {
    pois: { usual, own },
    macKeys: new MacKeys(settings.macKeys, settings.signerTimeout),
    routes: routes.map(liveRouteOf),
    statusHost: settings.statusUrl && statusHostOf(settings.statusUrl.origin, { settings, routes }),
  };
}

function statusHostOf(origin: URL, { settings: { upstreamTls }, routes }: Configuration): HostOptions {
  const isAlsoHost = routes.some(({ upstream }) => upstream.some(({ hostname }) => hostname === origin.hostname));
  const serverName = isAlsoHost ? upstreamTls.serverName : undefined;
  return { hosts: [origin], serverName, upstreamTls: usesTls(origin) ? clientTls(upstreamTls) : undefined };
}

function liveRouteOf(route: RouteSettings): LiveSettings['routes'][number] {
  const { prefix, listen, upstream } = route;
  try {
    return {
      prefix,
      listen,
      hosts: upstream,
      maxConnections: route.upstreamConnections,
      serverName: route.upstreamTls.serverName,
      tls: usesTls(listen) ? serverTls(route.tls) : undefined,
      upstreamTls: upstream.some(usesTls) ? clientTls(route.upstreamTls) : undefined,
    };
  } catch (error) {
    throw new Error(prefix + causeOf(error));
  }
}

/** The certificates and MAC keys. */
export function filesOf({ settings, routes }: Configuration): string[] {
  const certificates = [settings, ...routes].flatMap(({ tls, upstreamTls: { caFile, certFile, keyFile } }) => [
    ...Object.values(tls),
    caFile,
    certFile,
    keyFile,
  ]);
  const keys = settings.macKeys.map((key) => key.keyFile ?? key.bdkFile);
  return [...certificates, ...keys].filter((path) => path !== undefined);
}

/** A protocol with its settings. */
export interface ConfiguredProtocol {
  protocol: Protocol;
  reload: (settings: Settings, live: LiveSettings) => void;
}

export async function protocolFor(
  settings: Settings,
  live: LiveSettings,
  clock: Clock,
  monitor: Monitor,
): Promise<ConfiguredProtocol> {
  if (settings.protocol === 'qospay') {
    const { QospayProtocol } = await import('../protocols/qospay/protocol.ts');
    return { protocol: new QospayProtocol(settings.qospay), reload: () => undefined };
  }
  const protocol = new NexoProtocol(nexoSettingsOf(settings, live), clock, monitor);
  return { protocol, reload: (...changed) => void (protocol.settings = nexoSettingsOf(...changed)) };
}

function nexoSettingsOf(
  { hold, mode, nothingToReverse, statusUrl }: Settings,
  { macKeys, pois }: LiveSettings,
): NexoSettings {
  // Observe mode changes no answer (R1).
  return {
    holdMs: hold,
    nothingToReverse: mode === 'observe' ? undefined : nothingToReverse,
    statusUrl,
    macKeys,
    pois,
  };
}
