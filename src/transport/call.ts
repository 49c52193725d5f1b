import type { Clock, Timer } from '../runtime/clock.ts';
import type { Call, CallResult, Inbound, Unsent } from './handler.ts';
import type { Hosts } from './hosts.ts';
import { OWN_FAULT } from './incidents.ts';
import type { Link, LinkEnd, LinkEvents } from './link.ts';
import type { Priority } from './scheduler.ts';
import { type Exchange, type HostReply, type Outbound, type Parsed, type Reply, noAnswer } from './wire.ts';

export const BROKE_OFF = 'the message broke off';

/** What a call knows of the terminal whose message it carries. */
export interface Caller {
  /** False once it has its reply, has hung up, or has sent a FIN, which may be either a hang-up or a half-close. */
  readonly isWaiting: boolean;
  /** These two are an HTTP terminal's. */
  readonly httpVersion?: string | undefined;
  onFin?(listener: () => void): void;
}

/** One message on its way to the host. It is written at most once. */
export abstract class HostCall implements Call {
  readonly result: Promise<CallResult>;
  contacted = false;
  isReady = false;
  hasEnded = false;
  private isAdmitted = false;
  private readiness: Promise<void> | undefined;
  private onReady: (() => void) | undefined;
  private resolve!: (result: CallResult | Promise<CallResult>) => void;

  constructor(
    protected readonly hosts: Hosts,
    readonly request: Outbound,
    readonly caller: Caller,
    readonly priority: Priority,
  ) {
    this.result = new Promise((resolve) => (this.resolve = resolve));
  }

  get exchange(): Exchange | undefined {
    return this.request.parsed?.exchange;
  }

  abstract get hasFreeConnection(): boolean;

  get isQueued(): boolean {
    return !this.hasEnded && !this.isReady && (!this.isAdmitted || this.link?.isQueued === true);
  }

  admitted(): void {
    this.isAdmitted = true;
    if (!this.hasEnded) this.connect();
  }

  whenReady(): Promise<{ kind: 'ready' } | Unsent> {
    if (!this.isReady && !this.hasEnded) this.readiness ??= new Promise((resolve) => (this.onReady = resolve));
    // With no connection, nothing can have left.
    return Promise.resolve(this.readiness).then<{ kind: 'ready' } | Unsent>(() =>
      this.isReady ? { kind: 'ready' } : (this.result as Promise<Unsent>),
    );
  }

  abstract send(): void;

  end(expected: boolean): void {
    this.fail('the exchange was given up');
    this.release(expected);
  }

  replied(reply: HostReply): void {
    if (this.hasEnded) return;
    const withParsed = (parsed: Parsed): CallResult => ({ kind: 'replied', reply: Object.assign(reply, { parsed }) });
    this.guarded(() => this.settle(reply.parsed.parseAll?.().then(withParsed) ?? { kind: 'replied', reply }));
  }

  fail(cause: string): this {
    this.settle({ kind: this.contacted ? 'lost' : 'unsent', cause });
    return this;
  }

  ended({ kind, cause }: LinkEnd): void {
    if (kind === 'unsent') this.contacted = false;
    this.fail(cause);
  }

  protected abstract readonly link: Link | undefined;
  /** Gets a connection, and then calls `connected`. */
  protected abstract connect(): void;
  /** Lets go of the connection. It may be called again. */
  protected abstract release(expected: boolean): void;

  protected connected(): void {
    this.isReady ||= !this.hasEnded;
    this.onReady?.();
  }

  protected guarded(work: () => void): void {
    this.hosts.contain(work, () => this.fail(OWN_FAULT));
  }

  private settle(result: CallResult | Promise<CallResult>): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.onReady?.();
    this.resolve(result);
  }
}

/** A call that has a connection to itself. */
export abstract class SoleCall extends HostCall implements LinkEvents {
  protected abstract override readonly link: Link;
  private isSending = false;
  protected url: URL | undefined;

  get use(): LinkEvents['use'] {
    return this.caller.isWaiting || this.hasEnded ? 'needed' : 'abandoned';
  }

  get hasFreeConnection(): boolean {
    const host = this.link.mayReuse ? this.hosts.next([]) : undefined;
    return host !== undefined && host.pool.hasFresh && host.limit.hasRoomFor(this.priority);
  }

  send(): void {
    if (this.isSending || this.hasEnded) return;
    this.isSending = true;
    if (this.link.isOpen) this.writeIfDue();
    else this.connect();
  }

  opened(url: URL): void {
    this.url = url;
    this.connected();
    this.writeIfDue();
  }

  abstract received(bytes: Buffer): void;
  protected abstract write(url: URL): void;

  protected connect(): void {
    this.link.open(this.priority);
  }

  private writeIfDue(): void {
    if (!this.isSending || !this.url) return;
    this.contacted = true;
    this.write(this.url);
  }
}

/** A request waits this long for the host, however short the hold of advices is. */
const SHORTEST_WAIT_MS = 180_000;

export type Relayed = { hostMs: number } & (
  { kind: 'replied'; reply: HostReply } | { kind: 'unsent' | 'unknown'; reply: Reply; cause: string }
);

/** Sends a message that is not recorded, once, for as long as its sender waits. */
export async function relay(
  { clock, holdMs }: { clock: Clock; holdMs: number },
  request: Outbound & Pick<Inbound, 'upstream'> & Partial<Inbound>,
  waitMs = Math.max(holdMs, SHORTEST_WAIT_MS),
): Promise<Relayed> {
  const startedAt = clock.monotonicMs();
  const call = request.upstream.call(request, 'request');
  call.send();
  let timedOut = false;
  const wait = (left: number | undefined): Timer =>
    clock.after(waitMs, () => {
      // A message that is still arriving has not kept the host waiting.
      if (request.rest?.left !== left) return void (deadline = wait(request.rest?.left));
      timedOut = true;
      call.end(false);
    });
  let deadline = wait(request.rest?.left);
  request.inFlight?.onHangUp(() => call.end(false));
  const result = await call.result;
  deadline.cancel();
  call.end(result.kind === 'replied' && result.reply.status < 500);
  const hostMs = clock.monotonicMs() - startedAt;
  if (result.kind === 'replied') return { kind: 'replied', reply: result.reply, hostMs };
  const { cause } = result;
  return result.kind === 'unsent'
    ? { kind: 'unsent', reply: noAnswer(502, `the request was not sent: ${cause}`), cause, hostMs }
    : { kind: 'unknown', reply: noAnswer(timedOut ? 504 : 502, `the outcome is unknown: ${cause}`), cause, hostMs };
}
