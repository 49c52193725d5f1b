import { orderFor } from '#src/protocols/nexo/mac/algorithms';
import { KeyFileSigner } from '#src/protocols/nexo/mac/signers';
import { bytesOf, coveredIn, trailerOf, withTrailer } from '#src/protocols/nexo/mac/trailer';
import { reread } from '#src/protocols/nexo/message';
import { leaf } from '#src/protocols/nexo/xml/escaping';

/** The MACs of a simulated terminal or host. A key with no `keyAlgorithm` is a static one. */
export class SecurityModule {
  transactions = 0;

  constructor(key) {
    this.key = key;
    this.signer = new KeyFileSigner(key.secret, key.keyAlgorithm === undefined ? 'static' : 'bdk');
  }

  /** Adds a trailer to a request, under a new KSN. */
  signRequest(request) {
    const draft = whole(request.replace(/<\/Accptr\w+><\/Document>$/, (end) => this.blankTrailer() + end));
    const blank = trailerOf(draft);
    return withTrailer(draft, blank, this.mac(blank, draft, 'request')).toString();
  }

  signResponse(response, request) {
    const [answer, asked] = [whole(response), trailerOf(whole(request))];
    return withTrailer(answer, asked, this.mac(asked, answer, 'response'));
  }

  /** Whether a response has the right MAC for this request's KSN, as a terminal demands. */
  accepts(response, request) {
    const answer = whole(response);
    const [theirs, ours] = [trailerOf(answer), trailerOf(whole(request))];
    return (
      theirs?.encryptedKey === ours?.encryptedKey &&
      theirs?.mac === this.mac(ours, answer, 'response').toString('base64')
    );
  }

  mac(trailer, message, side) {
    const order = trailer && orderFor(trailer, bytesOf(coveredIn(message)), side, this.key);
    return (order && this.signer.macNow(order))?.subarray(0, this.key.macBytes) ?? Buffer.alloc(0);
  }

  blankTrailer() {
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

function whole(xml) {
  const message = reread(Buffer.from(xml));
  message.xml.readAll();
  return message;
}
