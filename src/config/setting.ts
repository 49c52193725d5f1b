import * as v from 'valibot';

/** One declaration gives a setting its key, flag, variable, help and line in the reference. */

interface Declaration {
  about: string;
  fallback?: string;
  /** A list or a table, which a flag or a variable gives as YAML. */
  structured: boolean;
  secret?: boolean;
}

export interface Leaf extends Declaration {
  keys: string[];
  name: string;
  flag: string;
  variable: string;
  /** For an image or a manifest. The file overrides the first, and must agree with the second. */
  defaultVariable: string;
  fixedVariable: string;
}

type Table<Entries extends v.ObjectEntries> = v.GenericSchema<
  unknown,
  v.InferOutput<v.ObjectSchema<Entries, undefined>>
>;

const declarations = new WeakMap<object, Declaration>();
const groups = new WeakMap<object, v.ObjectEntries>();

export function setting<Type extends v.GenericSchema>(
  type: Type,
  fallback: v.InferInput<Type> & {},
  about: string,
): v.OptionalSchema<Type, {}> {
  const schema = v.optional(type, fallback);
  const shown = typeof fallback === 'string' ? fallback : Array.isArray(fallback) ? fallback.join(', ') : '';
  declarations.set(schema, { about, fallback: shown || undefined, structured: type.type !== 'string' });
  return schema;
}

export function optional<Type extends v.GenericSchema>(
  type: Type,
  about: string,
  { secret = false } = {},
): v.OptionalSchema<Type, undefined> {
  const schema = v.optional(type);
  declarations.set(schema, { about, secret, structured: type.type !== 'string' });
  return schema;
}

export function isTree(node: unknown): node is Record<string, unknown> {
  return typeof node === 'object' && node !== null && !Array.isArray(node);
}

/** Named values. Letter case in a name is forgiven, unless that would make two names one. */
export function table<Entries extends v.ObjectEntries>(entries: Entries): Table<Entries> {
  const names = Object.keys(entries);
  const spelled = (given: Record<string, unknown>): Record<string, unknown> => {
    const keys = Object.keys(given).map((key) => names.find((name) => name.toLowerCase() === key.toLowerCase()) ?? key);
    return new Set(keys).size < keys.length
      ? given
      : Object.fromEntries(Object.values(given).map((part, index) => [keys[index], part]));
  };
  return v.pipe(
    v.custom<Record<string, unknown>>(isTree, `expected names with values (${names.join(', ')})`),
    v.transform(spelled),
    v.strictObject(entries, ({ expected }) =>
      expected === 'never' ? `unknown setting; expected one of ${names.join(', ')}` : 'expected a value',
    ) as never,
  );
}

export function group<Entries extends v.ObjectEntries>(entries: Entries): v.OptionalSchema<Table<Entries>, {}> {
  const schema = v.optional(v.object(entries) as Table<Entries>, {});
  groups.set(schema, entries);
  return schema;
}

export function leavesOf(schema: object, keys: string[] = []): Leaf[] {
  const declaration = declarations.get(schema);
  if (!declaration)
    return Object.entries(groups.get(schema) ?? {}).flatMap(([key, part]) => leavesOf(part, [...keys, key]));
  const words = keys.join('-').replace(/[A-Z]/g, '-$&').toLowerCase();
  const capitals = words.replaceAll('-', '_').toUpperCase();
  const variables = {
    variable: `NEXO_ONCE_${capitals}`,
    defaultVariable: `NEXO_ONCE_DEFAULT_${capitals}`,
    fixedVariable: `NEXO_ONCE_FIXED_${capitals}`,
  };
  return [{ ...declaration, keys, name: keys.join('.'), flag: `--${words}`, ...variables }];
}

export function valueAt(settings: object, { keys }: Leaf): unknown {
  return keys.reduce<unknown>((part, key) => (part as Record<string, unknown>)[key], settings);
}
