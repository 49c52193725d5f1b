import { type Outcome, isRefusalStatus } from '../outcome.ts';
import { type HostReply, headerValue } from '../../transport/wire.ts';
import type { Advice } from './advice.ts';
import { blamesSender } from './envelope.ts';
import { Message, REJECTION, findMessage, asciiFromUtf16, plainNumber } from './message.ts';
import { oncePerShape } from './xml/templates.ts';
import { type Element, child, value } from './xml/reader.ts';

/** Reads the host's replies by table H. */

/** PCI DSS forbids keeping these after authorisation, even encrypted (S3). */
const SENSITIVE = new Set([
  'Trck1',
  'Trck2',
  'Trck3',
  'TrckVal',
  'TrckData',
  'CrdhldrOnLinePIN',
  'NcrptdPINBlck',
  'CardSctyCd',
]);

const REJECTION_NAME = Buffer.from(REJECTION.slice('Accptr'.length));

/** `onAnswer` is shown the response, if it answers the advice. */
export function classifyResponse(advice: Advice, reply: HostReply, onAnswer: (response: Message) => void): Outcome {
  const response = findMessage(reply.content);
  if (!(response instanceof Message)) {
    return refusesWithoutMessage(reply)
      ? { kind: 'refused', reply }
      : unknown(`HTTP ${reply.status} with no nexo message`, reply);
  }
  // The POI must never see an answer that was meant for another.
  if (!isSameExchange(advice.exchangeId, response)) return unknown("the host sent another exchange's response");
  if (response.name !== REJECTION && response.name !== advice.type.response) {
    return unknown('the host sent a response of another kind');
  }
  const fault = reply.cut ?? response.readRest();
  if (fault !== undefined) return unknown(`the host's response cannot be read: ${fault}`, reply);
  if (response.name === REJECTION) {
    return saysDuplicate(response) ? unknown('the host rejected it as a duplicate', reply) : { kind: 'refused', reply };
  }

  const code = value(child(response.body, 'Tx'), 'Rspn');
  if (code === 'SUSP') return unknown('the host answered SUSP', reply);
  onAnswer(response);
  const label = headerValue(reply.headers, 'content-type') ?? '';
  const keep = holdsSensitiveData(response.element) ? null : { label, content: reply.content };
  return {
    kind: 'answered',
    reply,
    code: code !== undefined && /^[A-Za-z]{1,8}$/.test(code) ? code : null,
    keep,
  };
}

/** For a message other than an advice. A usual response is not parsed at all. */
export function classifyRequestReply(reply: HostReply): Outcome['kind'] {
  if (refusesRequest(reply)) return 'refused';
  return reply.status < 500 ? 'answered' : 'unknown';
}

function refusesRequest(reply: HostReply): boolean {
  if (reply.status < 300 && !reply.content.includes(REJECTION_NAME)) return false;
  const response = findMessage(reply.content);
  if (!(response instanceof Message)) return refusesWithoutMessage(reply);
  return response.name === REJECTION && response.readRest() === undefined && !saysDuplicate(response);
}

function refusesWithoutMessage({ status, content, cut }: HostReply): boolean {
  if (!isRefusalStatus(status)) return !cut && blamesSender(content);
  // A body that cannot be read here may be a nexo answer all the same.
  const wide = asciiFromUtf16(content);
  return cut !== 'corrupt' && !(wide && findMessage(wide) instanceof Message);
}

function saysDuplicate(rejection: Message): boolean {
  return value(rejection.body, 'RjctRsn') === 'DPMG';
}

/** Dialects leave `XchgId` out. */
function isSameExchange(asked: string | undefined, response: Message): boolean {
  const answered = response.header.exchangeId;
  return (
    asked === undefined || answered === undefined || asked === answered || plainNumber(asked) === plainNumber(answered)
  );
}

const holdsSensitiveData = oncePerShape(function holds(element: Element): boolean {
  return SENSITIVE.has(element.name) || element.children.some(holds);
});

function unknown(cause: string, reply?: HostReply): Outcome {
  return { kind: 'unknown', cause, reply };
}
