import type { Entry } from '../ledger/entry.ts';
import type { Candidate, Claim, Ledger, TurnedAway } from '../ledger/ledger.ts';
import { type Keys, StoreError } from '../ledger/store.ts';
import { type Inbound, type Reply, noAnswer } from '../ledger/wire.ts';
import type { Advice } from './advice.ts';
import { composeResponse } from './compose.ts';
import { ALREADY_RECEIVED, type Handled, type NexoContext, rejected, timestamp, xmlReply } from './context.ts';
import { type Policy, type Ruling, decide } from './decide.ts';
import { unpackResponse } from './held-response.ts';
import { judgeAdviceReply } from './judge.ts';
import { reread } from './message.ts';
import { spliceHeader } from './splice.ts';
import { credentialOf, isSameKey } from './trailer/credential.ts';

const RETRY_AFTER_SECONDS = 5;

type Step = Exclude<Ruling, { kind: 'forward' }> | Claim | TurnedAway;

export function unavailable(status: number, cause: string): Handled {
  return { decision: 'unavailable', reply: noAnswer(status, cause, RETRY_AFTER_SECONDS), cause };
}

/** Takes one advice from its arrival to its reply. */
export class AdviceExchange {
  private readonly candidate: Candidate;
  private readonly policy: Policy;
  /** Set while this transmission's duplicate mark is ours to take back. */
  private mark: Keys | undefined;
  private answeredBefore = false;

  constructor(
    private readonly context: NexoContext,
    private readonly ledger: Ledger,
    private readonly advice: Advice,
    private readonly request: Inbound,
  ) {
    const { summary } = advice;
    this.policy = context.policyFor(summary.poi);
    this.candidate = {
      label: advice.type.label,
      identity: ledger.keyring.identify(advice.match, summary.txTime ?? undefined),
      summary,
      fingerprint: advice.fingerprint,
      credential: credentialOf(advice.trailer),
    };
  }

  async run(): Promise<Handled> {
    try {
      const marking = this.placeMark();
      this.answeredBefore = !(typeof marking === 'boolean' ? marking : await marking);
      if (this.answeredBefore) this.mark = undefined;
      let step = await this.decide();
      if (step.kind === 'wait') step = await this.waitOut(step.entry);
      else if (step.kind === 'replay' || step.kind === 'suspend' || step.kind === 'withhold')
        this.ledger.retransmitted(step.entry);
      return await this.carryOut(step);
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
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
    const { counter, createdAt } = this.advice;
    const { identity, fingerprint } = this.candidate;
    if (counter === 0 || counter > this.policy.retransmissionLimit || fingerprint === null) return true;
    this.mark = identity.markKeys(fingerprint, createdAt);
    return this.ledger.store.addMark(this.mark, 'advice', this.context.retentionMs);
  }

  /** Only a copy that the proxy has answered keeps its mark (D1). */
  private withdrawMark(): void {
    if (this.mark) this.ledger.store.removeMark(this.mark, 'advice');
    this.mark = undefined;
  }

  private decide(): Promise<Step> {
    const { advice, candidate, policy, answeredBefore } = this;
    const transmission = {
      counter: advice.counter,
      fingerprint: candidate.fingerprint,
      answeredBefore,
      knowsSusp: advice.knowsSusp,
    };
    return this.ledger.decide(candidate, (folio, pen) => {
      const ruling = decide(folio.held(), transmission, policy);
      if (ruling.kind === 'over_limit') pen.overLimit();
      return ruling.kind === 'forward' ? pen.claim() : ruling;
    });
  }

  /** Waits for the try in flight, and decides afresh (A6). */
  private async waitOut(first: Entry): Promise<Step> {
    const { clock, holdMs } = this.context;
    this.ledger.retransmitted(first);
    const giveUpAt = clock.monotonicMs() + holdMs;
    let step: Step = { kind: 'wait', entry: first };
    while (step.kind === 'wait' && clock.monotonicMs() <= giveUpAt) {
      await this.ledger.landing(step.entry);
      step = await this.decide();
    }
    return step;
  }

  private carryOut(step: Step): Handled | Promise<Handled> {
    const { request, policy } = this;
    const { clock } = this.context;
    switch (step.kind) {
      case 'claimed':
        return this.forward(step);
      case 'turned_away':
        return unavailable(step.status, `the advice was not sent: ${step.cause}`);
      case 'duplicate':
        return rejected(clock, request, 'DPMG', ALREADY_RECEIVED);
      case 'over_limit':
        return rejected(
          clock,
          request,

          'IMSG',
          `more than ${policy.retransmissionLimit} retransmissions`,
        );
      case 'replay':
        return this.answered('replayed', this.replay(step.entry));
      case 'suspend':
        return this.answered('pending', this.made('SUSP'));
      case 'wait':
      case 'withhold':
        return {
          ...unavailable(503, 'the host may have this advice, and its outcome is not known yet'),
          decision: 'pending',
        };
    }
  }

  private async forward(claim: Claim): Promise<Handled> {
    this.withdrawMark();
    const { outcome, hostMs } = await this.ledger.send(claim, this.request, (reply) =>
      judgeAdviceReply(this.advice, reply),
    );
    switch (outcome.kind) {
      case 'answered':
      case 'refused':
        return { decision: 'forwarded', reply: outcome.reply, hostMs, outcome: outcome.kind };
      case 'unsent':
        return { ...unavailable(502, `the advice was not sent: ${outcome.cause}`), hostMs, outcome: outcome.kind };
      case 'unknown': {
        const { cause } = outcome;
        const reply =
          outcome.reply ??
          noAnswer(outcome.timedOut ? 504 : 502, `the outcome is unknown: ${cause}`, RETRY_AFTER_SECONDS);
        return { decision: 'forwarded', reply, hostMs, outcome: outcome.kind, cause };
      }
    }
  }

  private answered(decision: 'replayed' | 'pending', reply: Reply): Handled {
    this.mark = undefined;
    if (decision === 'replayed') reply.headers.push('Idempotent-Replayed', 'true');
    return { decision, reply };
  }

  private replay(entry: Entry): Reply {
    if (!entry.response) return this.made(entry.code ?? 'APPR');
    const { contentType, content } = unpackResponse(this.candidate.identity.unseal(entry.key, entry.response));
    if (!isSameKey(entry.credential, this.candidate.credential) && content.includes('SctyTrlr'))
      this.reportStaleTrailer();
    const body = spliceHeader(reread(content), this.advice.counterText, timestamp(this.context.clock));
    return { status: 200, headers: contentType === undefined ? [] : ['Content-Type', contentType], body };
  }

  private made(code: string): Reply {
    return xmlReply(
      this.request,
      200,
      composeResponse(reread(this.request.content), this.advice.type, code, timestamp(this.context.clock)),
    );
  }

  private reportStaleTrailer(): void {
    const { monitor } = this.context;
    monitor.count('stale_trailers');
    monitor.log.warn(
      { poi: this.advice.summary.poi, keyId: this.advice.trailer?.keyId?.slice(0, 140) },
      "the replay's MAC is for the original's KSN, and the POI may refuse it; add this key to macKeys",
    );
  }
}
