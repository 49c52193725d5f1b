import type { Loaded } from '../../config/load.ts';
import { KINDS } from '../../ledger/entry.ts';
import { withBooks } from '../../operations/books.ts';
import { type Cell, counted, printable, table } from '../../operations/formats.ts';
import { type TypedPeriod, periodOf } from '../../operations/input.ts';
import { type Doubles, type Report, report as reportOn } from '../../operations/report.ts';
import { describeAmounts, describeMoney, ofTypes } from '../../operations/totals.ts';
import { type FormatOptions, print } from '../print.ts';

export async function report({ settings }: Loaded, options: FormatOptions & TypedPeriod): Promise<void> {
  const period = periodOf(options, Date.now());
  const result = await withBooks(settings, (books) => reportOn(books, period));
  await print(options.json ? [`${JSON.stringify(result, null, 2)}\n`] : describe(result));
}

async function* describe(result: Report): AsyncGenerator<string> {
  const { since, until, advices, stopped, wouldStop, delivered, open, wouldReject, days, terminals, notes } = result;
  yield `${counted(advices, 'advice')} arrived${since ? ` since ${since}` : ''}${until ? ` before ${until}` : ''}.\n`;
  yield* describeDoubles('Stopped', stopped);
  yield* describeDoubles('Forwarded in observe mode, which enforce mode would have stopped', wouldStop);
  if (delivered.count > 0)
    yield `Delivered by the proxy: ${withAmounts(counted(delivered.count, 'advice'), describeMoney(delivered))}.\n`;
  yield* describeOpen(open);
  if (result.highestCounter > 0) yield `The highest retransmission counter was ${result.highestCounter}.\n`;
  yield* describeBatches(result.batches);
  yield* section(
    'Enforce mode would have rejected',
    ['reason', 'messages', 'meaning'],
    wouldReject.map(({ reason, count, meaning }) => [reason, count, meaning]),
  );
  yield* section(
    'By day (UTC)',
    ['day', 'advices', 'retransmissions', 'stopped', 'for', 'wouldStop', 'for'],
    days.map((day) => [
      day.day,
      day.advices,
      day.retransmissions,
      ...[day.stopped, day.wouldStop].flatMap((money) => [money.count, describeAmounts(money) || null]),
    ]),
  );
  yield* section(
    'Terminals that retransmit most',
    ['poi', 'retransmissions', 'stopped', 'wouldStop'],
    terminals.map((terminal) => [terminal.poi, terminal.retransmissions, terminal.stopped, terminal.wouldStop]),
  );
  for (const note of notes) yield `\n${note}\n`;
}

function withAmounts(count: string, amounts: string): string {
  return printable(amounts ? `${count}, for ${amounts}` : count);
}

function* describeDoubles(title: string, doubles: Doubles): Generator<string> {
  const others = describeMoney(ofTypes(doubles, (type) => type !== 'sale'));
  const unknown = describeAmounts(doubles.unknown);
  yield `${title}: ${withAmounts(counted(doubles.count, 'double'), describeAmounts(doubles))}.\n`;
  if (unknown) yield `  Not in that sum: ${printable(unknown)} in sales whose outcome is unknown.\n`;
  if (others) yield `  Not in that sum: ${printable(others)}.\n`;
}

function* describeBatches({
  count,
  entries,
  repeated,
  repeatedCaptures,
  unreadable,
}: Report['batches']): Generator<string> {
  if (count === 0) return;
  yield `${counted(count, 'batch', 'batches')} came, with ${counted(entries, 'entry', 'entries')}. `;
  yield `${repeated} of these repeated an advice, and ${repeatedCaptures} an advice that captures (FCMV).\n`;
  if (unreadable > 0) yield `  ${counted(unreadable, 'batch', 'batches')} could not be read whole.\n`;
}

async function* section(title: string, headings: string[], rows: Cell[][]): AsyncGenerator<string> {
  if (rows.length === 0) return;
  yield `\n${title}\n`;
  yield* table(rows, { tableColumns: headings, cellsOf: (cells) => cells });
}

export function* describeOpen(open: Report['open']): Generator<string> {
  yield `Still open, of any day: ${open.count === 0 ? 'nothing' : counted(open.count, 'entry', 'entries')}.\n`;
  for (const kind of KINDS.filter((each) => open[each].count > 0))
    yield `  ${withAmounts(`${open[kind].count} ${kind}`, describeMoney(open[kind]))}.\n`;
}
