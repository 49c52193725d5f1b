import { timingSafeEqual } from 'node:crypto';
import { type Conventions, orderFor } from './algorithms.ts';
import { ExternalSigner } from './external-signer.ts';
import { KeyFileSigner, readMacKey } from './key-file-signer.ts';
import type { Signer } from './signer.ts';
import { type Covered, type Trailer, bytesOf } from './trailer.ts';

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
