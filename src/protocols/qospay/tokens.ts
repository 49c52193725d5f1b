const MAX_TOKENS = 10_000;

/** What this process knows of the merchant's applications: whose tokens QOSPAY has taken, and who is waiting. */
export class Callers {
  /** Whether QOSPAY took each token when it was last shown it. */
  private readonly tokens = new Map<string, boolean>();
  private readonly waiting = new Map<number, Set<() => void>>();

  /** `credential` is a keyed hash of the merchant and the token. */
  noteToken(credential: string, isAccepted: boolean): void {
    if (this.tokens.size >= MAX_TOKENS && !this.tokens.has(credential)) this.tokens.clear();
    this.tokens.set(credential, isAccepted);
  }

  /** Undefined for a token that QOSPAY has not been seen to judge. */
  isAccepted(credential: string): boolean | undefined {
    return this.tokens.get(credential);
  }

  /** Calls `wake` at each finding about an entry, until the result is called. */
  await(id: number, wake: () => void): () => void {
    const all = this.waiting.get(id) ?? new Set();
    this.waiting.set(id, all.add(wake));
    return () => all.delete(wake) && all.size === 0 && this.waiting.delete(id);
  }

  /** Made here, so that what the poller keeps holds on to no caller's request. */
  waker(id: number): () => void {
    return () => this.waiting.get(id)?.forEach((wake) => wake());
  }
}
