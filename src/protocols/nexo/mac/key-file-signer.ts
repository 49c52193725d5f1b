import { readFileSync } from 'node:fs';
import { causeOf } from '../../../runtime/cause.ts';
import { run } from '../large/thread.ts';
import type { MacOrder, Signer } from './algorithms.ts';
import { aesMacKey, aesTransactionKey, tdesMacKey, tdesTransactionKey } from './dukpt.ts';
import { macUnder } from './primitives.ts';

/** Enough for every exchange of one turn of the event loop. */
const REMEMBERED_KEYS = 256;

export function readMacKey(path: string): Buffer {
  let digits: string;
  try {
    digits = readFileSync(path, 'utf8').replace(/#.*|\s/g, '');
  } catch (error) {
    throw new Error(`macKeys: ${path} cannot be read (${causeOf(error)})`);
  }
  if (!/^(?:[\da-f]{16}){2,4}$/i.test(digits)) throw new Error(`macKeys: expected 32, 48 or 64 hex digits in ${path}`);
  return Buffer.from(digits, 'hex');
}

/** Signs with a static key or a base derivation key that is held in memory. */
export class KeyFileSigner implements Signer {
  readonly isLocal = true;
  /** Each transaction key is needed twice, to verify and to sign, and deriving it is most of the work. */
  private transactionKeys = new Map<string, Buffer>();

  constructor(
    private readonly secret: Buffer,
    private readonly kind: 'static' | 'bdk',
  ) {}

  async mac(order: MacOrder): Promise<Buffer | undefined> {
    const key = this.fittingKey(order);
    return key && run(order.data.length, 'macUnder', key, order.primitive, order.data);
  }

  macNow(order: MacOrder): Buffer | undefined {
    const key = this.fittingKey(order);
    return key && macUnder(key, order.primitive, order.data);
  }

  private fittingKey(order: MacOrder): Buffer | undefined {
    const key = this.keyFor(order);
    return key && (order.primitive === 'retail' ? key.length <= 24 : key.length === order.keyBytes) ? key : undefined;
  }

  private keyFor({ dukpt, keyBytes, primitive }: MacOrder): Buffer | undefined {
    // A BDK never signs by itself, whatever a trailer asks for.
    if (!dukpt || this.kind === 'static') return !dukpt && this.kind === 'static' ? this.secret : undefined;
    const { scheme, ksn, usage } = dukpt;
    if (scheme === 'tdes' && this.secret.length !== 16) return undefined;
    const name = ksn.toString('latin1');
    let transactionKey = this.transactionKeys.get(name);
    if (!transactionKey) {
      if (this.transactionKeys.size >= REMEMBERED_KEYS) this.transactionKeys = new Map();
      transactionKey = (scheme === 'tdes' ? tdesTransactionKey : aesTransactionKey)(this.secret, ksn);
      this.transactionKeys.set(name, transactionKey);
    }
    return scheme === 'tdes'
      ? tdesMacKey(transactionKey, usage)
      : aesMacKey(transactionKey, ksn, usage, keyBytes, primitive === 'retail');
  }
}
