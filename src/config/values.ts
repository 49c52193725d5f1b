import * as v from 'valibot';
import { causeOf } from '../runtime/cause.ts';
import { parseDatabaseUrl } from '../store/postgres/url.ts';

/** The kinds of value that settings take. All arrive as text, whether from a flag, the environment or the file. */

export type Value<T> = v.GenericSchema<string, T>;

export function value<T>(expected: string, parse: (text: string) => T | undefined): Value<T> {
  const message = `expected ${expected}`;
  return v.pipe(
    v.string(message),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      const parsed = parse(dataset.value.trim());
      if (parsed !== undefined) return parsed;
      addIssue({ message });
      return NEVER;
    }),
  );
}

export const text = value('text', (given) => given || undefined);
export const path = value('a path', (given) => given);

export function oneOf<const Choice extends string>(...choices: Choice[]): Value<Choice> {
  return value(`one of ${choices.join(', ')}`, (given) =>
    choices.find((choice) => choice.toLowerCase() === given.toLowerCase()),
  );
}

export const yesOrNo = value('true or false', (given) =>
  /^(?:true|yes|on|1)$/i.test(given) ? true : /^(?:false|no|off|0)$/i.test(given) ? false : undefined,
);

export function wholeNumber(least: number, most: number): Value<number> {
  return value(`a whole number from ${least} to ${most}`, (given) => {
    const number = /^\d+$/.test(given) ? Number(given) : NaN;
    return number >= least && number <= most ? number : undefined;
  });
}

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function parseDuration(given: string): number | undefined {
  if (!/^(?:\d+(?:\.\d+)? ?(?:ms|[smhd]) ?)+$/i.test(given)) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ''] of given.toLowerCase().matchAll(/([\d.]+) ?(ms|[smhd])/g)) {
    totalMs += Number(amount) * (MS_PER_UNIT[unit] ?? NaN);
  }
  return totalMs >= 1 && totalMs <= 3650 * 86_400_000 ? Math.round(totalMs) : undefined;
}

export const duration = value('a duration above zero with a unit (ms, s, m, h or d), such as 3m', parseDuration);

export const size = value('a size of at least 1MiB with a unit, such as 500MiB or 20GB', (given) => {
  const [, amount, prefix = '', binary] = /^(\d+(?:\.\d+)?) ?([kmgt])(i?)b?$/i.exec(given) ?? [];
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** ('kmgt'.indexOf(prefix.toLowerCase()) + 1);
  return bytes >= 1_000_000 ? Math.floor(bytes) : undefined;
});

/** A URL that holds no secret, and names only a place. */
export function endpoint(schemes: string[], { withPath = false } = {}): Value<URL> {
  const rest = withPath ? 'no user name' : 'no path or user name';
  return value(`a URL such as http://127.0.0.1:9000 (${schemes.join(', ')}), with ${rest}`, (given) => {
    const url = URL.parse(given);
    if (!url || !schemes.includes(url.protocol.slice(0, -1)) || url.hostname === '') return undefined;
    const lacksPort = url.port === '' && !url.protocol.startsWith('http');
    const hasPath = url.pathname.length > 1 || url.search !== '';
    return lacksPort || url.username !== '' || url.password !== '' || url.hash !== '' || (hasPath && !withPath)
      ? undefined
      : url;
  });
}

/** One URL, a YAML list of them, or text with a comma before each further one. */
export function endpoints(item: Value<URL>): v.GenericSchema<unknown, URL[]> {
  return v.pipe(
    v.unknown(),
    v.rawTransform(({ dataset: { value: given }, addIssue }) => {
      const parts: unknown[] = typeof given === 'string' ? given.split(/,(?=\s*\w+:\/\/)/) : [given].flat();
      const results = (parts.length > 0 ? parts : ['']).map((part) => v.safeParse(item, part));
      const message = results.find(({ success }) => !success)?.issues?.[0].message;
      if (message !== undefined) addIssue({ message });
      return results.map(({ output }) => output as URL);
    }),
  );
}

export const hostAndPort = value('a host and a port, such as 127.0.0.1:9464', (given) => {
  const [, host, port] = /^(?:http:\/\/)?(\[[\da-f:.]+\]|[\w.-]*):(\d{1,5})\/?$/i.exec(given) ?? [];
  return host === undefined ? undefined : (URL.parse(`tcp://${host || '0.0.0.0'}:${port}`) ?? undefined);
});

export const databaseUrl: Value<string> = v.pipe(
  text,
  v.rawCheck(({ dataset, addIssue }) => {
    try {
      if (dataset.typed) parseDatabaseUrl(dataset.value);
    } catch (error) {
      addIssue({ message: causeOf(error) });
    }
  }),
);

export const signerUrl = value('unix:/path/to/socket, or an http URL with no user name', (given) => {
  const url = URL.parse(given);
  return (url?.protocol === 'http:' && url.username + url.password === '') ||
    (url?.protocol === 'unix:' && url.host === '')
    ? url
    : undefined;
});

const atCommas = (given: unknown): unknown => (typeof given === 'string' ? given.split(',') : given);

/** For a list whose items may hold commas. */
export const asOneItem = (given: unknown): unknown => [given].flat();

/** A YAML list, or text that `split` makes one of. */
export function listOf<T>(item: Value<T>, split = atCommas): v.GenericSchema<unknown, T[]> {
  return v.pipe(v.unknown(), v.transform(split), v.array(item, 'expected a list'));
}

export const headerRow = wholeNumber(0, 1000);

/** Those that a settings file cannot hold as they are go by a name. */
const SEPARATORS = new Map([
  ['tab', '\t'],
  ['space', ' '],
  ['tilde', '~'],
]);

export const separatorNamed = (name: string): string => SEPARATORS.get(name) ?? name;
export const nameOfSeparator = (character: string): string =>
  [...SEPARATORS].find(([, each]) => each === character)?.[0] ?? character;

export const separator = value(
  'one character that is no letter, digit or quote, or one of tab, space and tilde',
  (given) => {
    const character = separatorNamed(given.toLowerCase().replace('\\t', 'tab'));
    return /^[^\p{L}\d"]$/u.test(character) ? nameOfSeparator(character) : undefined;
  },
);
