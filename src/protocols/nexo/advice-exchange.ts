import type { Candidate, Claim, TurnedAway } from '../../ledger/incoming-record.ts';
import { type Entry, isDelivered } from '../../ledger/entry.ts';
import type { MatchTransaction } from '../../ledger/match-transaction.ts';
import { type Handled, RETRY_AFTER_SECONDS, unavailable } from '../protocol.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import type { Outcome } from '../outcome.ts';
import { relay } from '../../transport/relay.ts';
import { type Keys, StoreError } from '../../store/store.ts';
import { holdIfForgotten } from '../../ledger/transitions.ts';
import { type HostReply, type Inbound, type Reply, noAnswer } from '../../transport/wire.ts';
import { type Advice, candidateOf } from './advice.ts';
import type { NexoContext } from './context.ts';
import { type Policy, type Ruling, decide, overtakenBy } from './decide.ts';
import { classifyResponse } from './classify.ts';
import { ALREADY_RECEIVED, made, rejected, replayed } from './replies.ts';
import { MacVerifier } from './mac/verifier.ts';
import { SignerError } from './mac/signer.ts';
import type { Unrecorded } from '../../pipeline/unrecorded.ts';

const DECISION_FOR = {
  duplicate: 'duplicate',
  over_limit: 'over_limit',
  replay: 'replayed',
  suspend: 'pending',
  wait: 'pending',
  withhold: 'pending',
} as const;

type Step = Exclude<Ruling, { kind: 'forward' }> | Claim | TurnedAway;
type Matched = Extract<Ruling, { entry: Entry }>;

/** Takes one advice from its arrival to its reply. */
export class AdviceExchange {
  private readonly candidate: Candidate;
  private readonly policy: Policy;
  private readonly guard: MacVerifier;
  /** Set while this transmission's duplicate mark is ours to take back. */
  private mark: Keys | undefined;
  private answeredBefore = false;
  private isLateOriginal = false;
  private hostReply: HostReply | undefined;
  private approvesReversal = false;
  private giveUpAt: number | undefined;

  constructor(
    private readonly context: NexoContext,
    private readonly ledger: Ledger,
    private readonly unrecorded: Unrecorded,
    private readonly advice: Advice,
    private readonly request: Inbound,
  ) {
    this.candidate = candidateOf(advice, ledger.keyring);
    this.policy = context.policyFor(advice.summary.poi);
    this.guard = new MacVerifier(context.macKeys, context.monitor, advice.trailer);
  }

  async run(): Promise<Handled> {
    try {
      const verifying = this.guard.verifyIfLocal();
      if (verifying) await verifying;
      const marking = this.placeMark();
      this.answeredBefore = !(typeof marking === 'boolean' ? marking : await marking);
      if (this.answeredBefore) this.mark = undefined;
      if (this.context.observes) return await this.observe();
      for (;;) {
        const handled = await this.carryOut(await this.decide());
        if (handled) return handled;
      }
    } catch (error) {
      if (error instanceof SignerError) return unavailable(503, error.message);
      if (!(error instanceof StoreError)) throw error;
      if (this.context.observes)
        return { ...(await relay(this.context, this.request)), decision: 'unavailable', cause: error.message };
      const { summary, retransmissionTime, ownKeys: keys } = this.candidate;
      await this.unrecorded.keep(this.advice.match, { state: 'unsent', summary, retransmissionTime, keys });
      return {
        ...unavailable(503, 'the advice cannot be recorded, and was not sent to the host'),
        cause: error.message,
      };
    } finally {
      this.withdrawMark();
    }
  }

  /** Marks first, so that of two copies that arrive together one is the duplicate. An original's mark is its entry. */
  private placeMark(): boolean | Promise<boolean> {
    const { counter, createdAt, fingerprint } = this.advice;
    if (counter === 0 || counter > this.policy.retransmissionLimit || fingerprint === null) return true;
    // A copy with a bad MAC must not stand in the real one's way, even for a moment.
    this.mark = this.candidate.identity.markKeys(this.guard.hasFailed ? `${fingerprint}!` : fingerprint, createdAt);
    return this.ledger.store.addMark(this.mark, 'advice', this.ledger.retentionMs);
  }

  /** Only a copy that the proxy has answered keeps its mark (D1). */
  private withdrawMark(): void {
    if (this.mark) this.ledger.store.removeMark(this.mark, 'advice');
    this.mark = undefined;
  }

  private decide(): Promise<Step> {
    return this.ledger.decide(this.candidate, (match, pen) => {
      holdIfForgotten(match, this.candidate, this.ledger.retentionMs);
      const ruling = this.rule(match);
      if (ruling.kind === 'over_limit') pen.overLimit();
      return ruling.kind === 'forward' ? pen.claim() : ruling;
    });
  }

  private rule(match: MatchTransaction): Ruling {
    const { counter, fingerprint, knowsSusp } = this.advice;
    // A mark with no entry at all is that of a copy which a crash cut short, and DPMG would then lose the advice.
    const answeredBefore = this.answeredBefore && match.entries.length > 0;
    const held = match.held();
    const overtaker =
      counter === 0 && this.policy.repeatedOriginal === 'auto' ? overtakenBy(held, this.advice.createdAt) : undefined;
    // A copy with a bad MAC must not use up the real one's place.
    if (overtaker && !this.guard.hasFailed) match.change(overtaker, { lateOriginal: fingerprint ?? '' });
    const isLateOriginal = (this.isLateOriginal ||= overtaker !== undefined);
    const ruling = decide(held, { counter, fingerprint, answeredBefore, isLateOriginal, knowsSusp }, this.policy);
    if (!('entry' in ruling) || this.context.observes) this.candidate.credential = this.guard.credential;
    return ruling;
  }

