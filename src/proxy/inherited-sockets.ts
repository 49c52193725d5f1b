import { type Server, createServer } from 'node:net';
import { ConfigError } from '../config/load.ts';
import { type Address, addressOf } from '../transport/dialer.ts';

const FIRST_FD = 3;

/** The listening sockets that systemd has passed to this process (H13). */
export function inheritedFds({ LISTEN_PID, LISTEN_FDS }: NodeJS.ProcessEnv): number[] {
  if (Number(LISTEN_PID) !== process.pid) return [];
  return Array.from({ length: Number(LISTEN_FDS) }, (_, index) => FIRST_FD + index);
}

/**
 * Finds the socket of each route, and then of the admin port, by its port. One that has none gets undefined.
 * Only a server can ask a socket for its address, so each must be taken over before the event loop accepts from it.
 */
export function socketsFor(routes: URL[], admin: URL, fds: number[]): (Server | undefined)[] {
  // A socket that cannot listen has no address, which is reported below.
  const sockets = fds.map((fd) =>
    createServer()
      .on('error', () => undefined)
      .listen({ fd }),
  );
  const left = new Set(sockets);
  const take = (fits: (bound: Address) => boolean): Server | undefined => {
    const socket = [...left].find((one) => {
      const bound = boundTo(one);
      return bound !== undefined && fits(bound);
    });
    if (socket) left.delete(socket);
    return socket;
  };
  const wanted = [...routes, admin].map(addressOf);
  const found = wanted.map(({ host, port }) => take((bound) => bound.host === host && bound.port === port));
  for (const [index, { port }] of wanted.entries()) found[index] ??= take((bound) => bound.port === port);
  for (const [index, { port }] of wanted.entries()) {
    const isOnlyChoice = index === 0 && routes.length === 1 && left.size === 1;
    if (port === 0 || isOnlyChoice) found[index] ??= take(() => true);
  }

  const [stray] = left;
  if (!stray) return found;
  const port = boundTo(stray)?.port;
  for (const socket of sockets) socket.close();
  throw new ConfigError(
    port === undefined
      ? 'LISTEN_FDS: expected listening TCP sockets, as ListenStream with a port and Accept=no gives'
      : `LISTEN_FDS: a socket on port ${port} is left over; expected one for each port of listen, routes and admin`,
  );
}

function boundTo(socket: Server): Address | undefined {
  const bound = socket.address();
  return bound && typeof bound === 'object' ? { host: bound.address, port: bound.port } : undefined;
}
