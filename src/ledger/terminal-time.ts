const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(Z|[+-]\d\d:?\d\d)?$/i;

/** A time that a terminal wrote. One with no zone is read as UTC, so that no machine's zone matters. */
export function parseTime(text: string | null | undefined): { ms: number; hasZone: boolean } | undefined {
  const [, date, time, zone] = ISO_TIME.exec(text ?? '') ?? [];
  const ms = Date.parse(`${date}T${time}${zone?.toUpperCase() ?? 'Z'}`);
  return Number.isNaN(ms) ? undefined : { ms, hasZone: zone !== undefined };
}

/** One spelling for each instant. A time that cannot be read stays as it is. */
export function canonicalTime(text: string): string {
  const time = parseTime(text);
  return time ? new Date(time.ms).toISOString() : text;
}
