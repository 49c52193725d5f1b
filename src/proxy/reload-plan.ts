import type { RouteSettings } from '../config/routes.ts';
import { LEAVES, type Settings } from '../config/schema.ts';
import { valueAt } from '../config/setting.ts';
import { usesFrames } from '../transport/dialer.ts';
import type { Configuration } from './live-settings.ts';

/** The settings that a running proxy takes up again, apart from those of its routes. */
const RELOADED = [
  'mode',
  'retransmissionLimit',
  'whenPending',
  'repeatedOriginal',
  'batchRepeatsAdvices',
  'pois',
  'macKeys',
  'signerTimeout',
] as const;
const ROUTE_PARTS = ['listen', 'upstream', 'upstreamConnections', 'tls', 'upstreamTls'] as const;
const GENERAL = LEAVES.filter(({ keys: [name] }) => name !== 'routes' && !ROUTE_PARTS.some((part) => part === name));

export interface ReloadPlan {
  configuration: Configuration;
  /** The names of the settings that change now, and of those that wait for a restart. */
  applied: string[];
  waiting: string[];
}

/** Takes from `wanted` all that can change under a running proxy (R3). */
export function planReload(running: Configuration, wanted: Configuration): ReloadPlan {
  const settings: Settings = {
    ...running.settings,
    ...Object.fromEntries(RELOADED.map((name) => [name, wanted.settings[name]])),
    // For status calls.
    upstreamTls: wanted.settings.upstreamTls,
  };
  const applied = differences(running.settings, settings);
  const waiting = differences(settings, wanted.settings);

  // A route is known by its listener, so that a list in a new order sends no terminal to another's host.
  const unmatched = new Set(wanted.routes);
  const routes = running.routes.map((route) => {
    const next = [...unmatched].find(({ listen }) => listen.href === route.listen.href);
    if (!next) return route;
    unmatched.delete(next);
    const taken = reloadedRoute(route, next);
    applied.push(...routeDifferences(route, taken));
    waiting.push(...routeDifferences(taken, next));
    return taken;
  });
  const [only] = running.routes;
  for (const added of unmatched)
    waiting.push(
      ...(only && !only.prefix && !added.prefix ? routeDifferences(only, added) : [added.prefix + 'listen']),
    );
  if (wanted.routes.length < running.routes.length) waiting.push('routes');
  return { configuration: { settings, routes }, applied, waiting };
}

/** Whether clients need a certificate, and whether hosts take frames, are fixed when the route is made. */
function reloadedRoute(running: RouteSettings, wanted: RouteSettings): RouteSettings {
  const { tls } = !running.tls.clientCaFile === !wanted.tls.clientCaFile ? wanted : running;
  const hosts = running.upstream.some(usesFrames) === wanted.upstream.some(usesFrames) ? wanted : running;
  return { ...wanted, tls, upstream: hosts.upstream, upstreamTls: hosts.upstreamTls };
}

const differ = (one: unknown, other: unknown): boolean => JSON.stringify(one) !== JSON.stringify(other);

function differences(one: Settings, other: Settings): string[] {
  return GENERAL.filter((leaf) => differ(valueAt(one, leaf), valueAt(other, leaf))).map(({ name }) => name);
}

function routeDifferences(one: RouteSettings, other: RouteSettings): string[] {
  return ROUTE_PARTS.filter((part) => differ(one[part], other[part])).map((part) => other.prefix + part);
}
