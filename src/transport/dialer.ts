import { type Socket, connect, isIP } from 'node:net';
import { type SecureContext, type TLSSocket, connect as connectTls } from 'node:tls';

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
  private readonly address: Address;
  private secureContext: SecureContext | undefined;
  private session: Buffer | undefined;
  /** Whether the host has been seen to take our certificate. */
  private accepted = false;

  constructor(
    readonly url: URL,
    readonly serverName?: string,
  ) {
    this.address = addressOf(url);
  }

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

  /** Either `onReady` runs, or the socket closes. */
  dial(timeoutMs: number, onReady: () => void): Socket {
    const startedAt = performance.now();
    const isSecure = usesTls(this.url);
    const socket = isSecure ? this.connectTls() : connect(this.address);
    const deadline = setTimeout(() => {
      socket.destroy(Object.assign(new Error('connecting to the host timed out'), { code: 'ETIMEDOUT' }));
    }, timeoutMs);
    socket.on('close', () => clearTimeout(deadline));
    return socket.on(isSecure ? 'secureConnect' : 'connect', () => {
      clearTimeout(deadline);
      socket.setNoDelay().setKeepAlive(true, 30_000);
      if (isSecure && !this.accepted) this.awaitRefusal(socket, performance.now() - startedAt, onReady);
      else onReady();
    });
  }

  private connectTls(): TLSSocket {
    const { secureContext, session, address } = this;
    const servername = this.serverName ?? (isIP(address.host) ? undefined : address.host);
    // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    const socket = connectTls({ ...address, servername, secureContext, session, rejectUnauthorized: true });
    return socket.on('session', (ticket) => secureContext === this.secureContext && (this.session = ticket));
  }

  /**
   * In TLS 1.3 the host judges our certificate after our side of the handshake is over. Writing at once would
   * turn its refusal into an unknown outcome, so until it is known to accept us we wait for it to object.
   */
  private awaitRefusal(socket: Socket, handshakeMs: number, onReady: () => void): void {
    afterReading(Math.max(MIN_REFUSAL_WAIT_MS, handshakeMs), () => {
      if (socket.destroyed) return;
      this.accepted = true;
      onReady();
    });
  }
}

/** Runs `task` after a delay, once a close that has arrived meanwhile has been read. */
export function afterReading(delayMs: number, task: () => void): void {
  setTimeout(() => setImmediate(task), delayMs);
}
