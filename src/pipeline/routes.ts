import type { Upstream } from '../transport/handler.ts';
import type { CircuitBreaker } from './circuit-breaker.ts';

/** What a kept advice remembers of the route that it came by. */
export interface RouteName {
  listen: string;
  hosts: string[];
  isOnly: boolean;
}

/** What only deliveries need of a route, since a terminal's message brings its own way to the host. */
export interface Destination {
  name?(): RouteName;
  upstream?(httpVersion: string | undefined): Upstream;
  /** The most advices that one of its hosts may have at once. */
  maxAdvices?(): number;
}

export interface PipelineRoute extends Destination {
  breaker: CircuitBreaker;
  /** Apart, so that a host which only cannot take late advices is not kept from live ones. */
  deliveryBreaker: CircuitBreaker;
}

/**
 * The route that leads to the same host, or undefined if that is in doubt. With `mayHaveMoved`, it is enough that a
 * route has the same listener, or that there was and is only one.
 */
export function routeNamed(
  wanted: RouteName | undefined,
  routes: readonly PipelineRoute[],
  mayHaveMoved: boolean,
): PipelineRoute | undefined {
  const sharesHost = ({ hosts }: RouteName): boolean => hosts.some((host) => wanted?.hosts.includes(host));
  const ways: ((name: RouteName) => boolean)[] = [
    (name) => name.listen === wanted?.listen && sharesHost(name),
    ({ hosts }) => hosts.join() === wanted?.hosts.join(),
    sharesHost,
    ({ listen }) => mayHaveMoved && listen === wanted?.listen,
    ({ isOnly }) => mayHaveMoved && isOnly && wanted?.isOnly === true,
  ];
  for (const fits of ways) {
    const found = routes.filter((route) => route.name && fits(route.name()));
    if (found.length > 0)
      return new Set(found.map((route) => route.name?.().hosts.join())).size === 1 ? found[0] : undefined;
  }
  return undefined;
}
