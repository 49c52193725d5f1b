import { type Socket, connect } from 'node:net';

const CONNECT_TIMEOUT_MS = 10_000;

export interface Address {
  host: string;
  port: number;
}

export function addressOf(url: URL): Address {
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}

/** Opens connections to the host. Whatever fails here has sent nothing. */
export class Dialer {
  constructor(readonly url: URL) {}

  dial(signal?: AbortSignal): Promise<Socket> {
    return new Promise((resolve, reject) => {
      const socket = connect({
        ...addressOf(this.url),
        noDelay: true,
        keepAlive: true,
        keepAliveInitialDelay: 30_000,
        signal,
      });
      socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error('connecting to the host timed out')));
      socket.on('error', reject);
      socket.once('connect', () => resolve(socket.setTimeout(0)));
    });
  }
}
