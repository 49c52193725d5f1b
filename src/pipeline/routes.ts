import type { Upstream } from '../transport/handler.ts';
import type { CircuitBreaker } from './circuit-breaker.ts';

/** What a kept advice remembers of the route that it came by. */
export interface RouteName {
  listen: string;
  hosts: string;
  isOnly: boolean;
}

/** A route as the pipeline sees it. Only deliveries need the last two, since a terminal's message brings its own way. */
export interface PipelineRoute {
  breaker: CircuitBreaker;
  name?(): RouteName;
  upstream?(httpVersion: string | undefined): Upstream;
}

/** The route that leads to the same host, though a listener or a host may have moved. Undefined if that is in doubt. */
export function routeNamed(wanted: RouteName | undefined, routes: readonly PipelineRoute[]): PipelineRoute | undefined {
  const ways: ((name: RouteName) => boolean)[] = [
    ({ listen, hosts }) => listen === wanted?.listen && hosts === wanted.hosts,
    ({ hosts }) => hosts === wanted?.hosts,
    ({ listen }) => listen === wanted?.listen,
    ({ isOnly }) => isOnly && wanted?.isOnly === true,
  ];
  for (const fits of ways) {
    const found = routes.filter((route) => route.name && fits(route.name()));
    if (found.length > 0) return new Set(found.map((route) => route.name?.().hosts)).size === 1 ? found[0] : undefined;
  }
  return undefined;
}
