import type { Candidate, Claim, TurnedAway } from '../../ledger/incoming-record.ts';
import type { Entry } from '../../ledger/entry.ts';
import type { MatchTransaction } from '../../ledger/match-transaction.ts';
import { type Handled, RETRY_AFTER_SECONDS, unavailable } from '../protocol.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import { type Outcome, isFinal } from '../outcome.ts';
import { relay } from '../../transport/relay.ts';
import { type Keys, StoreError, matchOf } from '../../store/store.ts';
import { type HostReply, type Inbound, noAnswer } from '../../transport/wire.ts';
import type { Callers } from './tokens.ts';
import { type Ruling, decide } from './decide.ts';
import { isAmong, classifyPaymentReply } from './classify.ts';
import type { Payment } from './payment.ts';
import { ALREADY_EXISTS, envelope, kept, resolved } from './replies.ts';
import type { QospayContext } from './settings.ts';
import { StatusCall } from './status-call.ts';

/** An operator or another replica may settle a payment without this process hearing of it. */
const LOOK_AGAIN_MS = 1000;
const STILL_UNKNOWN = 'The outcome is not known yet. Send the same request again, with the same transRef';

type Step = Exclude<Ruling, { kind: 'send' | 'resend' }> | Claim | TurnedAway | { kind: 'refused'; handled: Handled };

/** Takes one financial POST to a final answer, or to the end of its caller's wait (Q5). */
export class PaymentExchange {
  private readonly candidate: Candidate;
  private readonly fingerprints: Keys;
  private readonly credentials: Keys;
  private isWaiting = true;
  private waitingSince: number | undefined;
  private hasSent = false;
  private hasCounted = false;
  private pollingFor: number | undefined;
  private wake: (() => void) | undefined;
  private hostReply: HostReply | undefined;
  /** QOSPAY's refusal of a resend, which may hide a first send that was paid (Q3). */
  private refusal: Handled | undefined;

  constructor(
    private readonly context: QospayContext,
    private readonly ledger: Ledger,
    private readonly callers: Callers,
    private readonly payment: Payment,
    private readonly request: Inbound,
  ) {
    const { keyring } = ledger;
    const { merchant, reference, token, summary } = payment;
    this.fingerprints = keyring.markKeys(`request\0${payment.request}`, undefined);
    this.credentials = keyring.markKeys(`token\0${merchant}\0${token}`, undefined);
    const identity = keyring.identify(matchOf(`qospay\0${merchant}\0${reference}`), undefined);
    this.candidate = {
      label: 'payment',
      identity,
      ownKeys: identity.keys,
      keys: identity.keys,
      retransmissionTime: null,
      summary,
      fingerprint: this.fingerprints[0],
      credential: this.credentials[0],
      attended: true,
    };
  }

