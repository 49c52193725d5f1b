import type { Summary } from '../ledger/entry.ts';
import type { MessageLabel } from '../ledger/monitor.ts';
import { type Inbound, MAX_MESSAGE_BYTES, type Protocol, type Reply, noAnswer } from '../ledger/wire.ts';
import { AdviceExchange, unavailable } from './advice-exchange.ts';
import { type Advice, readAdvice } from './advice.ts';
import { type Handled, type NexoContext, rejected } from './context.ts';
import { type AdviceType, Message, REJECTION, adviceTypeOf, findMessage, narrowed } from './message.ts';
import { copyOf, exchangeRequest, isCheckedRequest } from './request-exchange.ts';
import { value } from './xml.ts';

const TOO_LARGE = `an advice may be at most ${MAX_MESSAGE_BYTES} bytes, once inflated; this one was not sent`;

/** Sorts what arrives into advices, checked requests, and all that passes untouched. */
export class NexoProtocol implements Protocol {
  constructor(private readonly context: NexoContext) {}

  ignores(_request: unknown, start: Buffer): boolean {
    // Too short to show a whole byte order mark, or the width of a character.
    if (start.length < 4) return false;
    const message = findMessage(narrowed(start) ?? start);
    return message instanceof Message ? !adviceTypeOf(message) && !isCheckedRequest(message) : message === 'foreign';
  }

  kindOf(content: Buffer): 'message' | 'one_way' | 'foreign' {
    const message = findMessage(content);
    return message instanceof Message ? (message.name === REJECTION ? 'one_way' : 'message') : 'foreign';
  }

  handle(request: Inbound): Promise<Reply> | undefined {
    const startedAt = this.context.clock.monotonicMs();
    const wide = narrowed(request.content);
    const message = findMessage(wide ?? request.content);
    if (!(message instanceof Message)) {
      // So much padding that an advice could be hiding behind it.
      const couldHideAdvice = message === 'undecided' && request.cut === 'oversize';
      return couldHideAdvice ? this.withhold('other', {}, startedAt, refused(413, TOO_LARGE)) : undefined;
    }

    const type = adviceTypeOf(message);
    if (type) {
      const advice = this.adviceIn(message, type, request, wide !== undefined);
      if ('reply' in advice) return this.withhold(type.label, headerFields(message), startedAt, advice);
      const { ledger } = this.context;
      if (!ledger)
        return this.withhold(
          type.label,
          advice.summary,
          startedAt,
          unavailable(503, 'the store cannot be opened, so the advice was not sent to the host'),
        );
      return this.report(
        type.label,
        advice.summary,
        startedAt,
        new AdviceExchange(this.context, ledger, advice, request).run(),
      );
    }

    const copy = !wide && !request.cut && isCheckedRequest(message) ? copyOf(message) : undefined;
    if (copy === undefined) return undefined;
    const mark = this.context.ledger?.keyring.markKeys(copy, message.header.createdAt);
    const label = message.name === 'AccptrAuthstnReq' ? 'authorisation' : 'request';
    return this.report(label, headerFields(message), startedAt, exchangeRequest(this.context, label, mark, request));
  }

  private adviceIn(message: Message, type: AdviceType, request: Inbound, isWide: boolean): Advice | Handled {
    if (isWide)
      return refused(415, 'the advice is in UTF-16 or UTF-32, and was not sent; ISO 20022 messages must be UTF-8');
    if (request.cut === 'oversize') return refused(413, TOO_LARGE);
    const advice = request.cut ? 'the compressed body is damaged' : readAdvice(message, type);
    return typeof advice === 'string' ? rejected(this.context.clock, request, 'PARS', advice) : advice;
  }

  /** Refuses an advice unrecorded; or, when only observing, counts that and lets it pass (R1). */
  private withhold(
    message: MessageLabel,
    fields: Partial<Summary>,
    startedAt: number,
    handled: Handled,
  ): Promise<Reply> | undefined {
    const replying = this.report(message, fields, startedAt, handled);
    return this.context.observes ? undefined : replying;
  }

  private async report(
    message: MessageLabel,
    fields: Partial<Summary>,
    startedAt: number,
    handling: Handled | Promise<Handled>,
  ): Promise<Reply> {
    const { monitor, clock } = this.context;
    const { decision, reply, hostMs = 0, outcome, cause } = await handling;
    monitor.decided(message, decision, clock.monotonicMs() - startedAt - hostMs);
    const isRoutine = decision === 'replayed' || decision === 'pending' || outcome === 'answered';
    const level = outcome === 'answered' ? 'debug' : isRoutine ? 'info' : 'warn';
    if (level !== 'debug' || monitor.log.isLevelEnabled(level)) {
      monitor.log[level]({ message, decision, outcome, cause, status: reply.status, ...fields }, decision);
    }
    return reply;
  }
}

function refused(status: number, cause: string): Handled {
  return { decision: 'invalid', reply: noAnswer(status, cause), cause };
}

function headerFields({ header }: Message): Partial<Summary> {
  return {
    initiator: value(header.initiator, 'Id')?.slice(0, 35),
    function: header.function?.slice(0, 4),
    xchgId: header.exchangeId?.slice(0, 18),
  };
}
