import { type Command, Option } from 'commander';
import { CONFIG_VARIABLE, type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { LEAVES } from '../config/schema.ts';
import { refuseDoubtfulValues } from './strict-options.ts';

/** Adds a command that takes every setting. */
export function command(parent: Command, usage: string, description: string): Command {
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
export function run<Options>(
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
