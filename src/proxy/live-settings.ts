import type { SecureContext, TlsOptions } from 'node:tls';
import { checkForServing } from '../config/consistency.ts';
import type { Settings } from '../config/schema.ts';
import type { PoiSettings } from '../protocols/nexo/decide.ts';
import { MacKeys } from '../protocols/nexo/mac/mac-keys.ts';
import { usesTls } from '../transport/dialer.ts';
import { clientTls, serverTls } from '../transport/tls.ts';

/** The settings that a running proxy takes up again. */
export const RELOADED = [
  'retransmissionLimit',
  'whenPending',
  'repeatedOriginal',
  'pois',
  'macKeys',
  'signerTimeout',
] as const;

/** What can change under a running proxy, with its files read. */
export interface LiveSettings {
  forPoi: (poi: string | null) => PoiSettings;
  macKeys: MacKeys;
  tls: TlsOptions | undefined;
  upstreamTls: SecureContext | undefined;
}

/** Throws unless all of it can be used. */
export function liveSettingsOf(settings: Settings): LiveSettings {
  const upstream = checkForServing(settings);
  const { pois, retransmissionLimit, whenPending, repeatedOriginal } = settings;
  const usual = { retransmissionLimit, whenPending, repeatedOriginal };
  const own = new Map<string | null, PoiSettings>(
    Object.entries(pois).map(([id, policy]) => [id, { ...usual, ...policy }]),
  );
  return {
    forPoi: (poi) => own.get(poi) ?? usual,
    macKeys: new MacKeys(settings.macKeys, settings.signerTimeout),
    tls: usesTls(settings.listen) ? serverTls(settings.tls) : undefined,
    upstreamTls:
      usesTls(upstream) || settings.statusUrl?.origin.protocol === 'https:'
        ? clientTls(settings.upstreamTls)
        : undefined,
  };
}

export function filesOf({ tls, upstreamTls, macKeys }: Settings): string[] {
  const { caFile, certFile, keyFile } = upstreamTls;
  const keys = macKeys.map((key) => key.keyFile ?? key.bdkFile);
  return [...Object.values(tls), caFile, certFile, keyFile, ...keys].filter((path) => path !== undefined);
}
