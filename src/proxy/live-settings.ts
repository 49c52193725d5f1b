import type { RouteSettings } from '../config/routes.ts';
import type { Settings } from '../config/schema.ts';
import type { PoiSettings } from '../protocols/nexo/decide.ts';
import { MacKeys } from '../protocols/nexo/mac/verifier.ts';
import type { NexoSettings } from '../protocols/nexo/protocol.ts';
import { causeOf } from '../runtime/cause.ts';
import { usesTls } from '../transport/dialer.ts';
import type { HostOptions } from '../transport/hosts.ts';
import type { LiveRouteOptions } from '../transport/route.ts';
import { clientTls, serverTls } from '../transport/tls.ts';

/** What a proxy runs by. After a reload, `routes` can differ from those of `settings`, and it is they that count. */
export interface Configuration {
  settings: Settings;
  routes: RouteSettings[];
}

/** What can change under a running proxy, with its files read. */
export interface LiveSettings {
  nexo: NexoSettings;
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
    nexo: {
      holdMs: settings.hold,
      // Observe mode changes no answer (R1).
      nothingToReverse: settings.mode === 'observe' ? undefined : settings.nothingToReverse,
      statusUrl: settings.statusUrl,
      macKeys: new MacKeys(settings.macKeys, settings.signerTimeout),
      pois: { usual, own },
    },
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
