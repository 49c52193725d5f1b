import { Listed } from '../../ledger/entry.ts';
import { HELD_AFTER_LOSS, TERMINAL_CLOCK_ERROR_MS } from '../../ledger/loss.ts';
import { undoes } from '../../ledger/sale.ts';
import { parseTime } from '../../ledger/terminal-time.ts';
import { Sales } from '../../store/sales.ts';
import { type EntryRow, plainId } from '../../store/search.ts';
import type { Books } from '../books.ts';
import { lastHeardOn, lastSentOn } from '../find.ts';
import type { FileFacts } from './booking-file.ts';
import type { Worksheet } from './worksheet.ts';

/** Which unknown advices a whole file shows to be absent (U6). A wrong answer lets one be booked twice. */

export interface WholePeriod {
  sinceMs: number;
  untilMs: number;
}

export interface Absence {
  entry: EntryRow;
  /** Why the lack of its row proves nothing. */
  doubt: string | undefined;
}

/** The unknowns that no row can be of, and whose time the file covers. */
export async function absences(
  books: Books,
  sheet: Worksheet,
  facts: FileFacts,
  period: WholePeriod,
): Promise<Absence[]> {
  const { search, settings, clock } = books;
  // No file is whole for a time that has not come.
  const untilMs = Math.min(period.untilMs, clock.wallMs());
  const isCovered = (entry: EntryRow): boolean =>
    entry.arrivedAt >= period.sinceMs &&
    (entry.extraForwards ? lastHeardOn(entry) : lastSentOn(entry)) + settings.hold <= untilMs;

  const found: Absence[] = [];
  for await (const listed of search.entries({ listed: Listed.unknown, ...period })) {
    const entries = sheet.untouched(listed).filter((entry) => facts.hasTypes || !undoes(entry));
    const relativesOf = await new Sales(search).relativesOf(entries);
    const notesOf = await search.notes(entries);
    const namesakes = await search.byReferences(
      entries.map(({ txRef, poi }) => ({
        txRef: plainId(txRef ?? ''),
        poi: facts.hasTerminals ? plainId(poi ?? '') : null,
      })),
    );
    entries.forEach((entry, index) => {
      const tries = [
        entry,
        ...relativesOf(entry).advice.filter(({ state }) => ['unknown', 'sent', 'waiting'].includes(state)),
      ];
      if (!tries.every((each) => each.state === 'unknown' && isCovered(each))) return;
      const wasReversed =
        !undoes(entry) && namesakes[index]?.some((it) => undoes(it) && it.arrivedAt >= entry.arrivedAt);
      const forgotten = notesOf(entry.id).findLast(({ action }) => action === HELD_AFTER_LOSS);
      const doubts: [applies: boolean | undefined, doubt: string][] = [
        [
          entry.txRef === null || (facts.hasTerminals && entry.poi === null),
          'it has no reference or no terminal to look for',
        ],
        [entry.code !== null, 'the host has said that it has this reference, with another amount'],
        [
          forgotten && earliestSale(entry) < period.sinceMs,
          'the store forgot its original, which may have come before the file begins',
        ],
        [forgotten && forgotten.at > untilMs, 'the store may have forgotten a try from after the file ends'],
        [wasReversed && !facts.hasTypes, 'it has a reversal, and the file may leave out both'],
      ];
      const doubt = doubts.find(([applies]) => applies)?.[1];
      found.push({ entry, doubt });
    });
  }
  doubtMisspelled(found, sheet, facts);
  return found;
}

function earliestSale({ txTime }: EntryRow): number {
  return (parseTime(txTime)?.ms ?? -Infinity) - TERMINAL_CLOCK_ERROR_MS;
}

/** An unseen row may be the advice's own: with a spoilt id, or with a type that should have been named a reversal. */
function doubtMisspelled(found: Absence[], sheet: Worksheet, { hasTerminals }: FileFacts): void {
  // A spreadsheet keeps 15 digits of a number and may group them, and a wrong code page spoils accented letters.
  const blurred = (id: string | null): string =>
    plainId((id ?? '').replace(/[^a-z\d]/gi, '')).replace(/^(\d{15})\d+$/, '$1');
  const keyOf = ({ poi, txRef }: { poi: string | null; txRef: string | null }): string =>
    `${hasTerminals ? blurred(poi) : ''} ${blurred(txRef)}`;
  const rows = new Map<string, number | undefined>(found.map(({ entry }) => [keyOf(entry), undefined]));
  if (rows.size === 0) return;
  for (const page of sheet.findings('unseen')) {
    for (const noted of page) {
      const booking = sheet.booking(noted.rows[0]);
      if (booking && rows.has(keyOf(booking))) rows.set(keyOf(booking), booking.row);
    }
  }
  for (const absence of found) {
    const row = rows.get(keyOf(absence.entry));
    if (row !== undefined) absence.doubt ??= `row ${row} may be it`;
  }
}
