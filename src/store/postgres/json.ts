const ESCAPES = /\\(?:(u0000|ud[89a-f][\da-f]{2})|.)/g;

/** PostgreSQL's text cannot contain NUL or half a surrogate pair, and one such value must not fail all of its batch. */
export function jsonParameter(rows: unknown[]): string | null {
  if (rows.length === 0) return null;
  const json = JSON.stringify(rows);
  return json.includes('\\u') ? json.replace(ESCAPES, (escape, unfit) => (unfit ? '\\ufffd' : escape)) : json;
}
