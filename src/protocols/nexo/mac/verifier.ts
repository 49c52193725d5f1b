import type { Entry } from '../../../ledger/entry.ts';
import type { Monitor } from '../../../monitoring/monitor.ts';
import { type Reply, headerValue } from '../../../transport/wire.ts';
import { run } from '../large/thread.ts';
import { strengthOf } from './algorithms.ts';
import { type MacStatus, keyDataOf, readCredential, writeCredential } from './credential.ts';
import type { MacKey, MacKeys } from './mac-keys.ts';
import { SignerError } from './signer.ts';
import type { Trailer } from './trailer.ts';

/** `signed` and `as_held` say how the answer goes out (S1, S2). Anything else is the cause of a SECU. */
export type MacDecision = 'signed' | 'as_held' | { refused: string };

/** Rules S1 and S2, for the trailer of one advice. */
export class MacVerifier {
  private readonly key: MacKey | undefined;
  private status: MacStatus;

  constructor(
    private readonly keys: MacKeys,
    private readonly monitor: Monitor,
    private readonly trailer: Trailer | undefined,
  ) {
    this.key = keys.find(trailer);
    this.status = this.key ? 'open' : 'unverified';
  }

  get credential(): string | null {
    return writeCredential(this.trailer, this.status);
  }

  /** Whether the MAC is known to be wrong under a key that we have. */
  get hasFailed(): boolean {
    return this.key !== undefined && this.status === 'unverified';
  }

  get hasKey(): boolean {
    return this.key !== undefined;
  }

  /** Whether verifying takes no I/O. What goes to the host never waits for an external signer. */
  get isLocal(): boolean {
    return this.key?.signer.isLocal ?? false;
  }

  /** Verifies an advice that has gone to the host, and gives its credential. */
  async checkForwarded(): Promise<string | null> {
    if (!(await this.isVerified()))
      this.report(
        'unverified_originals',
        "an advice's MAC does not verify; if the host takes it, check this key's settings",
      );
    return this.credential;
  }

  /** Compares the host's MAC with ours, so that a wrong key or variant shows before the first retransmission. */
  compareWithHost(theirs: Trailer | undefined): void {
    const key = this.key && this.keys.find(theirs);
    if (!theirs || !key) return;
    this.counted(key.verifies(theirs, 'response')).then(
      (matches) =>
        matches
          ? this.monitor.count('host_mac_matches')
          : this.report(
              'host_mac_mismatches',
              "the host's MAC is not what the proxy would make; check this key and its responseKey",
            ),
      () => undefined,
    );
  }

  /** Whether this retransmission may be answered about `held`. Rejects if it needs a signer that is away. */
  async decide(held: Entry): Promise<MacDecision> {
    // An advice that was booked by hand may have left no word of its trailer.
    if (held.isSynthesised && held.credential === null) return (await this.isVerified()) ? 'signed' : 'as_held';
    const original = readCredential(held.credential);
    if (original.status === 'unverified' || !this.keys.find(original)) return 'as_held';
    const refused = await this.objection(original.strength);
    if (refused === undefined) return 'signed';
    // Unless the original is known to have verified, it may be our key that is wrong.
    return original.status === 'verified' ? { refused } : 'as_held';
  }

  async isVerified(): Promise<boolean> {
    if (this.status === 'open' && this.key && this.trailer)
      this.status = (await this.counted(this.key.verifies(this.trailer, 'request'))) ? 'verified' : 'unverified';
    return this.status === 'verified';
  }

  async sign({ headers, body: response }: Reply): Promise<Buffer> {
    const { key, trailer } = this;
    const contentType = headerValue(headers, 'content-type');
    const covered = await run(response.length, 'covered', response, contentType);
    const mac = key && trailer && (await this.counted(key.sign(trailer, covered)));
    if (!mac) throw new SignerError('the signer would not make the MAC of the response');
    return run(response.length + trailer.written.length, 'signed', response, trailer.written, mac, contentType);
  }

  /** Reports a replay whose trailer was made for another KSN. */
  replayingAsHeld(held: Entry, response: Buffer): void {
    if (readCredential(held.credential).keyData === keyDataOf(this.trailer) || !response.includes('SctyTrlr')) return;
    this.report(
      'stale_trailers',
      "the replay's MAC is for the original's KSN, and the POI may refuse it; add this key to macKeys",
    );
  }

  private async objection(originalStrength: number[]): Promise<string | undefined> {
    if (!this.trailer) return 'the original had a security trailer, and this has none';
    if (!this.key) return "the trailer's key is not known";
    if (strengthOf(this.trailer).some((strength, index) => strength < (originalStrength[index] ?? 0))) {
      return "the trailer is weaker than the original's";
    }
    return (await this.isVerified()) ? undefined : 'the MAC does not verify';
  }

  private counted<T>(call: Promise<T>): Promise<T> {
    return call.catch((error: unknown) => {
      this.monitor.count('signer_errors');
      throw error;
    });
  }

  private report(incident: 'unverified_originals' | 'host_mac_mismatches' | 'stale_trailers', text: string): void {
    this.monitor.count(incident);
    this.monitor.log.warn(
      { keyId: this.trailer?.keyId?.slice(0, 140), keyVersion: this.trailer?.keyVersion?.slice(0, 140) },
      text,
    );
  }
}
