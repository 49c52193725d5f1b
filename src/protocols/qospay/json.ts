import { LosslessNumber, compareNumber, isNumber, parse } from 'lossless-json';
import { plainAmount } from '../../ledger/money.ts';

const MAX_DEPTH = 64;

export type JsonObject = Record<string, unknown>;

/** The object in some bytes, with its numbers as they were written; or why there is none. The cause quotes nothing. */
export function readObject(content: Buffer): JsonObject | string {
  try {
    const parsed = parse(new TextDecoder('utf-8', { fatal: true }).decode(content));
    return isObject(parsed) ? parsed : 'the body is not a JSON object';
  } catch (error) {
    if (error instanceof RangeError) return TOO_DEEP;
    if (!(error instanceof SyntaxError)) return 'the body is not UTF-8 JSON';
    const place = /at position \d+$/.exec(error.message)?.[0] ?? '';
    return `the body ${error.message.startsWith('Duplicate key') ? 'gives a JSON key two values' : 'is not valid JSON'} ${place}`.trim();
  }
}

export function isJson(content: Buffer): boolean {
  try {
    JSON.parse(new TextDecoder().decode(content));
    return true;
  } catch {
    return false;
  }
}

export const TOO_DEEP = `the JSON is nested more than ${MAX_DEPTH} deep`;

export function isObject(node: unknown): node is JsonObject {
  return typeof node === 'object' && node !== null && !Array.isArray(node) && !(node instanceof LosslessNumber);
}

/** One spelling for any order of keys and any spacing. Throws a RangeError past the greatest depth. */
export function canonical(node: unknown, depth = 1): string {
  if (node instanceof LosslessNumber) return decimal(node.value);
  if (typeof node !== 'object' || node === null) return JSON.stringify(node);
  if (depth > MAX_DEPTH) throw new RangeError(TOO_DEEP);
  if (!isObject(node)) return `[${(node as unknown[]).map((item) => canonical(item, depth + 1)).join()}]`;
  return `{${Object.keys(node)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(node[key], depth + 1)}`)
    .join()}}`;
}

/** A string, or a number as it was written. */
export function textOf(node: unknown): string | undefined {
  return node instanceof LosslessNumber ? node.value : typeof node === 'string' ? node : undefined;
}

/** `1500.00` is `1500`. Amounts never become floating point. Text that is no plain decimal stays as it is. */
export function decimal(text: string): string {
  return /^\d{1,40}(?:\.\d{1,40})?$/.test(text.trim()) ? plainAmount(text.trim()) : text;
}

/** As decimals, in any spelling that JSON allows: `1500.00` is `1.5e3` (Q6). */
export function isSameNumber(one: string, other: string): boolean {
  const [first, second] = [decimal(one).trim(), decimal(other).trim()];
  return isNumber(first) && isNumber(second) ? compareNumber(first, second) === 0 : first === second;
}
