import type { Summary } from '../../ledger/entry.ts';
import { type Handled, STORE_NOT_OPEN, invalid, report, unavailable, withhold } from '../protocol.ts';
import type { Ledger } from '../../pipeline/recorder.ts';
import { type Exchange, type Inbound, MAX_MESSAGE_BYTES, type Protocol, type Reply } from '../../transport/wire.ts';
import { AdviceExchange } from './advice-exchange.ts';
import { type Advice, readAdvice, retransmissionTimeOf } from './advice.ts';
import type { NexoContext } from './context.ts';
import { exchangeOf } from './exchange.ts';
import { type AdviceType, Message, adviceTypeOf, findMessage, asciiFromUtf16 } from './message.ts';
import { rejected } from './replies.ts';
import { copyOf, exchangeRequest, isCheckedRequest } from './request-exchange.ts';
import { salvagedCounter, salvagedSummary } from './summary.ts';
import { type Notes, Unrecorded } from '../../pipeline/unrecorded.ts';
import { value } from './xml/reader.ts';

const TOO_LARGE = `an advice may be at most ${MAX_MESSAGE_BYTES} bytes, once inflated; this one was not sent`;
const TOO_WIDE = 'the advice is in UTF-16 or UTF-32, and was not sent; ISO 20022 messages must be UTF-8';

/** Sorts what arrives into advices, checked requests, and all that passes untouched. */
export class NexoProtocol implements Protocol {
  readonly role = 'gateway';
  private readonly unrecorded: Unrecorded;

  constructor(
    private readonly context: NexoContext,
    notes: Notes,
  ) {
    this.unrecorded = new Unrecorded(notes, context.clock, context.monitor);
  }

  useLedger(ledger: Ledger): void {
    this.context.ledger = ledger;
    void this.unrecorded.useLedger(ledger);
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

  handle(request: Inbound): Promise<Reply> | undefined {
    const { context } = this;
    const startedAt = context.clock.monotonicMs();
    const wide = asciiFromUtf16(request.content);
    const message = findMessage(wide ?? request.content);
    if (!(message instanceof Message)) {
      // So much padding that an advice could be hiding behind it.
      const couldHideAdvice = message === 'undecided' && request.cut === 'oversize';
      return couldHideAdvice
        ? withhold(context, { message: 'other', fields: {}, startedAt }, invalid(413, TOO_LARGE))
        : undefined;
    }

    const type = adviceTypeOf(message);
    if (!type) return wide || request.cut ? undefined : this.handleRequest(message, request, startedAt);
    const advice = wide ? invalid(415, TOO_WIDE) : this.adviceIn(message, type, request);
    return 'reply' in advice
      ? this.handleUnreadable(message, type, advice, startedAt)
      : this.handleAdvice(advice, request, startedAt);
  }

  private handleUnreadable(
    message: Message,
    type: AdviceType,
    refusal: Handled,
    startedAt: number,
  ): Promise<Reply> | undefined {
    const { context } = this;
    const summary = salvagedSummary(message);
    const subject = { message: type.label, fields: summary, startedAt };
    if (context.observes) return withhold(context, subject, refusal);
    const retransmissionTime = Number(salvagedCounter(message) ?? 0) === 0 ? null : '';
    const listing = this.unrecorded.list({ state: 'unreadable', summary, retransmissionTime }, context.ledger);
    return report(
      context,
      subject,
      listing.then(() => refusal),
    );
  }

  private handleAdvice(advice: Advice, request: Inbound, startedAt: number): Promise<Reply> | undefined {
    const { context } = this;
    const subject = { message: advice.type.label, fields: advice.summary, startedAt };
    if (context.ledger)
      return report(
        context,
        subject,
        new AdviceExchange(context, context.ledger, this.unrecorded, advice, request).run(),
      );
    const refusal = unavailable(503, STORE_NOT_OPEN);
    if (context.observes) return withhold(context, subject, refusal);
    const note = {
      state: 'unsent',
      summary: advice.summary,
      retransmissionTime: retransmissionTimeOf(advice),
    } as const;
    return report(
      context,
      subject,
      this.unrecorded.keep(advice.match, note).then(() => refusal),
    );
  }

  private handleRequest(message: Message, request: Inbound, startedAt: number): Promise<Reply> | undefined {
    const { context } = this;
    const copy = isCheckedRequest(message) ? copyOf(message) : undefined;
    if (copy === undefined) return undefined;
    request.exchange = exchangeOf(message);
    const mark = context.ledger?.keyring.markKeys(copy, message.header.createdAt);
    const label = message.name === 'AccptrAuthstnReq' ? 'authorisation' : 'request';
    const subject = { message: label, fields: headerFields(message), startedAt } as const;
    return report(context, subject, exchangeRequest(context, label, mark, request));
  }

  private adviceIn(message: Message, type: AdviceType, request: Inbound): Advice | Handled {
    if (request.cut === 'oversize') return invalid(413, TOO_LARGE);
    const advice = request.cut ? 'the compressed body is damaged' : readAdvice(message, type);
    request.exchange = exchangeOf(message);
    return typeof advice === 'string' ? rejected(this.context.clock, request, 'PARS', advice) : advice;
  }
}

function headerFields({ header }: Message): Partial<Summary> {
  return {
    initiator: value(header.initiator, 'Id')?.slice(0, 35),
    function: header.function?.slice(0, 4),
    xchgId: header.exchangeId?.slice(0, 18),
  };
}
