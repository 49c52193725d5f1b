import { type Entry, type MatchView, TECH } from '../../ledger/entry.ts';
import type { Keyring } from '../../ledger/identity.ts';
import type { Outcome } from '../../ledger/outcome.ts';
import { type Summary, summaryKeys } from '../../ledger/summary.ts';
import type { Monitor } from '../../monitoring/monitor.ts';
import type { Clock } from '../../runtime/clock.ts';
import type { Inbound, NameSearch } from '../../transport/handler.ts';
import {
  type HostReply,
  MAX_MESSAGE_BYTES,
  type MessageBytes,
  type Parsed,
  SMALL_MESSAGE_BYTES,
  headerValue,
  plain,
} from '../../transport/wire.ts';
import { type Handled, STORE_NOT_OPEN, afterAttempt, invalid, unavailable } from '../handled.ts';
import type {
  Action,
  BatchProtocol,
  Ending,
  History,
  Protocol,
  Reading,
  RecordedMessage,
  Refusal,
  StatusCall,
  UnrecordedRequest,
} from '../protocol.ts';
import { type Advice, retransmissionTimeOf } from './advice.ts';
import { readBatch } from './batch/read.ts';
import { type Answer, type PoiSettings, type PoiTable, decideAdvice } from './decide.ts';
import { parseLargeReply, parseLargeRequest } from './large/parse.ts';
import { ThreadError, run } from './large/thread.ts';
import { SignerError } from './mac/algorithms.ts';
import { type MacKeys, MacVerifier } from './mac/verifier.ts';
import { ElementNameSearch } from './name-search.ts';
import { classifyRequestReply, classifyResponse, contentTypeOf, parseReply, readingOf } from './read-reply.ts';
import {
  type ParsedRequest,
  type RequestReading,
  type UnreadableAdvice,
  provesNoRuleApplies,
  readRequest,
} from './read-request.ts';
import { type Asked, Replies, replyOf } from './replies.ts';
import { type StatusTemplate, statusCallFor } from './status-url.ts';

const NO_ROOM = 'too many large messages at once; this one was not sent';
const NO_WRAPPER = 'the host has this advice, but the proxy does not know how the host would wrap its response';
const TOO_LARGE = `an advice may be at most ${MAX_MESSAGE_BYTES} bytes, once inflated; this one was not sent`;
const TOO_WIDE = 'the advice is in UTF-16 or UTF-32, and was not sent; ISO 20022 messages must be UTF-8';

export interface NexoSettings {
  holdMs: number;
  macKeys: MacKeys;
  nothingToReverse: string | undefined;
  statusUrl: StatusTemplate | undefined;
  pois: PoiTable;
}

interface AdviceMessage extends RecordedMessage, Asked {
  mac: MacVerifier;
  poi: PoiSettings;
}

/** Advices are recorded, requests are checked for copies, and all else passes untouched. */
export class NexoProtocol implements Protocol<AdviceMessage, Answer> {
  readonly role = 'gateway';
  readonly ignores = provesNoRuleApplies;
  readonly batches: BatchProtocol = {
    read: readBatch,
    isRefusal: (status, { headers, start }) =>
      classifyRequestReply({
        status,
        headers,
        ...plain(start),
        parsed: parseReply(start, headerValue(headers, 'content-type')),
      }) === 'refused',
    repeatsAdvices: (poi) => this.settingsFor(poi).batchRepeatsAdvices,
  };
  private readonly replies: Replies;

  constructor(
    /** A reload replaces them. */
    public settings: NexoSettings,
    clock: Clock,
    private readonly monitor: Monitor,
  ) {
    this.replies = new Replies(clock);
  }

  get waitMs(): number {
    return this.settings.holdMs;
  }

  parse(message: MessageBytes, side: 'request' | 'reply'): Parsed {
    const { content, truncated, headers } = message;
    const type = headerValue(headers, 'content-type');
    const isSmall = content.length <= SMALL_MESSAGE_BYTES;
    if (side === 'reply') return isSmall ? parseReply(content, type) : parseLargeReply(content, type, this.monitor);
    return isSmall ? readRequest(content, truncated, type) : parseLargeRequest(message, type, this.monitor);
  }

