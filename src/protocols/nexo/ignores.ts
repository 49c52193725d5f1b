import { MAX_MESSAGE_BYTES, type RequestStart, headerValue } from '../../transport/wire.ts';
import { Message, adviceTypeOf, findInStart } from './message.ts';
import { isCheckedRequest } from './request.ts';
import { mayNameMessage } from './wrappers/elements.ts';

/** Each look is on the thread that carries authorisations, so it parses no more than this (H14). */
const PARSED_BYTES = 4096;
/** Other XML, forms and uploads must still be streamed, so a long one is searched for only this far (D3). */
const SEARCHED_BYTES = 64 * 1024;
const WRAPPER_TYPE = /^\s*(?:multipart\/|application\/x-www-form-urlencoded)/i;

/** Whether the start of a request shows that it is neither an advice nor a request that gets a duplicate check. */
export function provesNoRuleApplies({ headers, length }: RequestStart, start: Buffer): boolean {
  // Too short to show a whole byte order mark, or the width of a character.
  if (start.length < 4) return false;
  const found = findInStart(start, PARSED_BYTES);
  if (found instanceof Message) return !adviceTypeOf(found) && !isCheckedRequest(found);
  if (found === 'undecided' || found === 'batch') return found === 'batch';
  // Half of a field's name, or of a preamble, looks like any other text.
  if (found === 'foreign') return start.length > 1024 || !WRAPPER_TYPE.test(headerValue(headers, 'content-type') ?? '');
  const fitsWhole = typeof length === 'number' && length <= MAX_MESSAGE_BYTES;
  return !fitsWhole && start.length >= SEARCHED_BYTES && !mayNameMessage(start);
}
