import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { getDotPath, safeParse } from 'valibot';
import { causeOf } from '../runtime/cause.ts';
import { addressOf } from '../transport/dialer.ts';
import { routesOf } from './routes.ts';
import { LEAVES, type Settings, schema } from './schema.ts';
import { type Leaf, isTree, valueAt } from './setting.ts';

export const CONFIG_VARIABLE = 'NEXO_ONCE_CONFIG';

/** Kubernetes sets these in every pod for a Service whose name starts with nexo-once. */
const SERVICE_LINK = /_(?:SERVICE_(?:HOST|PORT\w*)|PORT(?:_\d+_\w+)?)$/;

const THE_FILE = 'the file';
const EMPTY = /^\s*(?:|~|null)\s*$/i;
/** The default of any other setting could move the store, trust a stranger or forward an advice twice. */
const MAY_BE_EMPTY =
  /^(?:admin|hold|logLevel|signerTimeout|statusUrl|store\.(?:lease|maxSize)|qospay\.(?:wait|safePaths)|(?:limits|poll)\..*)$/;

/** A setting is wrong. The message names it, and never repeats its value, which may be a secret. */
export class ConfigError extends Error {}

export interface Sources {
  file?: string;
  environment?: NodeJS.ProcessEnv;
  /** By setting name, such as `store.keyFile`. */
  flags?: Record<string, string | undefined>;
}

type Tree = Record<string, unknown>;

/** A setting's value before parsing, and the flag, variable or file that gave it. */
interface Choice {
  place: string;
  value: unknown;
}

export interface Loaded {
  settings: Settings;
  sources: Sources;
  /** What was given for a setting, before parsing. */
  given(leaf: Leaf): unknown;
}

/** A flag beats the environment, which beats the file, which beats what an image or a manifest sets. */
export function loadSettings(sources: Sources): Loaded {
  const { file, environment = {}, flags = {} } = sources;
  const known = new Set(LEAVES.flatMap((leaf) => [leaf.variable, leaf.defaultVariable, leaf.fixedVariable]));
  const stray = Object.keys(environment).find(
    (name) => name.startsWith('NEXO_ONCE_') && name !== CONFIG_VARIABLE && !known.has(name) && !SERVICE_LINK.test(name),
  );
  if (stray !== undefined)
    throw new ConfigError(`${stray}: unknown setting; expected one that \`nexo-once serve --help\` lists`);

  const inFile = file === undefined ? new Map<Leaf, unknown>() : byLeaf(readFile(file));
  const values = new Map<Leaf, unknown>();
  const places = new Map<string, string>();
  for (const leaf of LEAVES) {
    const chosen = choose(leaf, sources, inFile.get(leaf));
    if (!chosen) continue;
    values.set(leaf, chosen.value);
    if (chosen.place !== leaf.defaultVariable) places.set(leaf.name, chosen.place);
  }

  const hasListen = flags.listen !== undefined || places.get('listen') === THE_FILE;
  if (places.has('routes') && (hasListen || places.has('upstream')))
    throw new ConfigError(`${hasListen ? 'listen' : 'upstream'}: expected none beside routes; give each route its own`);

  const settings = parse(values);
  for (const leaf of LEAVES) {
    const fixed = fromText(leaf, environment[leaf.fixedVariable]);
    const name = leaf.name === 'listen' && settings.routes ? 'routes' : leaf.name;
    if (!fixed || places.get(name) !== THE_FILE) continue;
    const expected = departure(leaf, settings, parse(new Map([[leaf, fixed]])));
    if (expected !== undefined)
      throw new ConfigError(
        `${name}: the file does not agree with ${leaf.fixedVariable}, on which this deployment depends; ` +
          `expected ${expected}, or change that variable along with the ports and mounts that go with it`,
      );
  }
  return { settings, sources, given: (leaf) => values.get(leaf) };
}

function parse(values: Map<Leaf, unknown>): Settings {
  const tree: Tree = {};
  for (const [{ keys }, value] of values) put(tree, keys, value);
  const result = safeParse(schema, tree);
  if (result.success) return result.output;
  throw new ConfigError(
    result.issues.map((issue) => `${getDotPath(issue)?.slice(0, 100)}: ${issue.message}`).join('\n'),
  );
}

/** The first value that is not empty. An empty one is most often a template's variable that nobody set. */
function choose(leaf: Leaf, { flags = {}, environment = {} }: Sources, inFile: unknown): Choice | undefined {
  // In a file, `pois:` above lines that are commented out means none.
  const meansNone = leaf.structured && leaf.fallback === undefined;
  const inVariable = (place: string): Choice => ({ place, value: fromText(leaf, environment[place]) });
  const given = [
    { place: leaf.flag, value: fromText(leaf, flags[leaf.name]) },
    inVariable(leaf.variable),
    { place: THE_FILE, value: meansNone ? (inFile ?? undefined) : inFile },
    inVariable(leaf.fixedVariable),
    inVariable(leaf.defaultVariable),
  ].filter(({ value }) => value !== undefined);
  const chosen = given.find(({ value }) => value !== null);
  if (!chosen && given[0] && !MAY_BE_EMPTY.test(leaf.name))
    throw new ConfigError(`${leaf.name}: empty in ${given[0].place}; give it a value, or leave it out`);
  return chosen;
}

