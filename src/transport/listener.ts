import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import type { Monitor } from '../ledger/monitor.ts';
import type { Protocol } from '../ledger/wire.ts';
import type { Limits } from './crowd.ts';
import type { Address } from './dialer.ts';

export interface ListenerOptions {
  protocol: Protocol;
  limits: Limits;
  monitor: Monitor;
}

export interface Listener {
  readonly server: Server;
  /** Stops accepting, and resolves once every exchange in flight has ended. */
  drain(): Promise<void>;
  /** Cuts whatever is still connected. */
  close(): void;
}

/** Gives the address that was bound, as `host:port`. */
export async function bind(server: Server, address: Address): Promise<string> {
  await once(server.listen({ ...address, backlog: 4096 }), 'listening');
  const { address: host, port } = server.address() as AddressInfo;
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Says where a fault in the proxy's own code arose. Its message is left out, since it could quote card data. */
export function logBug({ log }: Monitor, error: unknown): void {
  const stack = error instanceof Error ? error.stack?.split('\n').filter((line) => /^\s+at /.test(line)) : undefined;
  log.error(
    { cause: error instanceof Error ? error.name : 'unknown', stack },
    'the proxy failed while handling a message',
  );
}
