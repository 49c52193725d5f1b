import type { Hosts } from './hosts/hosts.ts';
import type { Link, LinkEnd, LinkEvents } from './hosts/link.ts';
import { OWN_FAULT, contained } from './incidents.ts';
import type { Delivery, Exchange, HostReply, Outbound, PreparedCall } from './wire.ts';

export const BROKE_OFF = 'the message broke off';

/** What a call knows of the terminal whose message it carries. */
export interface Sender {
  /** False once it has its reply, has hung up, or has sent a FIN, which may be either a hang-up or a half-close. */
  readonly isWaiting: boolean;
  /** These two are an HTTP terminal's. */
  readonly httpVersion?: string;
  onFin?(listener: () => void): void;
}

/** One message on its way to the host. It is written at most once. */
export abstract class HostCall implements PreparedCall {
  readonly delivery: Promise<Delivery>;
  contacted = false;
  isQueued = false;
  /** Whether it was prepared, and not sent outright. */
  isAdvice = false;
  ready!: Promise<boolean>;
  protected isDelivered = false;
  protected signalReady: ((isReady: boolean) => void) | undefined;
  private read: { exchange: Exchange | undefined } | undefined;
  private resolve!: (delivery: Delivery | Promise<Delivery>) => void;

  constructor(
    protected readonly hosts: Hosts,
    readonly request: Outbound,
    readonly sender: Sender,
  ) {
    this.delivery = new Promise((resolve) => (this.resolve = resolve));
  }

  get exchange(): Exchange | undefined {
    const { exchange, content, body } = this.request;
    this.read ??= { exchange: exchange ?? this.hosts.format.exchangeOf(content ?? body) };
    return this.read.exchange;
  }

  prepare(): this {
    this.isAdvice = true;
    this.ready = new Promise((resolve) => (this.signalReady = resolve));
    this.connect();
    return this;
  }

  abstract send(): void;

  end(expected: boolean): void {
    this.fail('the exchange was given up');
    this.release(expected);
  }

  replied(reply: HostReply): void {
    if (this.isDelivered) return;
    const delivery = { kind: 'replied', reply } as const;
    this.guarded(() => this.deliver(this.hosts.format.preread?.(reply, 'reply')?.then(() => delivery) ?? delivery));
  }

  fail(cause: string): void {
    this.deliver({ kind: this.contacted ? 'lost' : 'unsent', cause });
  }

  ended({ kind, cause }: LinkEnd): void {
    if (kind === 'unsent') this.contacted = false;
    this.fail(cause);
  }

  /** Gets a connection, signals that, and sets `isQueued`. */
  protected abstract connect(): void;
  /** Lets go of the connection. It may be called again. */
  protected abstract release(expected: boolean): void;

  protected guarded(work: () => void): void {
    contained(this.hosts.monitor, work, () => this.fail(OWN_FAULT));
  }

  private deliver(delivery: Delivery | Promise<Delivery>): void {
    if (this.isDelivered) return;
    this.isDelivered = true;
    this.signalReady?.(false);
    this.resolve(delivery);
  }
}

/** A call that has a connection to itself. */
export abstract class SoleCall extends HostCall implements LinkEvents {
  protected abstract readonly link: Link;
  private isSending = false;
  protected url: URL | undefined;

  get use(): LinkEvents['use'] {
    return this.sender.isWaiting || this.isDelivered ? 'needed' : 'abandoned';
  }

  send(): void {
    if (this.isSending || this.isDelivered) return;
    this.isSending = true;
    if (this.link.isOpen) this.writeIfDue();
    else this.link.open(this.isAdvice);
  }

  opened(url: URL): void {
    this.url = url;
    this.signalReady?.(true);
    this.writeIfDue();
  }

  abstract received(bytes: Buffer): void;
  protected abstract write(url: URL): void;

  protected connect(): void {
    this.link.open(true);
    this.isQueued = this.link.isQueued;
  }

  private writeIfDue(): void {
    if (!this.isSending || !this.url) return;
    this.contacted = true;
    this.write(this.url);
  }
}
