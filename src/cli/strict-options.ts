import type { Command, Option } from 'commander';

/**
 * Refuses what the parser would take in silence: a second value, which replaces the first, and the traces of a shell
 * variable that was not set. Settings have their own rule for an empty value.
 */
export function refuseDoubtfulValues(command: Command, isSetting: (option: Option) => boolean): void {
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