/** Null if the text is empty. */
function fromText(leaf: Leaf, text: string | undefined): unknown {
  if (text === undefined) return undefined;
  const structured = leaf.structured && /^\s*[[{]|: /.test(text);
  return tidy(structured ? parseYaml(text, leaf.name) : text, leaf.name, '.');
}

/** What was expected, if the settings depart from the fixed one. A listener's scheme is free, and so are more routes. */
function departure(leaf: Leaf, settings: Settings, fixed: Settings): string | undefined {
  const { name } = leaf;
  if (name === 'listen' || name === 'admin') {
    const wanted = addressOf(fixed[name]);
    const urls = name === 'listen' ? routesOf(settings).map(({ listen }) => listen) : [settings.admin];
    const fits = urls
      .map(addressOf)
      .some(({ host, port }) => port === wanted.port && [wanted.host, '::'].includes(host));
    return fits ? undefined : `the address ${fixed[name].hostname}:${wanted.port}`;
  }
  const [own, other] = [settings, fixed].map((tree) => JSON.stringify(valueAt(tree, leaf)));
  return own === other ? undefined : 'the same value or none';
}

/** Names may be nested or dotted, in any letter case. Those inside a setting's value, such as POI ids, stay whole. */
function byLeaf(tree: Tree, prefix = '', found = new Map<Leaf, unknown>()): Map<Leaf, unknown> {
  for (const [key, part] of Object.entries(tree)) {
    const name = prefix + key;
    const leaf = LEAVES.find((known) => known.name.toLowerCase() === name.toLowerCase());
    if (leaf && found.has(leaf)) throw new ConfigError(`${leaf.name}: given twice in the file; keep one`);
    if (leaf) found.set(leaf, part);
    else if (namesUnder(`${name}.`).length === 0) throw unknown(name);
    else if (isTree(part)) byLeaf(part, `${name}.`, found);
    else if (part !== null)
      throw new ConfigError(`${name}: expected names with values (${namesUnder(`${name}.`).join(', ')})`);
  }
  return found;
}

function namesUnder(prefix: string): string[] {
  const leaves = LEAVES.filter(({ name }) => name.toLowerCase().startsWith(prefix.toLowerCase()));
  return [...new Set(leaves.map(({ name }) => name.slice(prefix.length).replace(/\..*/, '')))];
}

function unknown(name: string): ConfigError {
  const siblings = namesUnder(name.slice(0, name.lastIndexOf('.') + 1));
  const expected =
    siblings.length > 0
      ? `one of ${siblings.join(', ')}`
      : 'one that `nexo-once serve --help` lists, with the parts of its value indented below it';
  return new ConfigError(`${name.slice(0, 100)}: unknown setting; expected ${expected}`);
}

/** `name` is what a failure is reported under. */
export function readNamedFile(name: string, file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    throw new ConfigError(`${name}: cannot be read (${causeOf(error)})`);
  }
}

function readFile(file: string): Tree {
  if (file.trim() === '') throw new ConfigError(`--config or ${CONFIG_VARIABLE}: empty; name a file, or leave it out`);
  const text = readNamedFile(file, file);
  // What a failed template leaves, and what a reload sees of a file that is being written.
  if (text.trim() === '') throw new ConfigError(`${file}: empty; expected settings, or at least a comment`);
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
  // Text that was copied from a web page has no-break spaces.
  const plain = text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replaceAll('\u00A0', ' ');
  const document = parseDocument(plain, { schema: 'failsafe', merge: true });
  const [error] = document.errors;
  if (error) throw new ConfigError(`${source}: not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '')}`);
  try {
    return document.toJS();
  } catch (aliasError) {
    throw new ConfigError(`${source}: not valid YAML: ${causeOf(aliasError)}`);
  }
}

/** Makes empty values null, and paths absolute: those in a file are relative to that file. */
function tidy(node: unknown, key: string, base: string): unknown {
  if (Array.isArray(node)) return node.map((item) => tidy(item, '', base));
  if (isTree(node))
    return Object.fromEntries(Object.entries(node).map(([name, part]) => [name, tidy(part, name, base)]));
  if (typeof node !== 'string' || EMPTY.test(node)) return null;
  return /(?:File|Dir)$/i.test(key)
    ? resolve(
        base,
        node.trim().replace(/^~(?=\/)/, () => homedir()),
      )
    : node;
}

function put(tree: Tree, [name = '', ...deeper]: string[], given: unknown): void {
  if (deeper.length === 0) tree[name] = given;
  else put((tree[name] ??= {}) as Tree, deeper, given);
}
