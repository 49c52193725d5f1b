import { Agent, type ClientRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type HttpProxy from 'http-proxy';
import { causeOf } from '../../runtime/cause.ts';
import { Link, type LinkEnd, type LinkEvents } from '../link.ts';
import { BufferList } from '../memory.ts';
import { type HeaderList, SMALL_MESSAGE_BYTES, noAnswer } from '../wire.ts';
import { type RequestHead, endToEnd } from './parser.ts';
import { HttpResponse, type HttpTerminal } from './writer.ts';

/** A FIN during the handshake is nearly always a hang-up. In case it is a half-close, the host has this long. */
const FIN_WAIT_MS = 500;

/** Has `http-proxy` ask the host to change protocols, and join the two connections. A drain does not wait for it. */
export class Tunnel implements LinkEvents {
  private state: 'handshake' | 'joined' | 'declined' | 'failed' = 'handshake';
  private readonly link: Link;
  private readonly response: HttpResponse;
  /** What the terminal sends before the host has agreed. It is read so that a FIN behind it is seen. */
  private readonly early = new BufferList();
  private library: typeof HttpProxy | undefined;

  constructor(
    private readonly terminal: HttpTerminal,
    private readonly head: RequestHead,
    early: Buffer,
  ) {
    this.link = new Link(terminal.context.hosts, this);
    this.response = new HttpResponse(terminal, undefined, () => terminal.close());
    this.keepEarly(early);
  }

  get use(): LinkEvents['use'] {
    return this.terminal.hasEnded ? 'idle' : 'needed';
  }

  async open(): Promise<void> {
    const { socket, context } = this.terminal;
    context.monitor.decided('other', 'passed');
    if (context.hosts.usesFrames) return this.response.send(noAnswer(501, 'the host takes only messages'));
    this.terminal.addressToHost(this.head);
    socket.on('data', this.keepEarly).resume();
    // On first use: most proxies never see an upgrade.
    this.library = (await import('http-proxy')).default;
    if (socket.destroyed) return;
    socket.on('end', () => this.limitSilence()).on('close', () => this.link.close());
    this.limitSilence();
    this.link.open('request');
  }

  opened(url: URL): void {
    const { link, library, head, terminal } = this;
    const host = link.connection?.socket;
    if (!host || !library) return;
    const agent = Object.assign(new Agent(), { createConnection: () => host });
    const proxy = library.createProxyServer({ target: `http://${url.host}`, agent, toProxy: true });
    // Its other steps would refuse any upgrade but a WebSocket's.
    const steps = proxy as unknown as { wsPasses: { name: string }[] };
    steps.wsPasses = steps.wsPasses.filter(({ name }) => name === 'stream');
    proxy.on('proxyReqWs', (outgoing) => this.watch(outgoing, host));
    const inOrder = byName([...head.headers, 'Connection', 'Upgrade', 'Upgrade', head.upgrade ?? '']);
    // It copies the headers last to first.
    const headers = Object.fromEntries(Object.entries(inOrder).reverse());
    const request = { method: head.method, url: head.path, headers } as IncomingMessage;
    link.startUsing();
    try {
      proxy.ws(request, terminal.socket, undefined, {}, (error) => this.fail(causeOf(error)));
    } catch (error) {
      // Node writes no control character in a header.
      return this.fail(causeOf(error));
    }
    this.limitSilence();
  }

  /** `http-proxy` reads the socket itself. */
  received(): void {}

  ended({ kind, cause }: LinkEnd): void {
    if (this.state === 'joined' && kind === 'closed') this.finish();
    // A refusal may still be on its way to the terminal, and reports its own end.
    else if (this.state !== 'declined') this.fail(cause);
  }

  private watch(outgoing: ClientRequest, host: Socket): void {
    const { socket } = this.terminal;
    // `http-proxy` tidies the path. Only this one response is read, so the lenient parser cannot confuse two.
    Object.assign(outgoing, { path: this.head.path, insecureHTTPParser: true });
    outgoing.on('upgrade', (answer) => {
      this.answered('joined');
      answer.headers = byName(answer.rawHeaders);
      host.write(this.early.whole());
      this.early.clear();
    });
    outgoing.on('response', (answer) => {
      // Its body is passed on without its chunks, and the connection ends with it.
      this.answered('declined');
      const hasLength = 'content-length' in answer.headers || 'transfer-encoding' in answer.headers;
      if (!hasLength && !this.head.keepsAlive) this.link.onSilence(() => this.link.sendFin());
      answer.headers = byName([...endToEnd(answer.rawHeaders), 'Connection', 'close']);
      answer.on('error', () => socket.destroy()).on('end', () => this.finish());
    });
  }

  private readonly keepEarly = (bytes: Buffer): void => {
    if (this.state !== 'handshake') return;
    this.early.push(bytes);
    if (this.early.length > SMALL_MESSAGE_BYTES) this.terminal.socket.pause();
  };

  private answered(state: 'joined' | 'declined'): void {
    this.state = state;
    this.response.hasStarted = true;
    if (!this.terminal.hasEnded) this.limitSilence();
  }

  /** Only a tunnel that is open both ways may stay silent for ever. The connection closes at its time-out. */
  private limitSilence(): void {
    const { socket, hasEnded, context } = this.terminal;
    const { idleMs } = context.limits;
    if (!socket.writable) return;
    if (this.state === 'handshake') socket.setTimeout(hasEnded ? FIN_WAIT_MS : idleMs);
    else socket.setTimeout(this.state === 'joined' && !hasEnded ? 0 : idleMs);
  }

  private finish(): void {
    this.link.close();
    this.terminal.socket.unpipe();
    this.terminal.close();
  }

  private fail(cause: string): void {
    if (this.state === 'failed') return;
    this.state = 'failed';
    this.link.close();
    this.response.fail(noAnswer(502, `no answer from the host: ${cause}`));
    // At once, since `http-proxy` would end the socket with no limit on how long it then stays.
    this.terminal.close();
  }
}

/** Keeps the names' letter case, which Node's own table of headers does not. */
function byName(headers: HeaderList): Record<string, string | string[]> {
  const table = new Map<string, [string, string | string[]]>();
  for (let index = 0; index < headers.length; index += 2) {
    const [name = '', value = ''] = headers.slice(index, index + 2);
    const earlier = table.get(name.toLowerCase());
    table.set(name.toLowerCase(), earlier ? [earlier[0], [earlier[1], value].flat()] : [name, value]);
  }
  return Object.fromEntries(table.values());
}
