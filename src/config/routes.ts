import { usesTls } from '../transport/dialer.ts';
import type { Settings } from './schema.ts';

/** A listener and its hosts, whichever way they were written. */
export interface RouteSettings extends Pick<Settings, 'listen' | 'upstreamConnections' | 'tls' | 'upstreamTls'> {
  /** What the names of its settings start with: `routes.0.`, or nothing. */
  prefix: string;
  upstream: URL[];
}

/** The routes in force. One that uses TLS and has no settings of its own for it takes the general ones. */
export function routesOf(settings: Settings): RouteSettings[] {
  const { routes, listen, upstream = [], upstreamConnections, tls, upstreamTls } = settings;
  if (!routes) return [{ prefix: '', listen, upstream, upstreamConnections, tls, upstreamTls }];
  return routes.map((route, index) => ({
    prefix: `routes.${index}.`,
    listen: route.listen,
    upstream: route.upstream,
    upstreamConnections: route.upstreamConnections ?? upstreamConnections,
    tls: route.tls ?? (usesTls(route.listen) ? tls : {}),
    upstreamTls: route.upstreamTls ?? (route.upstream.some(usesTls) ? upstreamTls : {}),
  }));
}
