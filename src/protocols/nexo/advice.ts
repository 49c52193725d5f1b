import { hash } from 'node:crypto';
import { type Summary, matchOf, parseTime, plainNumber } from '../../ledger/summary.ts';
import { flagOf } from './completion-type.ts';
import { type Trailer, trailerOf } from './mac/trailer.ts';
import type { AdviceType, Message } from './message.ts';
import { summaryOf } from './summary.ts';
import { Release } from './versions.ts';
import { messageIdIn } from './wrappers/layer.ts';
import { canonical } from './xml/canonical.ts';
import { type Element, child, value } from './xml/reader.ts';

/**
 * What the rules need of a completion or cancellation advice. It holds no element: trees that stay alive
 * while the host works cost more in garbage collection than reading the message again for a rare reply does.
 */
export interface Advice {
  type: AdviceType;
  /** Zero for an original. */
  counter: number;
  /** As the POI wrote it, if its schema allows that spelling. */
  counterText: string | undefined;
  exchangeId: string | undefined;
  createdAt: string | undefined;
  knowsSusp: boolean;
  isReversal: boolean;
  /** Equal for two transmissions of one advice, and for nothing else (A3). */
  match: string;
  /** Equal for two copies of one transmission (D1). With no `CreDtTm` they cannot be told apart (D3). */
  fingerprint: string | null;
  summary: Summary;
  trailer: Trailer | undefined;
  /** Undefined for a bare advice. */
  wrapper: AdviceWrapper | undefined;
}

export interface AdviceWrapper {
  messageId: string | undefined;
  /** Equal for advices whose responses the host wraps alike. Undefined if the advice itself shows how it does. */
  form: string | undefined;
}

/** The advice, or why it cannot be read (I2). */
export function readAdvice(message: Message, type: AdviceType): Advice | string {
  const fault = message.readRest();
  const { body, header } = message;
  if (fault !== undefined || !body) return fault ?? 'the message has no body';
  if (header.counter !== undefined && !/^\+?\d+$/.test(header.counter)) return 'ReTrnsmssnCntr is not a number';

  const { exchangeId, createdAt } = header;
  const counter = Number(header.counter ?? 0);
  const initiator = value(header.initiator, 'Id');
  const transaction = child(body, 'Tx');
  return {
    type,
    counter,
    counterText: counterTextOf(message),
    exchangeId,
    createdAt,
    knowsSusp: new Release(message.namespace).knowsSusp,
    isReversal: flagOf(value(transaction, 'Rvsl')) === true,
    // XML text never holds NUL, so no field can run into the next.
    match: matchOf(
      `nexo\0${initiator ?? ''}\0${header.function ?? ''}\0${plainNumber(exchangeId ?? '')}\0${canonical(body, message.xml)}`,
    ),
    fingerprint: createdAt === undefined ? null : shortHash(`${counter} ${createdAt}`),
    summary: summaryOf(message),
    trailer: trailerOf(message),
    wrapper: message.isBare ? undefined : wrapperOf(message),
  };
}

function wrapperOf({ wrappers, envelope, namespace }: Message): AdviceWrapper {
  const names = wrappers.map(({ coding, name }) => `${coding.kind} ${name}`);
  return { messageId: messageIdIn(wrappers), form: envelope ? undefined : shortHash(`${namespace} ${names.join()}`) };
}

/** Written afresh, so that no text of the sender's is stored. */
export function retransmissionTimeOf({ counter, createdAt }: Advice): string | null {
  if (counter === 0) return null;
  const time = parseTime(createdAt);
  return time ? new Date(time.ms).toISOString() : '';
}

export function poiIdOf(body: Element | undefined): Element | undefined {
  return child(child(child(body, 'Envt'), 'POI'), 'Id');
}

export function counterTextOf({ header: { counter } }: Message): string | undefined {
  return counter === undefined || /^\d{1,3}$/.test(counter) ? counter : plainNumber(counter);
}

export function shortHash(text: string): string {
  return hash('sha256', text, 'base64').slice(0, 11);
}
