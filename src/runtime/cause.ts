/** A system error's code, or else the message. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return 'syscall' in error && 'code' in error ? String(error.code) : error.message || error.name;
}
