import type { Socket } from 'node:net';
import { Client, type Dispatcher } from 'undici';
import { type HeaderList, type Outbound, headerValue } from '../wire.ts';
import { MAX_FRAME_BYTES } from '../frames/framing.ts';
import { BufferList } from '../buffer-list.ts';
import { endToEnd } from '../headers.ts';
import { payloadOf } from '../inflate.ts';
import type { ExchangeEvents, Link } from '../upstream.ts';

const STATUS_CONTINUE = /^HTTP\/1\.\d 100/;
const LAST_DIGIT_OF_STATUS = 11;

/** HTTP/1.1 over one connection. undici is given that connection and can open no other, so it can never resend. */
export class HttpLink implements Link {
  private readonly client: Client;
  private awaitsFirstByte = false;

  constructor(
    readonly socket: Socket,
    url: URL,
  ) {
    let unused: Socket | undefined = socket;
    // Always `http`: any TLS is the dialer's, and undici would take its server name from the Host header.
    this.client = new Client(`http://${url.host}`, {
      connect: (_options, connected) => {
        const given = unused;
        unused = undefined;
        queueMicrotask(() =>
          given && !given.destroyed
            ? connected(null, given)
            : connected(new Error('the host closed the connection'), null),
        );
      },
      // The pool and the ledger keep the time.
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeoutThreshold: 0,
      maxResponseSize: MAX_FRAME_BYTES,
      maxHeaderSize: 64 * 1024,
    });
    const read = socket.read.bind(socket);
    socket.read = (size) => this.tolerateContinue(read(size) as Buffer | null);
  }

  exchange({ method, path, headers, body }: Outbound, events: ExchangeEvents): void {
    this.awaitsFirstByte = true;
    // Naming a server spares undici from working one out of the Host header each time.
    const options = { method, path, headers, body, servername: 'unused' };
    this.client.dispatch(options, new ReplyReader(events));
  }

  /** Old IIS hosts send `100 Continue` unasked, and undici drops the connection on it. It skips a 102. */
  private tolerateContinue(bytes: Buffer | null): Buffer | null {
    if (!this.awaitsFirstByte || !bytes) return bytes;
    this.awaitsFirstByte = false;
    if (bytes[9] === 0x31 && STATUS_CONTINUE.test(bytes.toString('latin1', 0, 12)))
      bytes.write('2', LAST_DIGIT_OF_STATUS);
    return bytes;
  }
}

class ReplyReader implements Dispatcher.DispatchHandler {
  private status = 0;
  private headers: HeaderList = [];
  private readonly chunks = new BufferList();

  constructor(private readonly events: ExchangeEvents) {}

  onConnect(): void {
    this.events.leaving();
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.status = status;
    this.headers = endToEnd(headers.map((bytes) => bytes.toString('latin1')));
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.chunks.push(chunk);
    return true;
  }

  onComplete(): void {
    const { status, headers, chunks, events } = this;
    const body = chunks.whole();
    const payload = payloadOf(body, headerValue(headers, 'content-encoding'));
    if (payload instanceof Promise) void payload.then((inflated) => events.replied({ status, headers, ...inflated }));
    else events.replied({ status, headers, body, content: payload.content, cut: payload.cut });
  }

  onError(error: Error): void {
    this.events.failed(error);
  }
}
