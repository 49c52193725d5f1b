import type { Settings } from '../../../config/schema.ts';
import { NO_BATCH_RESULT } from '../../../ledger/doubles.ts';
import type { Story, StoryLine } from '../../../operations/story.ts';
import { GROUNDS, type Ground } from '../../../operations/verdict.ts';
import type { Tone } from '../../components/surfaces.tsx';
import { VERDICTS, amountText } from '../../components/values.tsx';
import { TYPE_LABELS, type Words, capitalised, counted, nameOfCode, wordsOf } from '../../wording.ts';

export interface Told {
  /** What a clerk reads to the merchant. It claims no more than the store knows. */
  sentence: string;
  label: string;
  tone: Tone;
  reasons: string[];
}

export function verdictOn(story: Story, settings: Settings): Told {
  const { subject, lines } = story;
  const { ground } = subject;
  const words = wordsOf(settings);
  const { host, sender } = words;
  const it = `this ${subject.type === 'refund' ? 'refund' : words.sale}`;
  const sentences: Record<Ground, string> = {
    approved: `${it} was booked once`,
    approvedInPart: `${it} was booked once, but ${host} approved only a part of it`,
    accepted: `${it} was accepted once, and only ${host} can say whether it then succeeded`,
    approvedUncaptured: `${it} was approved, to be booked once by its authorisation or a batch`,
    batched: `${it} was booked once, by a batch`,
    reversalLacking: `${it} was booked once, and the attempt to reverse it has not gone through`,
    twice: `${it} was booked twice`,
    moreThanTwice: `${it} was booked more than twice`,
    twiceInFile: `${it} was booked twice, going by ${host}'s file`,
    reversed: `${it} was reversed`,
    reversedOtherAmount: `${it} was reversed, but for another amount than its own`,
    reversedTwice: `${it} was reversed, and perhaps more than once`,
    declined: `${it} was declined`,
    movesNoMoney: `${it} was not booked, since it ${subject.type === 'failed' ? `failed at the ${sender}` : 'moves no money'}`,
    lacking: `${it} was not booked`,
    withdrawn: `${it} was not booked, and its ${sender} has taken it back`,
    maybeTwice: `it is not known how often ${it} was booked`,
    inFlight: `it is not known yet whether ${it} is booked`,
    unanswered: `it is not known whether ${it} was booked`,
    closed: `it is not known whether ${it} was booked by hand or written off`,
    refused: `it is not known whether ${host} has ${it}, since it refused this request for it`,
    differing: `it is not known how ${it} was booked, since there are several messages that bear on it`,
    missingInFile: `it is not known whether ${it} was booked, since ${host}'s file lacks it`,
    differsInFile: `it is not known how ${it} stands, since ${host}'s file does not agree with what the proxy saw`,
    reversalUnanswered: `${it} was booked, and it is not known whether it was then reversed`,
    reversalCameFirst: `it is not known whether ${it} stands, since its reversal reached ${host} first`,
    reversalAlone: `it is not known whether ${it} stands, since the proxy saw only the attempt to take it back`,
    uncaptured: `it is not known whether ${it} was booked, which is the work of its authorisation or a batch`,
    unidentified: `it is not known whether ${it} was booked, since too little of it was read to recognise another copy`,
  };
  const others = lines.filter((line) => !line.isOfSubject);
  const isRefunded = others.some((line) => line.type === 'refund' && line.verdict.startsWith('booked'));
  const isSettled = isPutRight(story);
  const since = isSettled ? ', and the books have since been put right' : isRefunded ? ', and it has a refund' : '';
  const [usual, label] = ground === 'maybeTwice' ? (['bad', 'May be doubled'] as const) : VERDICTS[GROUNDS[ground]];
  const isOpen = lines.some(({ kinds }) => kinds.length > 0);
  const tone =
    isOpen && usual !== 'bad'
      ? 'warn'
      : isSettled || (usual === 'good' && (others.length > 0 || ground === 'approvedInPart'))
        ? 'info'
        : usual;
  return { sentence: `${capitalised(sentences[ground])}${since}.`, label, tone, reasons: reasonsFor(story, words) };
}

/** Whether it is a double that a person has closed, and no copy or file has shown anything new since. */
export function isPutRight({ lines, subject, findings }: Story): boolean {
  if (subject.verdict !== 'booked_twice' && subject.ground !== 'maybeTwice') return false;
  const own = lines.filter(({ isOfSubject }) => isOfSubject);
  const lastOn = Math.max(
    ...own.map((line) => (line.wouldStop ? line.lastHeardOn : Date.parse(line.arrivedAt))),
    ...findings.filter(({ wasClosed }) => !wasClosed).map(({ on }) => on + 1),
  );
  const closures = own
    .flatMap(({ standing, wasClosedAsDouble }) => (wasClosedAsDouble ? standing : []))
    .filter(({ action }) => action === 'close');
  return own.every(({ kinds }) => kinds.length === 0) && closures.some(({ at }) => Date.parse(at) >= lastOn);
}

function reasonsFor({ lines, subject, findings }: Story, words: Words): string[] {
  const { host } = words;
  const { forwarded, wouldStop } = subject;
  const batch = lines.find((line) => line.isOfSubject && line.inBatch)?.inBatch;
  const answer =
    batch?.result === NO_BATCH_RESULT
      ? 'gave no answer that could be read'
      : `answered ${nameOfCode(batch?.result ?? '')}`;
  return [
    ...lines.map((line) => {
      const type = line.type ? TYPE_LABELS[line.type].toLowerCase() : words.advice;
      const what = [type, amountText(line.amount, line.currency)].filter(Boolean).join(' of ');
      return capitalised(`${lines.length > 1 ? `entry ${line.id} (${what}): ` : ''}${fateOf(line, words)}.`);
    }),
    batch && `A batch has it too, as ${batch.type.replace('_', ' ')}, and ${host} ${answer}.`,
    ...findings.map(({ entry, run, finding, fileAmount, fileCurrency }) => {
      const what = lines.length > 1 ? `entry ${entry}` : 'it';
      const row = `has ${what} for ${amountText(fileAmount, fileCurrency)}`;
      const said = finding === 'missing' ? `lacks ${what}` : finding === 'doubled' ? `${row} more than once` : row;
      return `The file of run ${run} ${said}.`;
    }),
    wouldStop &&
      `The proxy was in observe mode, and let ${counted(wouldStop, 'further copy', 'further copies')} through.`,
    forwarded === null && 'An older release recorded it, which did not count the copies that it forwarded.',
  ].filter((reason) => typeof reason === 'string');
}

export function fateOf({ outcome, rspn, madeByProxy, standing }: StoryLine, { host }: Words): string {
  const answer = rspn === null ? `${host} accepted it` : `${host} answered ${nameOfCode(rspn)}`;
  const note = madeByProxy && standing.findLast(({ action }) => action === 'processed');
  return {
    in_flight: `it is on its way to ${host}`,
    unknown: `it was sent to ${host}, and no response came`,
    answered: note ? `no response was seen, but ${note.by} says that ${answer}` : answer,
    unsent: `it could not be sent to ${host}`,
    refused: `${host} refused the message`,
    over_limit: 'it came past the limit of tries, and was not sent',
    unreadable: 'it could not be read, and was not sent',
    released: `it was sent, and ${host} was found not to have it`,
  }[outcome];
}
