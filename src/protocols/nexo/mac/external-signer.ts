import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { causeOf } from '../../../runtime/cause.ts';
import { type MacOrder, type Signer, SignerError } from './algorithms.ts';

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
