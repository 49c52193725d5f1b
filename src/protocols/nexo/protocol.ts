import type { Entry, Summary } from '../../ledger/entry.ts';
import type { Keyring } from '../../ledger/identity.ts';
import { TERMINAL } from '../../ledger/incoming-record.ts';
import type { Outcome } from '../../ledger/outcome.ts';
import { summaryKeys } from '../../ledger/summary.ts';
import type { Monitor } from '../../monitoring/monitor.ts';
import type { Clock } from '../../runtime/clock.ts';
import { type Exchange, type HostReply, type Inbound, MAX_MESSAGE_BYTES, type Reply } from '../../transport/wire.ts';
import { type Handled, STORE_NOT_OPEN, afterAttempt, invalid, unavailable } from '../handled.ts';
import type {
  Action,
  Ending,
  History,
  MatchView,
  Protocol,
  Reading,
  RecordedMessage,
  Refusal,
  StatusCall,
  UnrecordedRequest,
} from '../protocol.ts';
import { type Advice, readAdvice, retransmissionTimeOf } from './advice.ts';
import { classifyRequestReply, classifyResponse } from './classify.ts';
import { type Answer, type PoiSettings, decideAdvice } from './decide.ts';
import { exchangeOf } from './exchange.ts';
import type { MacKeys } from './mac/mac-keys.ts';
import { SignerError } from './mac/signer.ts';
import { MacVerifier } from './mac/verifier.ts';
import { type AdviceType, Message, adviceTypeOf, asciiFromUtf16, findMessage } from './message.ts';
import { ALREADY_RECEIVED, made, rejected, replayed } from './replies.ts';
import { copyOf, isCheckedRequest } from './request.ts';
import { type StatusTemplate, statusCallFor } from './status-url.ts';
import { headerSummary, salvagedCounter, salvagedSummary } from './summary.ts';

const TOO_LARGE = `an advice may be at most ${MAX_MESSAGE_BYTES} bytes, once inflated; this one was not sent`;
const TOO_WIDE = 'the advice is in UTF-16 or UTF-32, and was not sent; ISO 20022 messages must be UTF-8';

export interface NexoSettings {
  holdMs: number;
  macKeys: MacKeys;
  nothingToReverse: string | undefined;
  statusUrl: StatusTemplate | undefined;
  forPoi: (poi: string | null) => PoiSettings;
}

interface AdviceMessage extends RecordedMessage {
  request: Inbound;
  advice: Advice;
  mac: MacVerifier;
  poi: PoiSettings;
}

/** Advices are recorded, requests are checked for copies, and all else passes untouched. */
export class NexoProtocol implements Protocol<AdviceMessage, Answer> {
  readonly role = 'gateway';

