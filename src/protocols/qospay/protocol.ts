import type { IncomingRecord, MatchView } from '../../ledger/entry.ts';
import type { Keyring, Keys } from '../../ledger/identity.ts';
import type { Outcome } from '../../ledger/outcome.ts';
import { type Summary, matchOf } from '../../ledger/summary.ts';
import type { Inbound } from '../../transport/handler.ts';
import {
  type HostReply,
  NOT_PARSED,
  type Outbound,
  type Parsed,
  type Reply,
  headerValue,
  noAnswer,
} from '../../transport/wire.ts';
import { type Handled, RETRY_AFTER_SECONDS, STORE_NOT_OPEN, afterAttempt, unavailable } from '../handled.ts';
import type { Action, Ending, History, Protocol, Reading, RecordedMessage, Refusal, StatusCall } from '../protocol.ts';
import { type Answer, decidePayment } from './decide.ts';
import { type Payment, type QospaySettings, readPayment, routeOf } from './payment.ts';
import { ALREADY_EXISTS, classifyPaymentReply, classifyStatus, envelope, isAmong, kept, resolved } from './replies.ts';

const RETRIES = 3;
const MAX_TOKENS = 10_000;
const SEND_AGAIN = 'Send the same request again, with the same transRef';

interface PaymentMessage extends RecordedMessage {
  request: Inbound;
  payment: Payment;
  fingerprints: Keys;
  credentials: Keys;
}

/** Payments are recorded, requests that move no money are retried, and all else passes once. */
export class QospayProtocol implements Protocol<PaymentMessage, Answer> {
  readonly role = 'client';
  readonly waitMs: number;
  private readonly paymentRoutes: Set<string>;
  private readonly safeRoutes: Set<string>;
  /** Whether QOSPAY took each token when it was last shown it, by the token's keyed hash. */
  private readonly tokens = new Map<string, boolean>();

  constructor(private readonly settings: QospaySettings) {
    this.waitMs = settings.wait;
    this.paymentRoutes = new Set(settings.paymentPaths.map(routeOf));
    this.safeRoutes = new Set(settings.safePaths.map(routeOf));
  }

  read(request: Inbound, keyring: Keyring | undefined): Reading<PaymentMessage> | undefined {
    const kind = this.sort(request);
    if (kind === 'payment')
      return { kind: 'recorded', label: 'payment', load: async () => this.identify(request, keyring) };
    if (kind === 'other' || request.truncated) return undefined;
    return { kind: 'request', label: 'request', fields: {}, retries: RETRIES, classify: () => 'answered' };
  }

  decide({ fingerprints, credentials }: PaymentMessage, match: MatchView, history: History): Action<Answer> {
    return decidePayment(
      { fingerprints, credentials, isTokenAccepted: this.tokens.get(credentials[0]) },
      match,
      history,
    );
  }

  classify({ credentials }: PaymentMessage, reply: HostReply, mayBeRepeat: boolean): Outcome {
    const outcome = classifyPaymentReply(reply, mayBeRepeat);
    if (outcome.kind === 'answered') this.noteToken(credentials[0], true);
    return outcome;
  }

  async reply(message: PaymentMessage, ending: Ending<Answer>): Promise<Handled> {
    switch (ending.kind) {
      case 'answer':
        return this.answer(message, ending.answer);
      case 'sent':
        return afterAttempt('The payment', ending.sent);
      case 'still_open':
        return stillUnknown();
      case 'store_failed':
        return unavailable(503, `The store is failing. ${SEND_AGAIN}`);
    }
  }

  /** It needs the caller's token, which is kept in memory alone. */
  statusCall(_summary: Summary, message?: PaymentMessage): StatusCall | undefined {
    if (!message) return undefined;
    const { reference, amount } = message.payment;
    const [credential] = message.credentials;
    const path = this.settings.statusPath.replace('{transRef}', () => encodeURIComponent(reference));
    const headers = message.request.headers.filter(
      (_, index, all) => !/^content-/i.test(all[index - (index % 2)] ?? ''),
    );
    return {
      request: { method: 'GET', path, headers, body: Buffer.alloc(0) },
      classify: (reply) => {
        const result = classifyStatus(reply, { reference, amount }, this.settings);
        if (result.kind !== 'silent' || result.refusal) this.noteToken(credential, result.kind !== 'silent');
        return result;
      },
    };
  }

  ignores(request: Pick<Outbound, 'method' | 'path'>): boolean {
    return this.sort(request) === 'other';
  }

  parse(): Parsed {
    return NOT_PARSED;
  }

  formatError({ status, headers, body }: Reply): Reply {
    const retryAfter = headerValue(headers, 'retry-after');
    return envelope(status, body.toString().trim(), retryAfter === undefined ? [] : ['Retry-After', retryAfter]);
  }

  private sort({ method, path }: Pick<Outbound, 'method' | 'path'>): 'payment' | 'safe' | 'other' {
    if (method !== 'POST') return method === 'GET' ? 'safe' : 'other';
    const route = routeOf(path);
    return this.paymentRoutes.has(route) ? 'payment' : this.safeRoutes.has(route) ? 'safe' : 'other';
  }

  private identify(request: Inbound, keyring: Keyring | undefined): PaymentMessage | Refusal {
    const payment = readPayment(request, this.settings.merchantHeader);
    if ('reply' in payment) return { handled: payment };
    const { merchant, reference, token, summary } = payment;
    if (!keyring) return { handled: unavailable(503, STORE_NOT_OPEN), summary };

    const fingerprints = keyring.markKeys(`request\0${payment.request}`, undefined);
    const credentials = keyring.markKeys(`token\0${merchant}\0${token}`, undefined);
    const identity = keyring.identify(matchOf(`qospay\0${merchant}\0${reference}`), undefined);
    const record: IncomingRecord = {
      ownKeys: identity.keys,
      keys: identity.keys,
      summary,
      fingerprint: fingerprints[0],
      credential: credentials[0],
      counter: 0,
      retransmissionTime: null,
      sender: 'application',
    };
    return { record, identity, request, payment, fingerprints, credentials };
  }

  private answer({ identity, payment }: PaymentMessage, answer: Answer): Handled {
    switch (answer.kind) {
      case 'conflict':
        return { decision: 'duplicate', reply: envelope(409, ALREADY_EXISTS) };
      case 'no_status':
        return unavailable(502, `QOSPAY gave no status. ${SEND_AGAIN}`);
      case 'not_final':
        return stillUnknown();
      case 'status':
        return { decision: 'replayed', reply: kept(answer.document) };
      case 'token_refused':
        return { decision: 'invalid', reply: answer.reply, cause: 'QOSPAY does not take the token' };
      case 'resend_refused':
        return afterAttempt('The payment', answer.sent);
      case 'replay': {
        const { key, response, isSynthesised, code } = answer.entry;
        const reply =
          response && !isSynthesised
            ? kept(identity.unseal(key, response))
            : resolved(payment.reference, code ?? '', isAmong(this.settings.succeeded, code ?? ''));
        if (!answer.isOwn) reply.headers.push('Idempotent-Replayed', 'true');
        return { decision: answer.isOwn ? 'forwarded' : 'replayed', reply };
      }
    }
  }

  private noteToken(credential: string, isAccepted: boolean): void {
    if (this.tokens.size >= MAX_TOKENS && !this.tokens.has(credential)) this.tokens.clear();
    this.tokens.set(credential, isAccepted);
  }
}

function stillUnknown(): Handled {
  return {
    decision: 'pending',
    reply: noAnswer(504, `The outcome is not known yet. ${SEND_AGAIN}`, RETRY_AFTER_SECONDS),
  };
}