  read(request: Inbound, keyring: Keyring | undefined): Reading<AdviceMessage> | undefined {
    const parsed = request.parsed as ParsedRequest;
    const { reading } = parsed;
    if (reading.kind === 'other') return undefined;
    if (reading.kind === 'request') return this.checkedRequest(reading, request, keyring);
    if (reading.kind === 'undecided') {
      const handled = this.refusalFor(request.truncated === 'oversize' ? 'oversize' : 'no_room', request);
      return { kind: 'recorded', label: 'other', load: async () => ({ handled }) };
    }
    request.inFlight.markAsAdvice();
    const load = async (mustWait?: boolean): Promise<AdviceMessage | Refusal> => {
      const advice = parsed.readAdvice();
      if ('problem' in advice) return this.unreadable(advice, request);
      const hasKey = mustWait && this.settings.macKeys.find(advice.trailer) !== undefined;
      return this.identify(mustWait && !hasKey ? parsed.dropText() : advice, request, keyring);
    };
    return { kind: 'recorded', label: reading.type.label, load };
  }

  decide({ advice, mac, poi }: AdviceMessage, match: MatchView, history: History): Action<Answer> {
    const { counter, createdAt, fingerprint, namespace } = advice;
    return decideAdvice({ counter, createdAt, fingerprint, namespace, hasBadMac: mac.hasFailed }, match, history, poi);
  }

  classify({ request, advice, mac, form }: AdviceMessage, reply: HostReply): Outcome {
    const response = readingOf(reply, mac.key !== undefined);
    const outcome = classifyResponse(advice, reply, response);
    if (outcome.kind !== 'answered' || response.kind !== 'message') return outcome;
    mac.compareWithHost(response.trailer);
    if (response.action) this.replies.learnAction(request, response.action);
    const { layers, isPlain } = response;
    const wrapper = layers && (form !== undefined || !isPlain) ? { contentType: contentTypeOf(reply), layers } : null;
    if (wrapper && form !== undefined) this.replies.learnWrapper(form, wrapper);

    if (advice.isReversal && outcome.code === this.settings.nothingToReverse) {
      this.monitor.count('approved_reversals');
      const keep = wrapper && this.replies.synthesiseIn(wrapper, request, advice, 'APPR');
      return { kind: 'answered', code: 'APPR', keep, isOverruled: true };
    }
    if (outcome.code === TECH) {
      this.monitor.count('tech_responses');
      this.monitor.log.warn({ ...advice.summary }, 'the host answered TECH, so this advice is undelivered');
    }
    // A response that may not be kept still leaves its wrapper, which could not be known later (S3).
    if (outcome.keep || !wrapper) return outcome;
    return { ...outcome, keep: this.replies.synthesiseIn(wrapper, request, advice, outcome.code ?? 'APPR') };
  }

  classifyCopy({ advice }: AdviceMessage, reply: HostReply): Outcome {
    return classifyResponse(advice, reply, readingOf(reply, false));
  }

  async reply(message: AdviceMessage, ending: Ending<Answer>): Promise<Handled> {
    const { mac } = message;
    try {
      if (ending.kind === 'store_failed')
        return unavailable(503, 'the advice cannot be recorded, and was not sent to the host');
      if (ending.kind === 'still_open') return await this.answerRetransmission(message, 'withhold', ending.entry);
      if (ending.kind === 'answer') return await this.answer(message, ending.answer);
      const handled = afterAttempt('the advice', ending.sent);
      const { outcome } = ending.sent;
      if (!('isOverruled' in outcome)) return handled;
      const approval = outcome.keep ? replyOf(outcome.keep) : this.replies.synthesise(message, 'APPR');
      if (!approval) return { ...handled, reply: unavailable(503, NO_WRAPPER).reply };
      if (await mac.isVerified()) approval.body = await mac.sign(approval);
      return { ...handled, reply: approval };
    } catch (error) {
      if (error instanceof SignerError || error instanceof ThreadError) return unavailable(503, error.message);
      throw error;
    }
  }

  statusCall(summary: Summary): StatusCall | undefined {
    const { statusUrl, holdMs } = this.settings;
    return statusUrl && statusCallFor(statusUrl, summary, holdMs);
  }

  async checkForKeeping({ request, mac }: AdviceMessage): Promise<{ isVerified: boolean } | { objection: string }> {
    const { content, headers, path } = request;
    // A signer that is away has not said that the MAC is wrong.
    const isVerified = await mac.isVerified().catch(() => false);
    if (mac.hasFailed) return { objection: 'its MAC does not verify' };
    const [type, head] = [headerValue(headers, 'content-type'), [path, ...headers].join('\n')];
    const isSensitive = await run(content.length, 'isSensitiveAdvice', content, type, head);
    return isSensitive ? { objection: 'it has track, PIN or security code data' } : { isVerified };
  }

  saleCancelledBy({ parsed, content, headers }: Inbound): Promise<Summary> | undefined {
    if ((parsed as ParsedRequest).reading.kind === 'advice') return undefined;
    const { kind, role } = parsed.exchange ?? {};
    if (kind !== 'AccptrCxl' || role !== 'request') return undefined;
    return run(content.length, 'summaryOf', content, headerValue(headers, 'content-type'));
  }