  constructor(
    /** A reload replaces them. */
    public settings: NexoSettings,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {}

  get waitMs(): number {
    return this.settings.holdMs;
  }

  read(request: Inbound, keyring: Keyring | undefined): Reading<AdviceMessage> | undefined {
    const wide = asciiFromUtf16(request.content);
    const message = findMessage(wide ?? request.content);
    // So much padding that an advice could be hiding behind it.
    if (message === 'undecided' && request.truncated === 'oversize')
      return { kind: 'recorded', label: 'other', load: async () => ({ handled: invalid(413, TOO_LARGE) }) };
    if (!(message instanceof Message)) return undefined;

    const type = adviceTypeOf(message);
    if (!type) return wide || request.truncated ? undefined : this.readRequest(message, request, keyring);
    const load = async (): Promise<AdviceMessage | Refusal> => {
      const advice = wide ? invalid(415, TOO_WIDE) : this.adviceIn(message, type, request);
      return 'reply' in advice ? unreadable(message, advice) : this.identify(advice, request, keyring);
    };
    return { kind: 'recorded', label: type.label, load };
  }

  decide({ advice, mac, poi }: AdviceMessage, match: MatchView, history: History): Action<Answer> {
    const { counter, createdAt, fingerprint, knowsSusp } = advice;
    return decideAdvice({ counter, createdAt, fingerprint, knowsSusp, hasBadMac: mac.hasFailed }, match, history, poi);
  }

  classify({ advice, mac }: AdviceMessage, reply: HostReply): Outcome {
    const { outcome, response } = classifyResponse(advice, reply);
    if (outcome.kind !== 'answered' || !response) return outcome;
    mac.compareWithHost(response);
    if (advice.isReversal && outcome.code === this.settings.nothingToReverse) {
      this.monitor.count('approved_reversals');
      return { kind: 'answered', code: 'APPR', keep: null, isOverruled: true };
    }
    if (outcome.code === 'TECH') {
      this.monitor.count('tech_responses');
      this.monitor.log.warn({ ...advice.summary }, 'the host answered TECH, so this advice is undelivered');
    }
    return outcome;
  }

  async reply(message: AdviceMessage, ending: Ending<Answer>): Promise<Handled> {
    const { request, advice, mac } = message;
    try {
      if (ending.kind === 'store_failed')
        return unavailable(503, 'the advice cannot be recorded, and was not sent to the host');
      if (ending.kind === 'still_open') return await this.answerRetransmission(message, 'withhold', ending.entry);
      if (ending.kind === 'answer') return await this.answer(message, ending.answer);
      const handled = afterAttempt('the advice', ending.sent);
      if (!('isOverruled' in ending.sent.outcome)) return handled;
      const approval = made(this.clock, request, advice, 'APPR');
      if (await mac.isVerified()) approval.body = await mac.sign(approval.body);
      return { ...handled, reply: approval };
    } catch (error) {
      if (error instanceof SignerError) return unavailable(503, error.message);
      throw error;
    }
  }

  statusCall(summary: Summary): StatusCall | undefined {
    const { statusUrl, holdMs } = this.settings;
    return statusUrl && statusCallFor(statusUrl, summary, holdMs);
  }

  ignores(_request: unknown, start: Buffer): boolean {
    // Too short to show a whole byte order mark, or the width of a character.
    if (start.length < 4) return false;
    // A character that is cut in two would make all of it read as ISO-8859-1.
    const uncut = start.subarray(0, start.findLastIndex((byte) => byte < 0x80) + 1);
    const message = findMessage(asciiFromUtf16(start) ?? uncut, true);
    return message instanceof Message ? !adviceTypeOf(message) && !isCheckedRequest(message) : message === 'foreign';
  }

  exchangeOf(content: Buffer): Exchange | undefined {
    const message = findMessage(asciiFromUtf16(content) ?? content);
    return message instanceof Message ? exchangeOf(message) : undefined;
  }

  formatError(noAnswer: Reply): Reply {
    return noAnswer;
  }

  private readRequest(message: Message, request: Inbound, keyring: Keyring | undefined): UnrecordedRequest | undefined {
    const copy = isCheckedRequest(message) ? copyOf(message) : undefined;
    if (copy === undefined) return undefined;
    request.exchange = exchangeOf(message);
    return {
      kind: 'request',
      label: message.name === 'AccptrAuthstnReq' ? 'authorisation' : 'request',
      fields: headerSummary(message),
      copies: { mark: keyring?.markKeys(copy, message.header.createdAt), refuse: this.refuseCopy.bind(this, request) },
      retries: 0,
      classify: classifyRequestReply,
    };
  }

  private adviceIn(message: Message, type: AdviceType, request: Inbound): Advice | Handled {
    if (request.truncated === 'oversize') return invalid(413, TOO_LARGE);
    const advice = request.truncated ? 'the compressed body is damaged' : readAdvice(message, type);
    if (typeof advice === 'string') return rejected(this.clock, request, 'PARS', advice);
    request.exchange = exchangeOf(message);
    return advice;
  }

  /** Derives the advice's keys, and checks its MAC if that takes no call to a signer. */
  private async identify(
    advice: Advice,
    request: Inbound,
    keyring: Keyring | undefined,
  ): Promise<AdviceMessage | Refusal> {
    const { match, summary, counter, fingerprint, createdAt } = advice;
    const retransmissionTime = retransmissionTimeOf(advice);
    if (!keyring)
      return {
        handled: unavailable(503, STORE_NOT_OPEN),
        summary,
        note: { id: match, state: 'unsent', retransmissionTime },
      };

    const poi = this.settings.forPoi(summary.poi);
    const mac = new MacVerifier(this.settings.macKeys, this.monitor, advice.trailer);
    if (mac.isLocal) await mac.isVerified();
    const identity = keyring.identify(match, summary.txTime ?? undefined);
    const ownKeys = identity.keys;
    const keys = [...ownKeys, ...(summaryKeys(summary, keyring) ?? [])] as const;
    // An original's mark is its entry. A copy with a bad MAC must not stand in the real one's way, even for a moment.
    const needsMark = counter > 0 && counter <= poi.retransmissionLimit && fingerprint !== null;
    return {
      record: { ownKeys, keys, summary, fingerprint, credential: mac.credential, retransmissionTime, policy: TERMINAL },
      identity,
      mark: needsMark ? identity.markKeys(mac.hasFailed ? `${fingerprint}!` : fingerprint, createdAt) : undefined,
      checkedCredential: mac.hasKey ? () => mac.checkForwarded() : undefined,
      request,
      advice,
      mac,
      poi,
    };
  }

  private async answer(message: AdviceMessage, answer: Answer): Promise<Handled> {
    const { request, poi } = message;
    if (answer.kind === 'duplicate') return this.refuseCopy(request);
    if (answer.kind === 'over_limit')
      return rejected(this.clock, request, 'IMSG', `more than ${poi.retransmissionLimit} retransmissions`);
    return this.answerRetransmission(message, answer.kind, answer.entry);
  }

  private async answerRetransmission(
    { request, advice, identity, mac }: AdviceMessage,
    kind: 'replay' | 'suspend' | 'withhold',
    entry: Entry | undefined,
  ): Promise<Handled> {
    const { clock } = this;
    const signing = entry && (await mac.decide(entry));
    if (typeof signing === 'object') return rejected(clock, request, 'SECU', signing.refused);
    if (kind === 'withhold' || !entry)
      return {
        ...unavailable(503, 'the host may have this advice, and its outcome is not known yet'),
        decision: 'pending',
      };

    const reply =
      kind === 'replay' && entry.response && !entry.made
        ? replayed(clock, advice, identity.unseal(entry.key, entry.response))
        : made(clock, request, advice, kind === 'replay' ? (entry.code ?? 'APPR') : 'SUSP');
    if (signing === 'signed') reply.body = await mac.sign(reply.body);
    else mac.replayingAsHeld(entry, reply.body);
    if (kind === 'replay') reply.headers.push('Idempotent-Replayed', 'true');
    return { decision: kind === 'replay' ? 'replayed' : 'pending', reply };
  }

  private refuseCopy(request: Inbound): Handled {
    return rejected(this.clock, request, 'DPMG', ALREADY_RECEIVED);
  }
}

function unreadable(message: Message, handled: Handled): Refusal {
  const summary = salvagedSummary(message);
  const retransmissionTime = Number(salvagedCounter(message) ?? 0) === 0 ? null : '';
  return { handled, summary, note: { id: JSON.stringify(summary), state: 'unreadable', retransmissionTime } };
}
