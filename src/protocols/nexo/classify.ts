import { type Outcome, isRefusalStatus } from '../../ledger/outcome.ts';
import { plainNumber, summaryField } from '../../ledger/summary.ts';
import { type HostReply, headerValue } from '../../transport/wire.ts';
import type { Advice } from './advice.ts';
import { REJECTION } from './message.ts';
import type { NoResponse, ReplyReading, Response } from './read-reply.ts';

/** Reads the host's replies by table H. */

const REJECTION_NAME = Buffer.from(REJECTION.slice('Accptr'.length));

export function classifyResponse(advice: Advice, reply: HostReply, reading: ReplyReading): Outcome {
  if (reading.kind === 'message') return outcomeOf(advice, reply, reading);
  return refuses(reply, reading) ? { kind: 'refused' } : unknown(`HTTP ${reply.status} with no nexo message`);
}

function outcomeOf(advice: Advice, reply: HostReply, response: Response): Outcome {
  const { name, code } = response;
  if (!isSameExchange(advice.exchangeId, response.exchangeId))
    return { kind: 'unknown', cause: "the host sent another exchange's response", isAnothers: true };
  if (name !== REJECTION && name !== advice.type.response)
    return { kind: 'unknown', cause: 'the host sent a response of another kind', isAnothers: true };
  const fault = reply.truncated ?? response.fault;
  if (fault !== undefined) return unknown(`the host's response cannot be read: ${fault}`);
  if (name === REJECTION && code === 'DPMG')
    return { kind: 'unknown', cause: 'the host rejected it as a duplicate', isDuplicate: true };
  if (name === REJECTION) return { kind: 'refused' };

  if (code === 'SUSP') return { kind: 'unknown', cause: 'the host answered SUSP', isHostWell: true };
  return {
    kind: 'answered',
    code: code !== undefined && /^[A-Za-z]{1,8}$/.test(code) ? code : null,
    hostTxId: summaryField(response.hostTxId),
    keep: response.isSensitive ? null : { label: contentTypeOf(reply), content: reply.content },
  };
}

export function contentTypeOf({ headers }: HostReply): string {
  return headerValue(headers, 'content-type') ?? '';
}

/** For a message other than an advice. A usual response is not read at all. */
export function classifyRequestReply(reply: HostReply, read: () => ReplyReading): Outcome['kind'] {
  if (reply.status < 300 && !reply.content.includes(REJECTION_NAME)) return 'answered';
  const reading = read();
  const isRefused =
    reading.kind === 'none'
      ? refuses(reply, reading)
      : reading.name === REJECTION && reading.fault === undefined && reading.code !== 'DPMG';
  return isRefused ? 'refused' : reply.status < 500 ? 'answered' : 'unknown';
}

function refuses({ status, truncated }: HostReply, { isUnclear, blamesSender }: NoResponse): boolean {
  if (!isRefusalStatus(status)) return !truncated && blamesSender;
  // A body that cannot be read here may be a nexo answer all the same.
  return truncated !== 'corrupt' && !isUnclear;
}

/** Dialects leave `XchgId` out. */
function isSameExchange(asked: string | undefined, answered: string | undefined): boolean {
  return (
    asked === undefined || answered === undefined || asked === answered || plainNumber(asked) === plainNumber(answered)
  );
}

function unknown(cause: string): Outcome {
  return { kind: 'unknown', cause };
}
