import { MAX_MESSAGE_BYTES, type RequestStart, headerValue } from '../../transport/wire.ts';
import { Message, adviceTypeOf, findInStart } from './message.ts';
import { namesAdvice } from './name-search.ts';
import { isCheckedRequest } from './read-request.ts';
import { mayHoldMessage } from './wrappers/base64.ts';
import { isEncoded } from './wrappers/unwrap.ts';

/** Each look is on the thread that carries authorisations, so it parses no more than this (H14). */
const PARSED_BYTES = 4096;
/** A body that is too long to be protected is searched only this far for an advice to refuse, and then streamed (D3). */
const SEARCHED_BYTES = 64 * 1024;

/**
 * Whether the start of a request shows that it is neither an advice nor a request that gets a duplicate check,
 * whatever follows. Where the network cuts a message must never decide.
 */
export function provesNoRuleApplies({ headers, length }: RequestStart, start: Buffer): boolean {
  // Too short to show a whole byte order mark, or the width of a character.
  if (start.length < 4) return false;
  const found = findInStart(start, PARSED_BYTES, headerValue(headers, 'content-type'));
  if (found instanceof Message) return !adviceTypeOf(found) && !isCheckedRequest(found) && isFinal(found, start);
  if (found === 'foreign') return true;
  if (found === 'undecided' || typeof length !== 'number' || length <= MAX_MESSAGE_BYTES) return false;
  return start.length >= SEARCHED_BYTES && !mayHoldMessage(start.subarray(0, SEARCHED_BYTES));
}

/** In a wrapper, it may yet turn out to be an operation that is named like a message, or a quotation. */
function isFinal(message: Message, start: Buffer): boolean {
  if (message.isBare) return true;
  return message.headerElement !== undefined && !isEncoded(message) && !namesAdvice(start.subarray(0, PARSED_BYTES));
}
