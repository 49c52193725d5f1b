#!/usr/bin/env node
import { Command, Option } from 'commander';
import { CONFIG_VARIABLE, type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { LEAVES } from '../config/schema.ts';
import { VERSION } from './version.ts';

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

function sourcesOf(options: Record<string, string | undefined>): Sources {
  return {
    file: options.config ?? (process.env[CONFIG_VARIABLE] || undefined),
    environment: process.env,
    flags: Object.fromEntries(flags.map(({ name, option }) => [name, options[option.attributeName()]])),
  };
}

/** Each command's code is loaded only when it runs, which keeps the others quick and small. */
function run<Options>(
  target: Command,
  action: (loaded: Loaded, options: Options, operands: string[]) => Promise<void>,
): void {
  for (const { option } of flags) target.addOption(option);
  target.action(() => action(loadSettings(sourcesOf(target.opts())), target.opts() as Options, target.args));
}

run(command(program, 'serve', 'Run the proxy.'), async (loaded) => (await import('./serve.ts')).serve(loaded));

run(command(program, 'check', 'Validate the settings and the store, and print the settings.'), async (loaded) =>
  (await import('./check.ts')).check(loaded),
);

run<{ once?: true }>(
  command(
    program,
    'demo',
    'Run a proxy, a simulated host and a terminal, and show what happens to a lost response.',
  ).option('--once', 'exit at the end of the story'),
  async (loaded, { once }) => (await import('./demo.ts')).demo(loaded, once === true),
);

try {
  await program.parseAsync();
} catch (error) {
  for (const line of (error instanceof Error ? error.message : String(error)).split('\n'))
    console.error(`nexo-once: ${line}`);
  process.exitCode = 1;
}
