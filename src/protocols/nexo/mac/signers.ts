import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { causeOf } from '../../../runtime/cause.ts';
import { run } from '../large/thread.ts';
import { type MacOrder, type Signer, SignerError } from './algorithms.ts';
import { aesMacKey, aesTransactionKey, tdesMacKey, tdesTransactionKey } from './dukpt.ts';
import { macUnder } from './primitives.ts';

const MAX_CALLS = 1024;
const UNUSABLE_KEY = 422;

/** Asks another process for each MAC, so that keys can stay in an HSM. docs/terminals.md has the protocol. */
export class ExternalSigner implements Signer {
  readonly isLocal = false;
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 64, timeout: 500 });
  private calls = 0;

  constructor(
    private readonly url: URL,
    private readonly timeoutMs: number,
  ) {}

  async mac({ keyId, keyVersion, dukpt, primitive, keyBytes, data }: MacOrder): Promise<Buffer | undefined> {
    if (this.calls >= MAX_CALLS) throw new SignerError('too many calls are waiting for the signer');
    const derivation = dukpt && { ...dukpt, ksn: dukpt.ksn.toString('hex') };
    const body = JSON.stringify({
      keyId,
      keyVersion,
      dukpt: derivation,
      primitive,
      keyBytes,
      data: data.toString('hex'),
    });
    const options = {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      agent: this.agent,
      signal: AbortSignal.timeout(this.timeoutMs),
    };
    this.calls += 1;
    try {
      const call =
        this.url.protocol === 'unix:'
          ? request({ ...options, socketPath: decodeURIComponent(this.url.pathname) })
          : request(this.url, options);
      const [response] = (await once(call.on('error', () => undefined).end(body), 'response')) as [IncomingMessage];
      const answer = await text(response);
      if (response.statusCode === UNUSABLE_KEY) return undefined;
      if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode}`);
      return macIn(answer);
    } catch (error) {
      throw new SignerError(
        options.signal.aborted ? 'the signer took too long' : `the signer failed: ${causeOf(error)}`,
      );
    } finally {
      this.calls -= 1;
    }
  }
}

function macIn(answer: string): Buffer {
  try {
    const { mac } = JSON.parse(answer) as { mac: unknown };
    if (typeof mac === 'string' && /^(?:[\da-f]{16}){1,2}$/i.test(mac)) return Buffer.from(mac, 'hex');
  } catch {
    // The parser's message would quote the answer.
  }
  throw new Error('its answer holds no whole MAC');
}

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
