import { leaf } from '../protocols/nexo/xml/escaping.ts';

export interface TransactionOptions {
  kind?: 'completion' | 'reversal' | 'cancellation' | 'authorisation';
  /** Of the ISO namespace, from 1 up. */
  version?: number;
  exchangeId?: string;
  reference?: string;
  amount?: string;
  /** XML to put in `Envt/Card`, in place of the test card. */
  card?: string;
}

/** One message of a terminal. Each call gives a new transmission of it, with a later `CreDtTm`. */
export type Transmit = (counter?: number | string) => string;

const SHAPES = {
  completion: { number: '003', body: 'CmpltnAdvc', function: 'FCMV' },
  reversal: { number: '003', body: 'CmpltnAdvc', function: 'FRVA' },
  cancellation: { number: '007', body: 'CxlAdvc', function: 'CCAV' },
  authorisation: { number: '001', body: 'AuthstnReq', function: 'AUTQ' },
};

export const TEST_PAN = '4000001234567899';
const TEST_CARD = `<PlainCardData><PAN>${TEST_PAN}</PAN><XpryDt>2031-12</XpryDt></PlainCardData>`;

/** Writes the messages of a simulated POI. */
export class Terminal {
  private exchanges = 0;
  private lastMs = 0;

  constructor(
    readonly id = 'POI-0001',
    private readonly nowMs: () => number = Date.now,
    /** If given, each transmission is signed under a new KSN. */
    readonly security?: { signRequest(request: string): string },
  ) {}

  begin(options: TransactionOptions = {}): Transmit {
    this.exchanges += 1;
    const { kind = 'completion', version = 12, amount = '42.50', card = TEST_CARD } = options;
    const { exchangeId = String(this.exchanges % 1000), reference = `TX${String(this.exchanges).padStart(6, '0')}` } =
      options;
    const shape = SHAPES[kind];
    const body =
      `<${shape.body}><Envt><POI><Id>${leaf('Id', this.id)}</Id></POI><Card>${card}</Card></Envt><Tx>` +
      (kind === 'cancellation' ? '' : '<TxTp>CRDP</TxTp>') +
      `<MrchntCtgyCd>5411</MrchntCtgyCd><TxId><TxDtTm>${this.timestamp()}</TxDtTm>${leaf('TxRef', reference)}</TxId>` +
      (kind === 'authorisation' ? '' : `<TxSucss>${kind !== 'reversal'}</TxSucss>`) +
      (kind === 'reversal' ? '<Rvsl>true</Rvsl>' : '') +
      `<TxDtls><Ccy>EUR</Ccy>${leaf('TtlAmt', amount)}</TxDtls></Tx></${shape.body}>`;
    const namespace = `urn:iso:std:iso:20022:tech:xsd:caaa.${shape.number}.001.${String(version).padStart(2, '0')}`;
    const write: Transmit = (counter) =>
      `<?xml version="1.0" encoding="UTF-8"?><Document xmlns="${namespace}"><Accptr${shape.body}><Hdr>` +
      `<MsgFctn>${shape.function}</MsgFctn><PrtcolVrsn>${version}.0</PrtcolVrsn>${leaf('XchgId', exchangeId)}` +
      leaf('ReTrnsmssnCntr', counter?.toString()) +
      `<CreDtTm>${this.timestamp()}</CreDtTm><InitgPty>${leaf('Id', this.id)}</InitgPty></Hdr>` +
      `${body}</Accptr${shape.body}></Document>`;
    return (counter) => this.security?.signRequest(write(counter)) ?? write(counter);
  }

  private timestamp(): string {
    this.lastMs = Math.max(this.lastMs + 1, this.nowMs());
    return new Date(this.lastMs).toISOString();
  }
}
