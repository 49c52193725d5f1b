#!/usr/bin/env node
import { Command, Option } from 'commander';
import { CONFIG_VARIABLE, type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { LEAVES } from '../config/schema.ts';
import { KINDS } from '../ledger/entry.ts';
import type { ResolveOptions } from './commands/operator.ts';
import type { FormatOptions } from './print.ts';
import { refuseDoubtfulValues } from './strict-options.ts';
import { VERSION } from '../proxy/version.ts';

const program = new Command('nexo-once')
  .description("Keeps retransmitted nexo advices from reaching an acquirer's host twice.")
  .version(VERSION)
  .showHelpAfterError('(add --help for usage)');

/** Adds a command that takes every setting. */
function command(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).option('--config <file>', `YAML settings (${CONFIG_VARIABLE})`);
}

const flags = LEAVES.map((leaf) => {
  const fallback = leaf.fallback === undefined ? '' : `; default ${leaf.fallback}`;
  const option = new Option(`${leaf.flag} <value>`, `${leaf.about} (${leaf.variable}${fallback})`).helpGroup(
    'Settings:',
  );
  return { name: leaf.name, option };
});

const isSetting = (option: Option): boolean => flags.some((flag) => flag.option === option);

function sourcesOf(options: Record<string, string | undefined>): Sources {
  return {
    file: options.config ?? process.env[CONFIG_VARIABLE],
    environment: process.env,
    flags: Object.fromEntries(flags.map(({ name, option }) => [name, options[option.attributeName()]])),
  };
}

/** Each command's code is loaded only when it runs, which keeps the others quick and small. */
function run<Options>(
  target: Command,
  action: (loaded: Loaded, options: Options, operands: string[]) => Promise<void>,
  load = loadSettings,
): void {
  // Every command takes them, but only one help page needs to list them all.
  for (const { option } of flags) target.addOption(option);
  refuseDoubtfulValues(target, isSetting);
  if (target.name() !== 'serve') {
    const visibleOptions = (shown: Command): Option[] => shown.options.filter((option) => !isSetting(option));
    target
      .configureHelp({ visibleOptions })
      .addHelpText('after', '\nIt also takes every setting that `nexo-once serve --help` lists.');
  }
  target.action(() => action(load(sourcesOf(target.opts())), target.opts() as Options, target.args));
}

/** A running proxy outlives a mistake in its settings file, and must still be drained when its pod stops. */
function loadDespiteFile(sources: Sources): Loaded {
  try {
    return loadSettings(sources);
  } catch {
    return loadSettings({ ...sources, file: undefined });
  }
}

const withFormats = (target: Command): Command =>
  target.addOption(new Option('--json', 'print a JSON array').conflicts('csv')).option('--csv', 'print CSV');

run(command(program, 'serve', 'Run the proxy.'), async (loaded) => (await import('./commands/serve.ts')).serve(loaded));

run<{ once?: true }>(
  command(
    program,
    'demo',
    'Run a proxy, a simulated host and a terminal, and show what happens to a lost response.',
  ).option('--once', 'exit at the end of the story'),
  async (loaded, { once }) => (await import('./commands/demo.ts')).demo(loaded, once === true),
);

run(command(program, 'check', 'Validate the settings and the store, and print the settings.'), async (loaded) =>
  (await import('./commands/check.ts')).check(loaded),
);

run<{ afterLoss?: true }>(
  command(program, 'init', 'Make the store. Run it once, never at each start.').option(
    '--after-loss',
    'also mark the store, new or not, as having forgotten advices',
  ),
  async (loaded, { afterLoss }) => (await import('./commands/init.ts')).init(loaded, afterLoss === true),
);

const unresolved = program.command('unresolved').description('List and resolve what needs a person.');

run<FormatOptions>(
  withFormats(command(unresolved, 'list', 'Print the worklist.')).addOption(
    new Option('--kind <kind>', 'only this kind').choices(KINDS),
  ),
  async (loaded, options) => (await import('./commands/operator.ts')).list(loaded, options),
);

run<ResolveOptions>(
  command(unresolved, 'resolve [ids...]', 'Resolve entries of the worklist. It takes effect at once.')
    .option('--processed', 'the host has it: answer retransmissions')
    .option('--rspn <code>', 'with --processed, what the host answered (default APPR, or SUCCESSFUL for QOSPAY)')
    .option('--not-processed', 'the host does not have it: forward the next retransmission')
    .option('--close', 'take an undelivered or doubled entry off the list')
    .requiredOption('--reason <text>', 'why, for the audit trail')
    .option('--by <name>', 'who, for the audit trail (default: the user)')
    .option('--file <file>', 'more ids: one a line, or a CSV with id and txRef columns; - for standard input')
    .option('--dry-run', 'say what would be done, and do nothing'),
  async (loaded, options, ids) => (await import('./commands/operator.ts')).resolve(loaded, options, ids),
);

run<ResolveOptions>(
  command(unresolved, 'reopen [ids...]', 'Undo the last resolution of each entry, and say what happened meanwhile.')
    .requiredOption('--reason <text>', 'why, for the audit trail')
    .option('--by <name>', 'who, for the audit trail (default: the user)')
    .option('--file <file>', 'more ids, as for resolve')
    .option('--dry-run', 'say what would be done, and do nothing'),
  async (loaded, options, ids) => (await import('./commands/operator.ts')).reopen(loaded, options, ids),
);

run<FormatOptions>(
  withFormats(command(program, 'find', 'Print the summaries of advices, oldest first.'))
    .option('--poi <id>', 'only this terminal')
    .option('--tx-ref <reference>', 'only this transaction reference')
    .option(
      '--since <time>',
      'only those that arrived since an ISO time (UTC if it has no zone), or within an age such as 2h',
    ),
  async (loaded, options) => (await import('./commands/operator.ts')).find(loaded, options),
);

run(
  command(program, 'reference <operation>', 'Print the next QOSPAY reference, such as COL-20270131-000001.'),
  async (loaded, _options, [operation = '']) => (await import('./commands/reference.ts')).reference(loaded, operation),
);

run(
  command(program, 'backup <file>', 'Copy the SQLite store to a new file, safely under traffic.'),
  async (loaded, _options, [file = '']) => (await import('./commands/backup.ts')).backup(loaded, file),
);

run<{ after?: string }>(
  command(program, 'drain', 'Make the proxy on this machine stop accepting, and wait for what is in flight.').option(
    '--after <duration>',
    'go on serving for this long first',
  ),
  async (loaded, { after }) => (await import('./commands/drain.ts')).drain(loaded, after),
  loadDespiteFile,
);

run(
  command(program, 'simulate-host', 'Run a simulated legacy host at --listen, for trying a deployment.'),
  async (loaded) => (await import('./commands/simulate-host.ts')).simulateHost(loaded),
);

run(
  command(program, 'copy-store', 'Copy the SQLite store in dataDir into the database at store.url.'),
  async (loaded) => (await import('./commands/copy-store.ts')).copyStore(loaded),
);

try {
  await program.parseAsync();
} catch (error) {
  for (const line of (error instanceof Error ? error.message : String(error)).split('\n'))
    console.error(`nexo-once: ${line}`);
  process.exitCode = 1;
}
