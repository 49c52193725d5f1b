#!/usr/bin/env node
import { Option } from 'commander';
import { type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { InputError } from '../operations/input.ts';
import { VERSION } from '../proxy/version.ts';
import { addBackOfficeCommands } from './back-office.ts';
import { Program } from './define.ts';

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

addBackOfficeCommands(program);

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