  searchFor(what: 'advice' | 'batch'): NameSearch {
    return new ElementNameSearch(what);
  }

  private checkedRequest(
    { name, copy, createdAt, fields }: Extract<RequestReading, { kind: 'request' }>,
    request: Inbound,
    keyring: Keyring | undefined,
  ): UnrecordedRequest {
    return {
      kind: 'request',
      label: name === 'AccptrAuthstnReq' ? 'authorisation' : 'request',
      fields,
      copies: { mark: keyring?.markKeys(copy, createdAt), refuse: () => this.replies.duplicate(request) },
      retries: 0,
      classify: classifyRequestReply,
    };
  }

  private settingsFor(poi: string | null): PoiSettings {
    return this.settings.pois.own.get(poi) ?? this.settings.pois.usual;
  }

  private unreadable({ problem, summary, isRetransmission }: UnreadableAdvice, request: Inbound): Refusal {
    const state = problem === 'no_room' ? 'unsent' : 'unreadable';
    const note = { id: JSON.stringify(summary), state, retransmissionTime: isRetransmission ? '' : null } as const;
    return { handled: this.refusalFor(problem, request), summary, note };
  }

  private refusalFor(problem: UnreadableAdvice['problem'], request: Inbound): Handled {
    if (problem === 'no_room') return unavailable(503, NO_ROOM);
    if (problem === 'oversize') return invalid(413, TOO_LARGE);
    return problem === 'wide' ? invalid(415, TOO_WIDE) : this.replies.rejected(request, 'PARS', problem.fault);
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

    const form = advice.wrapper?.form && `${advice.wrapper.form} ${request.path.split('?', 1)[0]}`;
    const settings = this.settingsFor(summary.poi);
    // SUSP is an answer that the host did not write (I5).
    const poi: PoiSettings = form === undefined ? settings : { ...settings, whenPending: 'wait' };
    const mac = new MacVerifier(this.settings.macKeys, this.monitor, advice.trailer);
    // What goes to the host never waits for an external signer. If it cannot be checked now, it is left open.
    if (mac.key?.signer.isLocal) await mac.isVerified().catch(() => undefined);
    const identity = keyring.identify(match, summary.txTime ?? undefined);
    const ownKeys = identity.keys;
    const keys = [...ownKeys, ...(summaryKeys(summary, keyring) ?? [])] as const;
    // An original's mark is its entry. A copy with a bad MAC must not stand in the real one's way, even for a moment.
    const needsMark = counter > 0 && fingerprint !== null;
    const { credential } = mac;
    return {
      record: { ownKeys, keys, summary, fingerprint, credential, counter, retransmissionTime, sender: 'terminal' },
      identity,
      mark: needsMark ? identity.markKeys(mac.hasFailed ? `${fingerprint}!` : fingerprint, createdAt) : undefined,
      checkedCredential: mac.key && (() => mac.checkForwarded()),
      request,
      advice,
      mac,
      poi,
      form,
    };
  }

  private async answer(message: AdviceMessage, answer: Answer): Promise<Handled> {
    const { request, poi } = message;
    if (answer.kind === 'duplicate') return this.replies.duplicate(request);
    if (answer.kind === 'over_limit')
      return this.replies.rejected(request, 'IMSG', `more than ${poi.retransmissionLimit} retransmissions`);
    return this.answerRetransmission(message, answer.kind, answer.entry);
  }

  private async answerRetransmission(
    message: AdviceMessage,
    kind: 'replay' | 'suspend' | 'withhold',
    entry: Entry | undefined,
  ): Promise<Handled> {
    const { request, advice, identity, mac } = message;
    const signing = entry && (await mac.decide(entry));
    if (typeof signing === 'object') return this.replies.rejected(request, 'SECU', signing.refused);
    if (kind === 'withhold' || !entry)
      return {
        ...unavailable(503, 'the host may have this advice, and its outcome is not known yet'),
        decision: 'pending',
      };

    const reply =
      kind === 'replay' && entry.response && !entry.isSynthesised
        ? await this.replies.replayed(advice, identity.unseal(entry.key, entry.response))
        : this.replies.synthesise(message, kind === 'replay' ? (entry.code ?? 'APPR') : 'SUSP');
    if (!reply) return { ...unavailable(503, NO_WRAPPER), decision: 'pending' };
    if (signing === 'signed') reply.body = await mac.sign(reply);
    else mac.replayingAsHeld(entry, reply.body);
    if (kind === 'replay') reply.headers.push('Idempotent-Replayed', 'true');
    return { decision: kind === 'replay' ? 'replayed' : 'pending', reply };
  }
}
