import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { Server, type TlsOptions } from 'node:tls';
import { causeOf } from '../runtime/cause.ts';
import { TransientSet } from '../runtime/transient-set.ts';
import { logIncident } from './incidents.ts';
import { firstFlights, secondFlights } from './scheduler.ts';
import { HANDSHAKE_CHECK_MS, type Terminals, peerOf } from './terminal.ts';

const HANDSHAKE_TIMEOUT_MS = 30_000;
/** A resumed session is not checked again, so this is also how long a terminal can outlast its certificate. */
const TICKET_KEYS_MS = 12 * 3_600_000;
/** More than this in one turn of the event loop is a crowd whose answers have come together. */
const MAX_FINISHED_IN_A_TURN = 4;

const newTicketKeys = (): Buffer => randomBytes(48);

/** Takes a listener's connections through their handshakes, a few at a time, and hands them to its terminals. */
export class TlsListener {
  /** The sockets beneath TLS, with their peers, so that those still in their handshake can be cut and named. */
  readonly sockets = new TransientSet<Socket, string>();
  private readonly server: Server;
  private ticketKeysAt: number;
  /** The handshakes under way whose sockets are being read. */
  private readonly reading = new TransientSet<Socket>();
  private finishedThisTurn = 0;

  constructor(
    private options: TlsOptions,
    private readonly terminals: Terminals,
  ) {
    this.ticketKeysAt = terminals.context.clock.monotonicMs();
    this.server = new Server({ ...options, handshakeTimeout: HANDSHAKE_TIMEOUT_MS }, (socket) => {
      this.finished(socketBeneath(socket));
      terminals.accept(socket);
    });
    this.server.on('tlsClientError', (error: Error & { code?: string }, socket) => {
      // A probe that connects and leaves is not worth a line.
      const cause = socket.authorizationError ?? (error.code === 'ECONNRESET' ? undefined : causeOf(error));
      if (cause) this.failed(socketBeneath(socket), String(cause));
      this.finished(socketBeneath(socket));
      socket.destroy();
    });
  }

  /** A connection waits for its turn once its first bytes have come, since it is they that bring the work. */
  readonly accept = (socket: Socket): void => {
    const drop = (): void => void socket.destroy();
    const onSilence = (): void => (this.failed(socket, 'it sent nothing'), drop());
    this.sockets.add(socket, peerOf(socket));
    socket.on('error', drop).on('end', drop).setTimeout(HANDSHAKE_TIMEOUT_MS, onSilence);
    socket.on('close', () => {
      this.terminals.handshakes.delete(socket);
      this.reading.delete(socket);
      setImmediate(() => this.sockets.delete(socket));
    });
    socket.once('readable', () => {
      socket.setTimeout(0, onSilence);
      if (socket.readableLength === 0) drop();
      else this.awaitTurn(socket);
    });
  };

  /** For new connections. Sessions go on resuming, unless another authority is to vouch for the terminals. */
  use(options: TlsOptions): void {
    const ticketKeys = options.ca === this.options.ca ? this.server.getTicketKeys() : newTicketKeys();
    this.server.setSecureContext({ ...options, ticketKeys });
    this.options = options;
  }

  private awaitTurn(socket: Socket): void {
    firstFlights.add(() => {
      if (socket.destroyed) return;
      if (this.terminals.beginHandshake(socket)) this.shakeHands(socket);
      else setTimeout(() => this.awaitTurn(socket), HANDSHAKE_CHECK_MS);
    });
  }

  private shakeHands(socket: Socket): void {
    const nowMs = this.terminals.context.clock.monotonicMs();
    if (nowMs - this.ticketKeysAt >= TICKET_KEYS_MS) {
      this.server.setTicketKeys(newTicketKeys());
      this.ticketKeysAt = nowMs;
    }
    this.reading.add(socket);
    this.server.emit('connection', socket);
  }

  /** Node would finish every handshake that it can in one turn, so in a crowd the others are read a few at a time. */
  private finished(socket: Socket): void {
    this.terminals.handshakes.delete(socket);
    this.reading.delete(socket);
    if (this.finishedThisTurn++ === 0) setImmediate(() => (this.finishedThisTurn = 0));
    if (this.finishedThisTurn < MAX_FINISHED_IN_A_TURN) return;
    for (const other of this.reading) {
      this.reading.delete(other);
      handleOf(other)?.readStop();
      secondFlights.add(() => other.destroyed || (this.reading.add(other), handleOf(other)?.readStart()));
    }
  }

  private failed(socket: Socket, cause: string): void {
    logIncident(this.terminals.context.monitor, 'failed_handshakes', this.sockets.get(socket) ?? 'unknown', cause);
  }
}

/** Node has no public way back to it, and only it knew the peer of a socket that has closed. */
function socketBeneath(socket: Socket): Socket {
  return (socket as unknown as { _parent: Socket })._parent;
}

/** `pause` does not stop a handshake from being read. */
function handleOf(socket: Socket): Record<'readStop' | 'readStart', () => void> | null {
  return (socket as unknown as { _handle: ReturnType<typeof handleOf> })._handle;
}
