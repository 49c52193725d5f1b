import { type Message, reread } from '../protocols/nexo/message.ts';
import { type Conventions, orderFor } from '../protocols/nexo/mac/algorithms.ts';
import { KeyFileSigner } from '../protocols/nexo/mac/key-file-signer.ts';
import { type Trailer, bytesOf, coveredIn, trailerOf, withTrailer } from '../protocols/nexo/mac/trailer.ts';
import { leaf } from '../protocols/nexo/xml/reader.ts';

export interface SimulatedKey extends Conventions {
  id: string;
  version: string;
  secret: Buffer;
  macAlgorithm: string;
  /** A DUKPT code, or undefined for a static key. */
  keyAlgorithm?: string;
}

/** The MACs of a simulated terminal or host. */
export class SecurityModule {
  private readonly signer: KeyFileSigner;
  private transactions = 0;

  constructor(private readonly key: SimulatedKey) {
    this.signer = new KeyFileSigner(key.secret, key.keyAlgorithm === undefined ? 'static' : 'bdk');
  }

  /** Adds a trailer to a request, under a new KSN. */
  signRequest(request: string): string {
    const draft = whole(request.replace(/<\/Accptr\w+><\/Document>$/, (end) => this.blankTrailer() + end));
    const blank = trailerOf(draft);
    return withTrailer(draft, blank, this.mac(blank, draft, 'request')).toString();
  }

  signResponse(response: string, request: string | Buffer): Buffer {
    const [answer, asked] = [whole(response), trailerOf(whole(request))];
    return withTrailer(answer, asked, this.mac(asked, answer, 'response'));
  }

  /** Whether a response has the right MAC for this request's KSN, as a terminal demands. */
  accepts(response: string | Buffer, request: string): boolean {
    const answer = whole(response);
    const [theirs, ours] = [trailerOf(answer), trailerOf(whole(request))];
    return (
      theirs?.encryptedKey === ours?.encryptedKey &&
      theirs?.mac === this.mac(ours, answer, 'response').toString('base64')
    );
  }

  private mac(trailer: Trailer | undefined, message: Message, side: 'request' | 'response'): Buffer {
    const order = trailer && orderFor(trailer, bytesOf(coveredIn(message)), side, this.key);
    return (order && this.signer.macNow(order))?.subarray(0, this.key.macBytes) ?? Buffer.alloc(0);
  }

  private blankTrailer(): string {
    const { id, version, keyAlgorithm, macAlgorithm } = this.key;
    const name = leaf('KeyId', id) + leaf('KeyVrsn', version);
    const ksn = Buffer.from(
      keyAlgorithm?.startsWith('DA') ? '1a2b3c4d5e6f708100000000' : '1a2b3c4d5e6f70800000',
      'hex',
    );
    ksn.writeUInt16BE(++this.transactions & 0xffff, ksn.length - 2);
    const [device, counter] = [ksn.subarray(0, ksn.length / 2), ksn.subarray(ksn.length / 2)];
    const recipient =
      keyAlgorithm === undefined
        ? `<KeyIdr>${name}</KeyIdr>`
        : `<KEK><KEKId>${name}${leaf('DerivtnId', device.toString('base64'))}</KEKId>` +
          `<KeyNcrptnAlgo>${leaf('Algo', keyAlgorithm)}</KeyNcrptnAlgo>${leaf('NcrptdKey', counter.toString('base64'))}</KEK>`;
    return (
      `<SctyTrlr><CnttTp>AUTH</CnttTp><AuthntcdData><Rcpt>${recipient}</Rcpt><MACAlgo>${leaf('Algo', macAlgorithm)}</MACAlgo>` +
      '<NcpsltdCntt><CnttTp>DATA</CnttTp></NcpsltdCntt><MAC/></AuthntcdData></SctyTrlr>'
    );
  }
}

function whole(xml: string | Buffer): Message {
  const message = reread(Buffer.from(xml));
  message.xml.readAll();
  return message;
}
