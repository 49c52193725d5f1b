import type { SecureContext } from 'node:tls';
import type { RouteSettings } from '../config/routes.ts';
import type { Settings } from '../config/schema.ts';
import type { PoiSettings } from '../protocols/nexo/decide.ts';
import { MacKeys } from '../protocols/nexo/mac/mac-keys.ts';
import { causeOf } from '../runtime/cause.ts';
import { usesTls } from '../transport/dialer.ts';
import { clientTls, serverTls } from '../transport/tls.ts';
import type { LiveRouteOptions } from './route.ts';

/** What a proxy runs by. After a reload, `routes` can differ from those of `settings`, and it is they that count. */
export interface Configuration {
  settings: Settings;
  routes: RouteSettings[];
}

/** What can change under a running proxy, with its files read. */
export interface LiveSettings {
  forPoi: (poi: string | null) => PoiSettings;
  macKeys: MacKeys;
  routes: (LiveRouteOptions & Pick<RouteSettings, 'prefix' | 'listen'>)[];
  statusTls: SecureContext | undefined;
}

/** Throws unless all of it can be used. */
export function liveSettingsOf({ settings, routes }: Configuration): LiveSettings {
  const { pois, retransmissionLimit, whenPending, repeatedOriginal, batchRepeatsAdvices } = settings;
  const usual = { retransmissionLimit, whenPending, repeatedOriginal, batchRepeatsAdvices };
  const own = new Map<string | null, PoiSettings>(
    Object.entries(pois).map(([id, policy]) => [id, { ...usual, ...policy }]),
  );
  return {
    forPoi: (poi) => own.get(poi) ?? usual,
    macKeys: new MacKeys(settings.macKeys, settings.signerTimeout),
    routes: routes.map(liveRouteOf),
    statusTls: settings.statusUrl?.origin.protocol === 'https:' ? clientTls(settings.upstreamTls) : undefined,
  };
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
