import type { Settings } from '../config/schema.ts';
import { notedCause } from '../ledger/doubles.ts';
import { isApproved } from '../ledger/entry.ts';
import type { AdviceDetails } from '../operations/find.ts';
import type { Line } from '../operations/listing.ts';
import type { Tone } from './components/surfaces.tsx';
import { capitalised, counted, nameOfCode, wordsOf } from './wording.ts';

export interface Verdict {
  tone: Tone;
  title: string;
  detail: string;
}

/** Whether the host got it once, in words that can be read out to a merchant. It claims no more than the store knows. */
export function verdictOn(advice: AdviceDetails, settings: Settings): Verdict {
  const own = verdictOnAdvice(advice, settings);
  const { line, related, twins, undoing } = advice;
  const isBooked = [line, ...related].some(isApprovedLine);
  const twin = isBooked && twins.find(isApprovedLine);
  const cause = twin
    ? `It approved entry ${twin.id} too, which is the same in another exchange`
    : notedCause(line.audit);
  if (cause) {
    const detail = `${capitalised(cause)}. Count its bookings there, and undo any beyond the first.`;
    return { tone: 'bad', title: 'The host may have booked it twice', detail };
  }
  const remarks = [
    ...undoing.map(
      (other) => `Its ${other.type}, entry ${other.id}, ${isApprovedLine(other) ? 'was' : 'has not been'} approved.`,
    ),
    line.inBatch && 'Its sale was in a batch too.',
    twins[0] && `It also came in another exchange, as entry ${twins[0].id}.`,
  ].filter(Boolean);
  if (remarks.length === 0) return own;
  return { ...own, tone: own.tone === 'good' ? 'info' : own.tone, detail: [own.detail, ...remarks].join(' ') };
}

function isApprovedLine({ outcome, rspn }: Line): boolean {
  return outcome === 'answered' && isApproved({ state: outcome, code: rspn });
}

function verdictOnAdvice({ line, related }: AdviceDetails, settings: Settings): Verdict {
  const { host } = wordsOf(settings);
  const Host = capitalised(host);
  const entries = [line, ...related];
  const { forwarded, stopped, wouldStop } = line;
  const has = (outcome: (typeof line)['outcome']): boolean => entries.some((entry) => entry.outcome === outcome);
  const answered = entries.find(({ outcome, rspn }) => outcome === 'answered' && rspn !== 'TECH');
  const kept = stopped ? ` The proxy stopped ${counted(stopped, 'further copy', 'further copies')}.` : '';
  const verdict = (tone: Tone, title: string, detail: string): Verdict => ({ tone, title, detail: detail + kept });

  const isListedDoubled = entries.some(({ kind }) => kind === 'doubled');
  if ((forwarded ?? 0) > 1 || isListedDoubled) {
    const title = `${Host} may have got it ${(forwarded ?? 0) > 1 ? `${forwarded} times` : 'more than once'}`;
    const unprocessed = entries.filter(({ outcome, rspn }) => outcome === 'released' || rspn === 'TECH').length;
    if (answered && unprocessed + 1 === forwarded && !isListedDoubled)
      return verdict('info', title, 'Only one is thought to be booked: the rest were found not to be processed.');
    if (settings.protocol === 'qospay' && related.length === 0 && !wouldStop && !isListedDoubled)
      return verdict(
        'info',
        title,
        `The proxy sent it again only after ${host} had said twice that it did not have it.`,
      );
    const cause = wouldStop ? 'The proxy was in observe mode, and let the copies through. ' : '';
    return verdict('bad', title, `${cause}Count its bookings there, and undo any beyond the first.`);
  }
  if (answered) {
    const answer = answered.rspn === null ? 'It answered.' : `Its answer: ${nameOfCode(answered.rspn)}.`;
    const note = answered.audit.findLast(({ action }) => action === 'processed');
    if (forwarded === null) {
      const unknowable = 'An older release recorded it, which did not count the copies that it forwarded.';
      return verdict('info', `${Host} got it at least once`, `${answer} ${unknowable}`);
    }
    if (note && answered.madeByProxy)
      return verdict(
        'good',
        `${Host} has it once`,
        `No response was seen, but ${note.by} marked it as processed. ${answer}`,
      );
    return verdict('good', `${Host} got it once`, answer);
  }
  if (has('in_flight')) return verdict('info', `It is on its way to ${host}`, 'Look again in a moment.');
  if (has('unknown'))
    return verdict('warn', `It is not known whether ${host} got it`, 'No response is held. Look for it there.');
  if (has('answered')) return verdict('warn', `${Host} did not process it`, 'It answered with a technical fault.');
  if (has('released'))
    return verdict('warn', `${Host} does not have it`, 'It was found not to be processed, and has not come again.');
  if (has('refused')) return verdict('warn', `${Host} did not process it`, 'It refused the message.');
  return verdict('warn', `${Host} did not get it`, 'The proxy did not send it.');
}
