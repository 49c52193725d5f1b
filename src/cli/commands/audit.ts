import type { Loaded } from '../../config/load.ts';
import { auditCsv, auditTable, auditTrail, verifyTrail } from '../../operations/audit.ts';
import { withBooks } from '../../operations/books.ts';
import { counted } from '../../operations/formats.ts';
import { type TypedPeriod, periodOf } from '../../operations/period.ts';
import { runIdOf } from '../../operations/runs.ts';
import { type FormatOptions, printRows } from '../print.ts';

export async function audit(
  { settings }: Loaded,
  options: FormatOptions & TypedPeriod & { verify?: true; run?: string },
): Promise<void> {
  if (!options.verify) {
    const filter = {
      ...periodOf(options, Date.now()),
      run: options.run === undefined ? undefined : runIdOf(options.run),
    };
    return withBooks(settings, (books) =>
      printRows(auditTrail(books, filter), options, { csv: auditCsv, table: auditTable }),
    );
  }
  const result = await withBooks(settings, verifyTrail);
  const { records, faults, first, last } = result;
  if (options.json) console.log(JSON.stringify(result));
  if (faults.length > 0) throw new Error([...faults, 'the audit trail is not as it was written'].join('\n'));
  if (options.json) return;
  console.log(`The audit trail is intact: ${counted(records, 'record')}${first ? ` since ${first.time}` : ''}.`);
  if (last)
    console.log(`The last is number ${last.id}, with the hash ${last.hash}. The proxy's log should end with the same.`);
}
