import { once } from 'node:events';
import { type Socket, connect, isIP } from 'node:net';
import { type SecureContext, type TLSSocket, connect as connectTls } from 'node:tls';

const CONNECT_TIMEOUT_MS = 10_000;
const MIN_REFUSAL_WAIT_MS = 150;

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

export const usesTls = ({ protocol }: URL): boolean => protocol === 'https:' || protocol === 'tls:';
export const usesFrames = ({ protocol }: URL): boolean => protocol === 'tcp:' || protocol === 'tls:';

/** Opens connections to the host. Whatever fails here has sent nothing. */
export class Dialer {
  private secureContext: SecureContext | undefined;
  private session: Buffer | undefined;
  /** Whether the host has been seen to take our certificate. */
  private accepted = false;

  constructor(
    readonly url: URL,
    private readonly serverName?: string,
  ) {}

  /** For new connections. */
  useCertificates(secureContext: SecureContext): void {
    this.secureContext = secureContext;
    this.forgetSession();
  }

  /** Reports that a new connection ended with no reply. */
  forgetSession(): void {
    this.accepted = false;
    this.session = undefined;
  }

  async dial(signal?: AbortSignal): Promise<Socket> {
    const startedAt = performance.now();
    const socket = usesTls(this.url) ? this.connectTls() : connect(addressOf(this.url));
    socket.on('error', () => undefined);
    socket.setTimeout(CONNECT_TIMEOUT_MS, () => socket.destroy(new Error('connecting to the host timed out')));
    try {
      await once(socket, usesTls(this.url) ? 'secureConnect' : 'connect', { signal });
      socket.setTimeout(0).setNoDelay().setKeepAlive(true, 30_000);
      if (usesTls(this.url) && !this.accepted) await this.awaitRefusal(socket, performance.now() - startedAt);
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  private connectTls(): TLSSocket {
    const { secureContext, session } = this;
    const address = addressOf(this.url);
    const servername = this.serverName ?? (isIP(address.host) ? undefined : address.host);
    // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    const socket = connectTls({ ...address, servername, secureContext, session, rejectUnauthorized: true });
    return socket.on('session', (ticket) => secureContext === this.secureContext && (this.session = ticket));
  }

  /**
   * In TLS 1.3 the host judges our certificate after our side of the handshake is over. Writing at once would
   * turn its refusal into an unknown outcome, so until it is known to accept us we wait for it to object.
   */
  private awaitRefusal(socket: Socket, handshakeMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const refused = (): void => {
        clearTimeout(timer);
        reject(socket.errored ?? new Error('the host closed the connection during the handshake'));
      };
      const timer = setTimeout(
        () =>
          setImmediate(() => {
            if (socket.destroyed || socket.readableEnded) return refused();
            socket.off('close', refused);
            this.accepted = true;
            resolve();
          }),
        Math.max(MIN_REFUSAL_WAIT_MS, handshakeMs),
      );
      socket.once('close', refused);
    });
  }
}
