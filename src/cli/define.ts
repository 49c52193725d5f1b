import { Command, Option } from 'commander';
import { CONFIG_VARIABLE, type Loaded, type Sources, loadSettings } from '../config/load.ts';
import { LEAVES } from '../config/schema.ts';

type Action<Options> = (loaded: Loaded, options: Options, operands: string[]) => Promise<void>;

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

export class Program extends Command {
  override createCommand(name?: string): Program {
    return new Program(name);
  }

  /** Adds a command that takes every setting. Its options follow, and then `runs`. */
  add(usage: string, description: string): Program {
    return this.command(usage).description(description).option('--config <file>', `YAML settings (${CONFIG_VARIABLE})`);
  }

  withFormats(): this {
    return this.addOption(new Option('--json', 'print a JSON array').conflicts('csv')).option('--csv', 'print CSV');
  }

  /** Each command's code is loaded only when it runs, which keeps the others quick and small. */
  runs<Options>(importAction: () => Promise<Action<Options>>, load = loadSettings): void {
    // Every command takes them, but only one help page needs to list them all.
    for (const { option } of flags) this.addOption(option);
    refuseDoubtfulValues(this);
    if (this.name() !== 'serve') {
      this.configureHelp({ visibleOptions: ({ options }) => options.filter((option) => !isSetting(option)) });
      this.addHelpText('after', '\nIt also takes every setting that `nexo-once serve --help` lists.');
    }
    this.action(async () => {
      const loaded = load(sourcesOf(this.opts()));
      const action = await importAction();
      await action(loaded, this.opts() as Options, this.args);
    });
  }
}

/**
 * Refuses what the parser would take in silence: a second value, which replaces the first, and the traces of a shell
 * variable that was not set. Settings have their own rule for an empty value.
 */
function refuseDoubtfulValues(command: Command): void {
  for (const option of command.options.filter(({ required }) => required)) {
    let first: string | undefined;
    command.on(`option:${option.name()}`, (value: string) => {
      const isAnotherFlag = command.options.some(({ long }) => long === value.split('=')[0]);
      if (isAnotherFlag || (value.trim() === '' && value !== '\t' && !isSetting(option)))
        throw new Error(`${option.long}: expected a value after it`);
      // One that gathers its values has a parser for that.
      if (option.parseArg && !option.argChoices) return;
      if ((first ??= value) !== value) throw new Error(`${option.long}: given twice, with different values; keep one`);
    });
  }
}
