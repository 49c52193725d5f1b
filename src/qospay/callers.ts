const MOST_TOKENS = 10_000;

/** What this process knows of the merchant's applications: whose tokens QOSPAY has taken, and who is waiting. */
export class Callers {
  private readonly acceptedTokens = new Set<string>();
  private readonly waiting = new Map<number, Set<() => void>>();

  /** `credential` is a keyed hash of the merchant and the token. */
  accept(credential: string): void {
    if (this.acceptedTokens.size >= MOST_TOKENS && !this.acceptedTokens.has(credential)) this.acceptedTokens.clear();
    this.acceptedTokens.add(credential);
  }

  isAccepted(credential: string): boolean {
    return this.acceptedTokens.has(credential);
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
