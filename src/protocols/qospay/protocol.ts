import { pause } from '../../runtime/clock.ts';
import { type Handled, STORE_NOT_OPEN, report, unavailable, withhold } from '../protocol.ts';
import { relay } from '../../transport/relay.ts';
import { type Inbound, type Outbound, type Protocol, type Reply, headerValue } from '../../transport/wire.ts';
import { Callers } from './tokens.ts';
import { PaymentExchange } from './payment-exchange.ts';
import { readPayment, routeOf } from './payment.ts';
import { envelope } from './replies.ts';
import type { QospayContext } from './settings.ts';

const RETRIES = 3;
const FIRST_BACKOFF_MS = 200;

/** Sorts a merchant's requests into payments, those that are safe to retry, and those that pass once. */
export class QospayProtocol implements Protocol {
  readonly role = 'client';
  private readonly callers = new Callers();
  private readonly paymentRoutes: Set<string>;
  private readonly safeRoutes: Set<string>;

  constructor(private readonly context: QospayContext) {
    this.paymentRoutes = new Set(context.settings.paymentPaths.map(routeOf));
    this.safeRoutes = new Set(context.settings.safePaths.map(routeOf));
  }

  ignores(request: Pick<Outbound, 'method' | 'path'>): boolean {
    return this.sort(request) === 'other';
  }

  exchangeOf(): undefined {
    return undefined;
  }

  formatError({ status, headers, body }: Reply): Reply {
    const retryAfter = headerValue(headers, 'retry-after');
    return envelope(status, body.toString().trim(), retryAfter === undefined ? [] : ['Retry-After', retryAfter]);
  }

  handle(request: Inbound): Promise<Reply> | undefined {
    const { context } = this;
    const startedAt = context.clock.monotonicMs();
    const kind = this.sort(request);
    if (kind === 'other' || (kind === 'safe' && (request.cut || context.observes))) return undefined;
    if (kind === 'safe') return report(context, { message: 'request', fields: {}, startedAt }, this.retried(request));

    const payment = readPayment(request, context.settings.merchantHeader);
    const subject = { message: 'payment', fields: 'reply' in payment ? {} : payment.summary, startedAt } as const;
    if ('reply' in payment) return withhold(context, subject, payment);
    if (!context.ledger) return withhold(context, subject, unavailable(503, STORE_NOT_OPEN));
    return report(context, subject, new PaymentExchange(context, context.ledger, this.callers, payment, request).run());
  }

  private sort({ method, path }: Pick<Outbound, 'method' | 'path'>): 'payment' | 'safe' | 'other' {
    if (method !== 'POST') return method === 'GET' ? 'safe' : 'other';
    const route = routeOf(path);
    return this.paymentRoutes.has(route) ? 'payment' : this.safeRoutes.has(route) ? 'safe' : 'other';
  }

  /** Discovery, validation and reporting move no money, so a network error is worth another try (Q7). */
  private async retried(request: Inbound): Promise<Handled> {
    const { clock, random, monitor } = this.context;
    const startedAt = clock.monotonicMs();
    let hasLeft = false;
    let giveUp: (() => void) | undefined;
    request.onHangUp(() => {
      hasLeft = true;
      giveUp?.();
    });
    for (let retries = 0; ; retries++) {
      const relayed = await relay(this.context, { ...request, onHangUp: (listener) => (giveUp = listener) });
      const outcome = relayed.kind === 'replied' ? 'answered' : relayed.kind;
      monitor.hostEnded('request', outcome, relayed.hostMs);
      const isLast = relayed.kind === 'replied' || relayed.reply.status === 504 || retries === RETRIES;
      if (!isLast && !hasLeft) await pause(clock, FIRST_BACKOFF_MS * 2 ** retries * (0.5 + random() / 2));
      if (isLast || hasLeft)
        return {
          ...relayed,
          decision: outcome === 'answered' ? 'passed' : 'unavailable',
          outcome,
          hostMs: clock.monotonicMs() - startedAt,
        };
    }
  }
}
