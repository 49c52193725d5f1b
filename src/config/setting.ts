import { z } from 'zod';

/** One declaration gives a setting its key, flag, variable, help and line in the reference. */

interface Declaration {
  about: string;
  fallback?: string;
  /** A list or a table, which a flag or a variable gives as YAML. */
  structured?: boolean;
  secret?: boolean;
}

export interface Leaf extends Declaration {
  keys: string[];
  name: string;
  flag: string;
  variable: string;
}

const declarations = new WeakMap<z.core.$ZodType, Declaration>();
const groups = new WeakMap<z.core.$ZodType, z.ZodRawShape>();

type Traits = Pick<Declaration, 'structured' | 'secret'>;

export function setting<Type extends z.ZodType>(
  type: Type,
  fallback: z.input<Type>,
  about: string,
  traits: Traits = {},
): z.ZodPrefault<Type> {
  const schema = z.prefault(type, fallback as never);
  const shown = typeof fallback === 'string' ? fallback : Array.isArray(fallback) ? fallback.join(', ') : '';
  declarations.set(schema, { about, fallback: shown || undefined, ...traits });
  return schema;
}

export function optional<Type extends z.ZodType>(type: Type, about: string, traits: Traits = {}): z.ZodOptional<Type> {
  const schema = z.optional(type);
  declarations.set(schema, { about, ...traits });
  return schema;
}

export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const names = Object.keys(shape);
  const explain = (issue: z.core.$ZodRawIssue): string =>
    issue.code === 'unrecognized_keys'
      ? `unknown setting; expected one of ${names.join(', ')}`
      : `expected keys and values (${names.join(', ')})`;
  return z.strictObject(shape, { error: explain });
}

export function group<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const schema = z.prefault(table(shape), {} as never);
  groups.set(schema, shape);
  return schema;
}

export function leavesOf(schema: z.core.$ZodType, keys: string[] = []): Leaf[] {
  const declaration = declarations.get(schema);
  if (!declaration)
    return Object.entries(groups.get(schema) ?? {}).flatMap(([key, part]) => leavesOf(part, [...keys, key]));
  const words = keys.join('-').replace(/[A-Z]/g, '-$&').toLowerCase();
  const variable = `NEXO_ONCE_${words.replaceAll('-', '_').toUpperCase()}`;
  return [{ ...declaration, keys, name: keys.join('.'), flag: `--${words}`, variable }];
}
