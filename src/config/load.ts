import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { getDotPath, safeParse } from 'valibot';
import { causeOf } from '../ledger/cause.ts';
import { LEAVES, type Settings, schema } from './schema.ts';
import { type Leaf, isTree } from './setting.ts';

export const CONFIG_VARIABLE = 'NEXO_ONCE_CONFIG';

/** Kubernetes sets these in every pod for a Service whose name starts with nexo-once. */
const SERVICE_LINK = /_(?:SERVICE_(?:HOST|PORT\w*)|PORT(?:_\d+_\w+)?)$/;

/** A setting is wrong. The message names it, and never repeats its value, which may be a secret. */
export class ConfigError extends Error {}

export interface Sources {
  file?: string;
  environment?: NodeJS.ProcessEnv;
  /** By setting name, such as `store.keyFile`. */
  flags?: Record<string, string | undefined>;
}

type Tree = Record<string, unknown>;

export interface Loaded {
  settings: Settings;
  sources: Sources;
  /** What was given for a setting, before parsing. */
  given(leaf: Leaf): unknown;
}

/** A flag beats the environment, which beats the file. */
export function loadSettings(sources: Sources): Loaded {
  const { file, environment = {}, flags = {} } = sources;
  const known = new Set([CONFIG_VARIABLE, ...LEAVES.map(({ variable }) => variable)]);
  const stray = Object.keys(environment).find(
    (name) => name.startsWith('NEXO_ONCE_') && !known.has(name) && !SERVICE_LINK.test(name),
  );
  if (stray !== undefined)
    throw new ConfigError(`${stray}: unknown setting; expected one that \`nexo-once serve --help\` lists`);

  const tree = file === undefined ? {} : readFile(file);
  for (const leaf of LEAVES) {
    const text = flags[leaf.name] ?? environment[leaf.variable];
    if (text === undefined || text.trim() === '') continue;
    const structured = leaf.structured && /^\s*[[{]|: /.test(text);
    put(tree, leaf.keys, tidy(structured ? parseYaml(text, leaf.name) : text, leaf.keys.at(-1) ?? '', '.'));
  }

  const result = safeParse(schema, tree);
  if (!result.success)
    throw new ConfigError(
      result.issues.map((issue) => `${getDotPath(issue)?.slice(0, 100)}: ${issue.message}`).join('\n'),
    );
  const given = ({ keys }: Leaf): unknown =>
    keys.reduce<unknown>((node, key) => (isTree(node) ? node[spellingIn(node, key)] : undefined), tree);
  return { settings: result.output, sources, given };
}

function readFile(file: string): Tree {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new ConfigError(`${file}: cannot be read (${causeOf(error)})`);
  }
  if (/[\0\uFFFD]/.test(text.replace(/(?:^|\s)#[^\n\0]*/g, '')))
    throw new ConfigError(`${file}: expected UTF-8; save it in that encoding`);
  const tree = tidy(parseYaml(text, file), '', dirname(file)) ?? {};
  if (!isTree(tree)) throw new ConfigError(`${file}: expected settings, one \`name: value\` a line`);
  return tree;
}

/** With the failsafe schema every value stays text, so the POI 00012345 is not read as a number. */
function parseYaml(text: string, source: string): unknown {
  // Loaded on first use: a proxy with no file has no need of it.
  const { parseDocument } = createRequire(import.meta.url)('yaml') as typeof import('yaml');
  const document = parseDocument(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), {
    schema: 'failsafe',
    merge: true,
  });
  const [error] = document.errors;
  if (error) throw new ConfigError(`${source}: not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '')}`);
  try {
    return document.toJS();
  } catch (aliasError) {
    throw new ConfigError(`${source}: not valid YAML: ${causeOf(aliasError)}`);
  }
}

/** Drops empty values, and makes paths absolute: those in a file are relative to that file. */
function tidy(node: unknown, key: string, base: string): unknown {
  if (Array.isArray(node)) return node.map((item) => tidy(item, '', base));
  if (isTree(node)) {
    const entries = Object.entries(node).map(([name, part]) => [name, tidy(part, name, base)] as const);
    return Object.fromEntries(entries.filter(([, part]) => part !== undefined));
  }
  if (typeof node !== 'string' || /^(?:|~|null)$/i.test(node.trim())) return undefined;
  return /(?:File|Dir)$/i.test(key)
    ? resolve(
        base,
        node.trim().replace(/^~(?=\/)/, () => homedir()),
      )
    : node;
}

function spellingIn(tree: Tree, name: string): string {
  return Object.keys(tree).find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
}

function put(tree: Tree, [name = '', ...deeper]: string[], given: unknown): void {
  const key = spellingIn(tree, name);
  if (deeper.length === 0) tree[key] = given;
  else if (isTree((tree[key] ??= {}))) put(tree[key] as Tree, deeper, given);
}
