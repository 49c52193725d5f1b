#!/usr/bin/env node
import { Option } from 'commander';
import { type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { KINDS } from '../ledger/entry.ts';
import { InputError } from '../operations/input.ts';
import { VERSION } from '../proxy/version.ts';
import { Program } from './define.ts';

const TIME = 'an ISO time (UTC if it has no zone), or an age such as 2h';
const REASON = 'why, for the audit trail';
const BY = 'a name to add to the system user, for the audit trail';

const program = new Program('nexo-once')
  .description("Keeps retransmitted nexo advices from reaching an acquirer's host twice.")
  .version(VERSION)
  .showHelpAfterError('(add --help for usage)');

/** A running proxy outlives a mistake in its settings file, and must still be drained when its pod stops. */
function loadDespiteFile(sources: Sources): Loaded {
  try {
    return loadSettings(sources);
  } catch {
    return loadSettings({ ...sources, file: undefined });
  }
}

program.add('serve', 'Run the proxy.').runs(async () => (await import('./commands/serve.ts')).serve);

program
  .add('demo', 'Run a proxy, a simulated host and a terminal, and show what happens to a lost response.')
  .option('--once', 'exit at the end of the story')
  .runs(async () => (await import('./commands/demo.ts')).demo);

program
  .add('check', 'Validate the settings and the store, and print the settings.')
  .runs(async () => (await import('./commands/check.ts')).check);

program
  .add('init', 'Make the store. Run it once, never at each start.')
  .option('--after-loss', 'also mark the store, new or not, as having forgotten advices')
  .runs(async () => (await import('./commands/store.ts')).init);

const unresolved = program.command('unresolved').description('List and resolve what needs a person.');

unresolved
  .add('list', 'Print the worklist.')
  .withFormats()
  .addOption(new Option('--kind <kind>', 'only this kind').choices(KINDS))
  .runs(async () => (await import('./commands/operator.ts')).list);

unresolved
  .add('resolve [ids...]', 'Resolve entries of the worklist. It takes effect at once.')
  .option('--processed', 'the host has it: answer retransmissions')
  .option('--rspn <code>', 'with --processed, what the host answered (default APPR, or SUCCESSFUL for QOSPAY)')
  .option('--not-processed', 'the host does not have it: forward the next retransmission')
  .option('--close', 'take an undelivered or doubled entry off the list')
  .requiredOption('--reason <text>', REASON)
  .option('--by <name>', BY)
  .option('--file <file>', 'more ids: one a line, or a CSV with id and txRef columns; - for standard input')
  .option('--dry-run', 'say what would be done, and do nothing')
  .runs(async () => (await import('./commands/operator.ts')).resolve);

unresolved
  .add('deliver [ids...]', 'Have the running proxy send kept, undelivered advices to the host.')
  .requiredOption('--reason <text>', REASON)
  .option('--anyway', 'even if the rest of a sale holds one back')
  .option('--by <name>', BY)
  .option('--file <file>', 'more ids, as for resolve')
  .option('--dry-run', 'say what would be done, and do nothing')
  .runs(async () => (await import('./commands/operator.ts')).deliver);

unresolved
  .add('reopen [ids...]', 'Undo the last resolution of each entry, and say what happened meanwhile.')
  .requiredOption('--reason <text>', REASON)
  .option('--by <name>', BY)
  .option('--file <file>', 'more ids, as for resolve')
  .option('--run <id>', 'in place of ids, undo a whole reconciliation or bulk resolution')
  .option('--dry-run', 'say what would be done, and do nothing')
  .runs(async () => (await import('./commands/operator.ts')).reopen);

program
  .add('find', 'Print advices, oldest first, with how often each was forwarded and the rest of its sale.')
  .withFormats()
  .option('--poi <id>', 'only this terminal')
  .option('--tx-ref <reference>', 'only the sales with this transaction reference')
  .option('--auth-code <code>', 'only the sales with this authorisation code')
  .option('--amount <decimal>', 'only this amount')
  .option('--merchant <id>', 'only this merchant')
  .option('--id <id>', 'only this entry')
  .option('--since <time>', `only those that arrived since ${TIME}`)
  .option('--until <time>', 'only those that arrived before this time')
  .option('--sold-since <time>', 'only those made at the terminal since this time')
  .option('--sold-until <time>', 'only those made at the terminal before this time')
  .runs(async () => (await import('./commands/operator.ts')).find);

program
  .add('reconcile <file>', "Compare the host's bookings (CSV, or - for standard input) with the advices.")
  .withFormats()
  .option(
    '--columns <pairs>',
    'the heading or position of poi, txRef, amount or minorAmount, returnedAmount, currency, type and time, such as poi=Terminal,txRef=#3',
  )
  .option(
    '--where <test>',
    'which rows are bookings, such as Status=OK,SETTLED or #1!=T; it may be repeated',
    (test: string, others?: string[]) => [...(others ?? []), test],
  )
  .option('--header-row <n>', 'the row that has the headings, or 0 for none')
  .option('--separator <character>', 'what stands between cells: one character, tab, space or tilde')
  .option('--reversal-types <values>', 'the types that mark a reversal or cancellation, such as REV,VOID')
  .option('--refund-types <values>', 'the types that mark a refund')
  .addOption(new Option('--decimal-mark <mark>', 'for a file whose amounts do not show it').choices(['.', ',']))
  .option('--since <time>', `the file has every booking since ${TIME}`)
  .option('--until <time>', 'and before this time')
  .option('--expect-rows <n>', 'stop unless the file has this many bookings')
  .option('--expect-total <amount>', 'stop unless its bookings add up to this')
  .option('--summary', 'print counts, totals and notes in place of the findings; with --json, as one object')
  .option('--exit-code', 'exit with 3 if anything of the period still needs a person')
  .option('--apply', 'resolve the booked and absent advices, as one run; without it nothing changes')
  .addOption(new Option('--only <finding>', 'apply only these').choices(['booked']))
  .option('--reason <text>', `with --apply, ${REASON}`)
  .option('--by <name>', BY)
  .runs(async () => (await import('./commands/reconcile.ts')).reconcile);

program
  .add('report', 'Print the doubles that were stopped or only observed, the batches, and what is still open.')
  .option('--since <time>', `only advices that arrived since ${TIME}`)
  .option('--until <time>', 'only those that arrived before this time')
  .option('--json', 'print a JSON object')
  .runs(async () => (await import('./commands/report.ts')).report);

program
  .add('audit', 'Print the audit trail, oldest first.')
  .withFormats()
  .option('--since <time>', `only records since ${TIME}`)
  .option('--until <time>', 'only records before this time')
  .option('--run <id>', 'only the records of this reconciliation or bulk resolution')
  .addOption(
    new Option('--verify', 'check that no record was changed or removed').conflicts(['since', 'until', 'run', 'csv']),
  )
  .runs(async () => (await import('./commands/operator.ts')).audit);

program
  .add('reference <operation>', 'Print the next QOSPAY reference, such as COL-20270131-000001.')
  .runs(async () => (await import('./commands/store.ts')).reference);

program
  .add('backup <file>', 'Copy the SQLite store to a new file, safely under traffic.')
  .option('--copy-later', 'do not count it as a success until --copied says so')
  .addOption(
    new Option(
      '--copied <sha256>',
      "make no backup; check that a copy has the file's hash, and delete the file",
    ).conflicts('copyLater'),
  )
  .runs(async () => (await import('./commands/backup.ts')).backup);

program
  .add('drain', 'Make the proxy on this machine stop accepting, and wait for what is in flight.')
  .option('--after <duration>', 'go on serving for this long first')
  .runs(async () => (await import('./commands/drain.ts')).drain, loadDespiteFile);

program
  .add('simulate-host', 'Run a simulated legacy host at --listen, for trying a deployment.')
  .option('--bookings', 'print each advice that is booked, as a line of JSON')
  .option('--delay <duration>', 'take this long over each reply')
  .option('--lose-every <n>', 'process every nth message, and close the connection in place of its reply')
  .option('--max-connections <n>', 'accept and drop connections past this many')
  .option('--one-message', 'serve one message on each connection, and close it without notice')
  .option('--bare-lf', 'end the lines of HTTP replies with LF alone')
  .option('--interim', 'send an empty frame, or "100 Continue", before each reply')
  .option('--out-of-order', 'over TCP, take a random part of --delay, so that replies pass each other')
  .runs(async () => (await import('./commands/simulate-host.ts')).simulateHost);

program
  .add('copy-store', 'Copy the SQLite store in dataDir into the database at store.url.')
  .runs(async () => (await import('./commands/store.ts')).copyStore);

program
  .add('console', 'Serve the web console for the back office.')
  .runs(async () => (await import('./commands/console.ts')).serveConsole);

try {
  await program.parseAsync();
} catch (error) {
  const field = error instanceof InputError ? error.field : undefined;
  const flag = field === undefined ? '' : `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()}: `;
  for (const line of (flag + (error instanceof Error ? error.message : String(error))).split('\n'))
    console.error(`nexo-once: ${line}`);
  process.exitCode = 1;
}
