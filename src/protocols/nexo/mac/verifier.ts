import { timingSafeEqual } from 'node:crypto';
import type { Entry } from '../../../ledger/entry.ts';
import type { Monitor } from '../../../monitoring/monitor.ts';
import { type Reply, headerValue } from '../../../transport/wire.ts';
import { shortHash } from '../advice.ts';
import { run } from '../large/thread.ts';
import { type Conventions, type Signer, SignerError, orderFor, strengthOf } from './algorithms.ts';
import { ExternalSigner, KeyFileSigner, readMacKey } from './signers.ts';
import { type Covered, type Trailer, bytesOf } from './trailer.ts';

/** `signed` and `as_held` say how the answer goes out (S1, S2). Anything else is the cause of a SECU. */
export type MacDecision = 'signed' | 'as_held' | { refused: string };

/** Checks the trailer of one advice, and signs the proxy's own answers to it where it has the key (S1, S2). */
export class MacVerifier {
  /** Set if the trailer names a key that we have. */
  readonly key: MacKey | undefined;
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

/** A shorter MAC is taken only where a key's `macBytes` says so. */
const USUAL_SHORTEST_MAC_BYTES = 8;

export interface MacKeySetting extends Conventions {
  id: string;
  version?: string | undefined;
  keyFile?: string | undefined;
  bdkFile?: string | undefined;
  signer?: URL | undefined;
}

export class MacKey {
  constructor(
    readonly signer: Signer,
    private readonly conventions: Conventions,
  ) {}

  async verifies(trailer: Trailer, side: 'request' | 'response'): Promise<boolean> {
    const given = Buffer.from(trailer.mac ?? '', 'base64');
    if (given.length < (this.conventions.macBytes ?? USUAL_SHORTEST_MAC_BYTES)) return false;
    const ours = (await this.compute(trailer, trailer.covered, side))?.subarray(0, given.length);
    return ours?.length === given.length && timingSafeEqual(ours, given);
  }

  /** The MAC of a response under the request's key data, as long as the request's own unless configured. */
  async sign(request: Trailer, response: Covered): Promise<Buffer | undefined> {
    const mac = await this.compute(request, response, 'response');
    return mac?.subarray(0, this.conventions.macBytes ?? Buffer.from(request.mac ?? '', 'base64').length);
  }

  private compute(
    trailer: Trailer,
    covered: Covered,
    side: 'request' | 'response',
  ): Promise<Buffer | undefined> | undefined {
    const order = orderFor(trailer, bytesOf(covered), side, this.conventions);
    return order && this.signer.mac(order);
  }
}

export class MacKeys {
  private readonly keys = new Map<string, MacKey>();

  /** Reads the key files, and throws if one is wrong. */
  constructor(settings: readonly MacKeySetting[], signerTimeoutMs: number) {
    for (const setting of settings) {
      const { id, version = '', keyFile, bdkFile, signer } = setting;
      const name = `${id}\0${version}`;
      if (this.keys.has(name)) throw new Error(`macKeys: ${id} is there twice; expected a different id or version`);
      const provider = signer
        ? new ExternalSigner(signer, signerTimeoutMs)
        : new KeyFileSigner(readMacKey(keyFile ?? bdkFile ?? ''), keyFile === undefined ? 'bdk' : 'static');
      this.keys.set(name, new MacKey(provider, setting));
    }
  }

  find(named: { keyId?: string | undefined; keyVersion?: string | undefined } | undefined): MacKey | undefined {
    if (this.keys.size === 0 || named?.keyId === undefined) return undefined;
    return this.keys.get(`${named.keyId}\0${named.keyVersion ?? ''}`) ?? this.keys.get(`${named.keyId}\0`);
  }
}

/** `open`: the key is ours, but the signer has not said whether the MAC is right. */
export type MacStatus = 'unverified' | 'open' | 'verified';

/** What an entry remembers of the trailer that its advice came with. It holds no MAC and no key. */
export interface Credential {
  /** Stands for the key and KSN, to tell whether the host's trailer is right for another transmission (S2). */
  keyData: string | undefined;
  status: MacStatus;
  keyId?: string | undefined;
  keyVersion?: string | undefined;
  strength: number[];
}

function keyDataOf(trailer: Trailer | undefined): string | undefined {
  if (!trailer) return undefined;
  const { keyId = '', derivationId = '', encryptedKey = '' } = trailer;
  return shortHash(`${keyId}\0${`${derivationId}.${encryptedKey}`.replace(/\s/g, '')}`);
}

/** The stored form: the hash alone, or for a key of ours a JSON array. */
function writeCredential(trailer: Trailer | undefined, status: MacStatus): string | null {
  const keyData = keyDataOf(trailer) ?? null;
  if (!trailer || status === 'unverified') return keyData;
  return JSON.stringify([keyData, status, trailer.keyId, trailer.keyVersion?.slice(0, 140), strengthOf(trailer)]);
}

function readCredential(stored: string | null): Credential {
  if (!stored?.startsWith('[')) return { keyData: stored ?? undefined, status: 'unverified', strength: [] };
  const [keyData, status, keyId, keyVersion, strength] = JSON.parse(stored) as [
    string,
    MacStatus,
    string,
    string | null,
    number[],
  ];
  return { keyData, status, keyId, keyVersion: keyVersion ?? undefined, strength };
}
