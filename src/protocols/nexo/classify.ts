import { type Outcome, isRefusalStatus } from '../../ledger/outcome.ts';
import { plainNumber } from '../../ledger/summary.ts';
import { type HostReply, headerValue } from '../../transport/wire.ts';
import type { Advice } from './advice.ts';
import { blamesSender } from './envelope.ts';
import { Message, REJECTION, asciiFromUtf16, findMessage } from './message.ts';
import { containsAny } from './xml/document.ts';
import { child, value } from './xml/reader.ts';

/** Reads the host's replies by table H. */

/** PCI DSS forbids keeping these after authorisation, even encrypted (S3). */
const SENSITIVE = ['Trck1', 'Trck2', 'Trck3', 'TrckVal', 'TrckData', 'CrdhldrOnLinePIN', 'NcrptdPINBlck', 'CardSctyCd'];

const REJECTION_NAME = Buffer.from(REJECTION.slice('Accptr'.length));

export function classifyResponse(advice: Advice, reply: HostReply): { outcome: Outcome; response?: Message } {
  const response = findMessage(reply.content);
  if (response instanceof Message) return { outcome: outcomeOf(advice, reply, response), response };
  return {
    outcome: refusesWithoutMessage(reply) ? { kind: 'refused' } : unknown(`HTTP ${reply.status} with no nexo message`),
  };
}

function outcomeOf(advice: Advice, reply: HostReply, response: Message): Outcome {
  if (!isSameExchange(advice.exchangeId, response))
    return { kind: 'unknown', cause: "the host sent another exchange's response", isAnothers: true };
  if (response.name !== REJECTION && response.name !== advice.type.response)
    return { kind: 'unknown', cause: 'the host sent a response of another kind', isAnothers: true };
  const fault = reply.truncated ?? response.readRest();
  if (fault !== undefined) return unknown(`the host's response cannot be read: ${fault}`);
  if (response.name === REJECTION)
    return saysDuplicate(response) ? unknown('the host rejected it as a duplicate') : { kind: 'refused' };

  const code = value(child(response.body, 'Tx'), 'Rspn');
  if (code === 'SUSP') return { kind: 'unknown', cause: 'the host answered SUSP', isHostWell: true };
  const label = headerValue(reply.headers, 'content-type') ?? '';
  return {
    kind: 'answered',
    code: code !== undefined && /^[A-Za-z]{1,8}$/.test(code) ? code : null,
    keep: containsAny(response.element, SENSITIVE) ? null : { label, content: reply.content },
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

function refusesWithoutMessage({ status, content, truncated }: HostReply): boolean {
  if (!isRefusalStatus(status)) return !truncated && blamesSender(content);
  // A body that cannot be read here may be a nexo answer all the same.
  const wide = asciiFromUtf16(content);
  return truncated !== 'corrupt' && !(wide && findMessage(wide) instanceof Message);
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

function unknown(cause: string): Outcome {
  return { kind: 'unknown', cause };
}