  run(): Promise<Handled> {
    const { clock, settings, observes } = this.context;
    if (observes) return this.observe();
    const startedAt = clock.monotonicMs();
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.isWaiting = false;
        this.wake?.();
      };
      // A send under way goes on after the caller has its 504.
      const deadline = clock.after(settings.wait, () => {
        leave();
        resolve({ ...this.stillUnknown(), hostMs: settings.wait });
      });
      this.request.onHangUp(leave);
      this.pursue()
        .then((handled) => resolve({ hostMs: clock.monotonicMs() - startedAt, ...handled }), reject)
        .finally(() => deadline.cancel());
    });
  }

  /** The caller must be told nothing that would make it think that a payment in doubt was never sent. */
  private async pursue(): Promise<Handled> {
    try {
      do {
        const handled = await this.carryOut(await this.decide());
        if (handled) return handled;
      } while (this.isWaiting);
      return this.stillUnknown();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      const failed = this.hasSent
        ? this.stillUnknown()
        : unavailable(503, 'The store is failing. Send the same request again, with the same transRef');
      return { ...failed, cause: error.message };
    }
  }

  private decide(): Promise<Step> {
    return this.ledger.decide(this.candidate, (match, pen) => {
      const ruling = this.rule(match);
      if (ruling.kind === 'send') return pen.claim();
      if (ruling.kind !== 'resend') return ruling;
      if (this.refusal) return { kind: 'refused', handled: this.refusal };
      // No money moves that the merchant may have given up on.
      return this.isWaiting ? pen.reclaim(ruling.entry) : { kind: 'poll', entry: ruling.entry };
    });
  }

  private rule({ entries, nowMs }: MatchTransaction): Ruling {
    const { fingerprints, credentials, callers } = this;
    const isTrusted = ({ credential, state }: Entry): boolean => {
      const isAccepted = callers.isAccepted(credentials[0]);
      // A 401 would tell a caller whose own POST left that nothing was paid (Q5).
      if (this.hasSent || isAccepted) return true;
      return credentials.includes(credential ?? '') && (state !== 'unknown' || isAccepted !== false);
    };
    return decide(entries, nowMs, { fingerprints, isTrusted, waitingSince: (this.waitingSince ??= nowMs) });
  }

  /** Undefined means: decide afresh. */
  private async carryOut(step: Step): Promise<Handled | undefined> {
    if (step.kind !== 'claimed' && 'entry' in step && !this.hasSent && !this.hasCounted) {
      this.hasCounted = true;
      this.ledger.store.tally(step.entry, ['retransmissions']);
    }
    switch (step.kind) {
      case 'claimed':
        return this.send(step);
      case 'turned_away':
        return unavailable(step.status, `The payment was not sent: ${step.cause}`);
      case 'conflict':
        return { decision: 'duplicate', reply: envelope(409, ALREADY_EXISTS) };
      case 'refused':
        return step.handled;
      case 'check_token':
      case 'ask_status':
        return this.askStatus(step.kind);
      case 'replay':
        return this.replay(step.entry);
      case 'join':
        return this.sleep(step.entry, this.ledger.landing(step.entry));
      case 'poll':
        this.poll(step.entry);
        return this.sleep(step.entry);
    }
  }

  private async send(claim: Claim): Promise<Handled | undefined> {
    this.hasSent = true;
    const { outcome, hostMs } = await this.ledger.send(claim, this.request, (reply) =>
      this.judge(reply, claim.isResend),
    );
    if (outcome.kind === 'unknown' || (claim.isResend && outcome.kind !== 'answered')) {
      this.pollingFor = undefined;
      this.poll(claim.entry);
    }
    if (isFinal(outcome)) {
      const handled = { decision: 'forwarded', reply: outcome.reply, hostMs, outcome: outcome.kind } as const;
      if (outcome.kind === 'answered' || !claim.isResend) return handled;
      this.refusal = handled;
      return undefined;
    }
    if (outcome.kind === 'unknown' || claim.isResend) return undefined;
    return { ...unavailable(502, `The payment was not sent: ${outcome.cause}`), hostMs, outcome: outcome.kind };
  }

  private judge(reply: HostReply, isResend: boolean): Outcome {
    this.hostReply = reply;
    const outcome = classifyPaymentReply(reply, isResend);
    if (outcome.kind === 'answered') this.callers.noteToken(this.credentials[0], true);
    return outcome;
  }

  /** Knowing a reference must not be enough to read its response (Q2), and an old response is no longer held (Q3). */
  private async askStatus(purpose: 'check_token' | 'ask_status'): Promise<Handled | undefined> {
    const { relayed, status } = await new StatusCall(this.context, this.payment, this.request.headers).ask();
    if (status.kind === 'silent') {
      return unavailable(502, 'QOSPAY gave no status. Send the same request again, with the same transRef');
    }
    this.callers.noteToken(this.credentials[0], status.kind !== 'token_refused');
    if (status.kind === 'token_refused')
      return { decision: 'invalid', reply: relayed.reply, cause: 'QOSPAY does not take the token' };
    if (purpose === 'check_token') return undefined;
    if (status.kind === 'conflict') return { decision: 'duplicate', reply: envelope(409, ALREADY_EXISTS) };
    return status.kind === 'final' ? { decision: 'replayed', reply: kept(status.keep) } : this.stillUnknown();
  }

  private replay({ key, response, made, code }: Entry): Handled {
    const { payment, context, candidate, hasSent } = this;
    const reply =
      response && !made
        ? kept(candidate.identity.unseal(key, response))
        : resolved(payment.reference, code ?? '', isAmong(context.settings.succeeded, code ?? ''));
    if (!hasSent) reply.headers.push('Idempotent-Replayed', 'true');
    return { decision: hasSent ? 'forwarded' : 'replayed', reply };
  }

  private poll(entry: Entry): void {
    if (this.pollingFor === entry.attempt) return;
    this.pollingFor = entry.attempt;
    new StatusCall(this.context, this.payment, this.request.headers).poll(
      this.ledger,
      this.candidate,
      entry,
      this.callers,
    );
  }

  private sleep({ id }: Entry, until?: Promise<void>): Promise<undefined> | undefined {
    if (!this.isWaiting) return undefined;
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        stopListening();
        resolve(undefined);
      };
      const timer = this.context.clock.after(LOOK_AGAIN_MS, wake);
      const stopListening = this.callers.await(id, wake);
      this.wake = wake;
      void until?.then(wake);
    });
  }

  private stillUnknown(): Handled {
    return { decision: 'pending', reply: noAnswer(504, STILL_UNKNOWN, RETRY_AFTER_SECONDS) };
  }

  /** Forwards whatever the ruling, and records a first send (R1). */
  private async observe(): Promise<Handled> {
    const deciding = this.ledger.decide(this.candidate, (match, pen) => {
      const ruling = this.rule(match);
      return ruling.kind === 'send' ? pen.claim(true) : ruling;
    });
    const step = await deciding.catch((error: unknown) =>
      error instanceof StoreError ? undefined : Promise.reject(error),
    );
    if (step?.kind !== 'claimed') {
      const decision = !step
        ? 'unavailable'
        : step.kind === 'conflict'
          ? 'duplicate'
          : step.kind === 'replay' || step.kind === 'ask_status'
            ? 'replayed'
            : 'pending';
      return { ...(await relay(this.context, this.request)), decision };
    }
    const handled = (await this.send(step)) ?? this.stillUnknown();
    return { ...handled, decision: 'forwarded', reply: this.hostReply ?? handled.reply };
  }
}