  /** Forwards whatever the ruling, and records the try unless a response is held already (R1). */
  private async observe(): Promise<Handled> {
    const { ruling, step } = await this.ledger.decide(this.candidate, (match, pen) => {
      const wouldBe = this.rule(match);
      const records = wouldBe.kind === 'forward' || !match.held().some(isDelivered);
      return { ruling: wouldBe, step: records ? pen.claim(true) : undefined };
    });
    if ('entry' in ruling) {
      this.ledger.retransmitted(ruling.entry);
      this.mark = undefined;
    }
    const handled = step?.kind === 'claimed' ? await this.forward(step) : await relay(this.context, this.request);
    const reply = this.hostReply ?? handled.reply;
    return ruling.kind === 'forward'
      ? { decision: 'forwarded', ...handled, reply }
      : { decision: DECISION_FOR[ruling.kind], reply, hostMs: handled.hostMs };
  }

  /** Undefined means: decide afresh. */
  private carryOut(step: Step): Handled | Promise<Handled | undefined> {
    const { clock } = this.context;
    switch (step.kind) {
      case 'claimed':
        return this.forward(step);
      case 'turned_away':
        return unavailable(step.status, `the advice was not sent: ${step.cause}`);
      case 'duplicate':
        return rejected(clock, this.request, 'DPMG', ALREADY_RECEIVED);
      case 'over_limit':
        return rejected(clock, this.request, 'IMSG', `more than ${this.policy.retransmissionLimit} retransmissions`);
      default:
        return this.answer(step);
    }
  }

  private async forward(claim: Claim): Promise<Handled> {
    this.withdrawMark();
    const sending = this.ledger.send(claim, this.request, (reply) => this.judge(reply));
    this.guard.forwarded((credential) => this.ledger.revise(claim, credential));
    const { outcome, hostMs } = await sending;
    switch (outcome.kind) {
      case 'answered':
      case 'refused': {
        const reply = this.approvesReversal ? await this.approval() : outcome.reply;
        return { decision: 'forwarded', reply, hostMs, outcome: outcome.kind };
      }
      case 'unsent':
        return { ...unavailable(502, `the advice was not sent: ${outcome.cause}`), hostMs, outcome: outcome.kind };
      case 'unknown': {
        const { cause } = outcome;
        this.context.status?.watch(claim.entry.id, claim.entry.key, this.advice.summary);
        const reply =
          outcome.reply ??
          noAnswer(outcome.timedOut ? 504 : 502, `the outcome is unknown: ${cause}`, RETRY_AFTER_SECONDS);
        return { decision: 'forwarded', reply, hostMs, outcome: outcome.kind, cause };
      }
    }
  }

  private judge(reply: HostReply): Outcome {
    const { nothingToReverse, observes, monitor } = this.context;
    this.hostReply = reply;
    const outcome = classifyResponse(this.advice, reply, (response) => this.guard.compareWithHost(response));
    if (outcome.kind !== 'answered') return outcome;
    if (outcome.code === nothingToReverse && this.advice.isReversal && !observes) {
      monitor.count('approved_reversals');
      this.approvesReversal = true;
      return { ...outcome, code: 'APPR', keep: null };
    }
    if (outcome.code === 'TECH') {
      monitor.count('tech_responses');
      monitor.log.warn({ ...this.advice.summary }, 'the host answered TECH, so this advice is undelivered');
    }
    return outcome;
  }

  /** For a reversal that the host declined because it had nothing to reverse (D5). */
  private async approval(): Promise<Reply> {
    const reply = this.made('APPR');
    if (await this.guard.isVerified()) reply.body = await this.guard.sign(reply.body);
    return reply;
  }

  /** Answers a retransmission of a held advice, without the host. */
  private async answer({ kind, entry }: Matched): Promise<Handled | undefined> {
    const { clock, holdMs } = this.context;
    const clearing = this.guard.clear(entry);
    const clearance = clearing instanceof Promise ? await clearing : clearing;
    if (typeof clearance === 'object') return rejected(clock, this.request, 'SECU', clearance.refused);

    if (this.giveUpAt === undefined) this.ledger.retransmitted(entry);
    this.giveUpAt ??= clock.monotonicMs() + holdMs;
    if (kind === 'wait' && clock.monotonicMs() <= this.giveUpAt)
      return this.ledger.landing(entry).then(() => undefined);
    if (kind === 'wait' || kind === 'withhold') {
      return {
        ...unavailable(503, 'the host may have this advice, and its outcome is not known yet'),
        decision: 'pending',
      };
    }

    const reply = kind === 'replay' ? this.replay(entry) : this.made('SUSP');
    if (clearance === 'signed') reply.body = await this.guard.sign(reply.body);
    else this.guard.replayingAsHeld(entry, reply.body);
    this.mark = undefined;
    if (kind === 'replay') reply.headers.push('Idempotent-Replayed', 'true');
    return { decision: DECISION_FOR[kind], reply };
  }

  private replay({ key, code, made, response }: Entry): Reply {
    if (made || !response) return this.made(code ?? 'APPR');
    return replayed(this.context.clock, this.advice, this.candidate.identity.unseal(key, response));
  }

  private made(code: string): Reply {
    return made(this.context.clock, this.request, this.advice, code);
  }
}
