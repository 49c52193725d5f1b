import { X509Certificate } from 'node:crypto';
import dns, { type LookupAddress, type LookupOptions } from 'node:dns';
import { type LookupFunction, Socket, connect, isIP } from 'node:net';
import { type PeerCertificate, type TLSSocket, connect as connectTls } from 'node:tls';
import { promisify } from 'node:util';
import { type Clock, within } from '../runtime/clock.ts';
import type { ClientTls } from './tls.ts';

const MIN_REFUSAL_WAIT_MS = 150;

export interface Address {
  host: string;
  port: number;
}

const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');

export function addressOf(url: URL): Address {
  return {
    host: withoutBrackets(url.hostname),
    port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}

export const usesTls = ({ protocol }: URL): boolean => protocol === 'https:' || protocol === 'tls:';
export const usesFrames = ({ protocol }: URL): boolean => protocol === 'tcp:' || protocol === 'tls:';

/** Opens connections to the host. Whatever fails here has sent nothing. */
export class Dialer {
  private readonly address: Address;
  private readonly addresses: AddressCache;
  private tls: ClientTls | undefined;
  private session: Buffer | undefined;
  /** Whether the host has been seen to take our certificate. */
  private accepted = false;

  constructor(
    readonly url: URL,
    readonly serverName: string | undefined,
    clock: Clock,
  ) {
    this.address = addressOf(url);
    this.addresses = new AddressCache(clock);
  }

  /** For new connections. */
  useCertificates(tls: ClientTls): void {
    if (tls.digest === this.tls?.digest) return;
    this.tls = tls;
    this.forgetSession();
  }

  /** Reports that a new connection ended with no reply. */
  forgetSession(): void {
    this.accepted = false;
    this.session = undefined;
  }

  /** Either `onReady` runs, or the socket closes. It never throws. */
  dial(timeoutMs: number, onReady: () => void): Socket {
    const startedAt = performance.now();
    const isSecure = usesTls(this.url);
    const socket = this.connect(this.addresses.lookup);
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

  private connect(lookup: LookupFunction): Socket {
    try {
      return usesTls(this.url) ? this.connectTls(lookup) : connect({ ...this.address, lookup });
    } catch (error) {
      // Node throws for some causes, and reports others on the socket.
      return new Socket().destroy(error as Error);
    }
  }

  private connectTls(lookup: LookupFunction): TLSSocket {
    const { tls, session, address } = this;
    const secureContext = tls?.context;
    const name = withoutBrackets(this.serverName ?? address.host);
    // The handshake may name no address (RFC 6066, 3), but the certificate must.
    const identity = isIP(name) ? { checkServerIdentity: checkAddress(name) } : { servername: name };
    // Said outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    const socket = connectTls({ ...address, ...identity, lookup, secureContext, session, rejectUnauthorized: true });
    return socket.on('session', (ticket) => tls === this.tls && (this.session = ticket));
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

function checkAddress(address: string): (host: string, certificate: PeerCertificate) => Error | undefined {
  return (_host, { raw }) =>
    new X509Certificate(raw).checkIP(address.replace(/%.*/, '')) === undefined
      ? new Error(`the host's certificate is not for the address ${address}`)
      : undefined;
}

/** Runs `task` after a delay, once a close that has arrived meanwhile has been read. */
export function afterReading(delayMs: number, task: () => void): void {
  setTimeout(() => setImmediate(task), delayMs);
}

/** The system's resolver gives no time to live, so an answer is kept only briefly. */
const FRESH_MS = 1000;
/** One lost packet stalls a look-up for seconds. After this long, a recent answer serves in its place. */
const PATIENCE_MS = 250;
const RECENT_MS = 30_000;

/**
 * The addresses of one host's name. Node runs two look-ups at once, on the threads that also inflate messages, so
 * connections share them. The system's resolver is used, so that /etc/hosts counts.
 */
class AddressCache {
  private last: { addresses: LookupAddress[]; at: number } | undefined;
  private inFlight: Promise<LookupAddress[]> | undefined;
  private askedAt = 0;

  constructor(private readonly clock: Clock) {}

  /** For `net.connect`. */
  readonly lookup: LookupFunction = (name, options, callback) => {
    this.addressesOf(name, options).then(
      (all) => (options.all ? callback(null, all) : callback(null, all[0]?.address ?? '', all[0]?.family)),
      (error: Error) => callback(error, ''),
    );
  };

  private async addressesOf(name: string, options: LookupOptions): Promise<LookupAddress[]> {
    const { clock, last } = this;
    const nowMs = clock.monotonicMs();
    if (last && nowMs - last.at < FRESH_MS) return last.addresses;
    this.inFlight ??= this.ask(name, options).finally(() => (this.inFlight = undefined));
    if (!last || nowMs - last.at >= RECENT_MS) return this.inFlight;
    return (await within(clock, Math.max(0, this.askedAt + PATIENCE_MS - nowMs), this.inFlight)) ?? last.addresses;
  }

  private async ask(name: string, options: LookupOptions): Promise<LookupAddress[]> {
    this.askedAt = this.clock.monotonicMs();
    const addresses = (await promisify(dns.lookup)(name, { ...options, all: true })) as LookupAddress[];
    this.last = { addresses, at: this.clock.monotonicMs() };
    return addresses;
  }
}
