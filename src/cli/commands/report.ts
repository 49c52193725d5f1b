import type { Loaded } from '../../config/load.ts';
import { withBooks } from '../../operations/books.ts';
import { type Cell, counted, printable, table } from '../../operations/formats.ts';
import { type TypedPeriod, periodOf } from '../../operations/period.ts';
import { type Report, report as reportOn } from '../../operations/report.ts';
import { type Money, describeAmounts } from '../../operations/totals.ts';
import { type FormatOptions, print } from '../print.ts';

export async function report({ settings }: Loaded, options: FormatOptions & TypedPeriod): Promise<void> {
  const period = periodOf(options, Date.now());
  const result = await withBooks(settings, (books) => reportOn(books, period));
  await print(options.json ? [`${JSON.stringify(result, null, 2)}\n`] : describe(result));
}

async function* describe(result: Report): AsyncGenerator<string> {
  const { since, until, advices, stopped, wouldStop, wouldReject, days, terminals, notes } = result;
  const doubles = (money: Money): string =>
    printable([counted(money.count, 'double'), describeAmounts(money)].filter(Boolean).join(', for '));
  yield `${counted(advices, 'advice')} arrived${since ? ` since ${since}` : ''}${until ? ` before ${until}` : ''}.\n`;
  yield `Stopped: ${doubles(stopped)}.\n`;
  yield `Forwarded in observe mode, which enforce mode would have stopped: ${doubles(wouldStop)}.\n`;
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

async function* section(title: string, headings: string[], rows: Cell[][]): AsyncGenerator<string> {
  if (rows.length === 0) return;
  yield `\n${title}\n`;
  yield* table(rows, { headings, cellsOf: (cells) => cells, whenEmpty: '' });
}
