import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import type { HeldResponse } from '../ledger/incoming-record.ts';
import { restoreEndTags } from './end-tags.ts';
import { StoreError } from './store.ts';

/** The stored form is one of these bytes, the content's length in 4 bytes, the label, a line feed, and the content. */
const AS_IT_CAME = 1;
const WITHOUT_END_TAGS = 2;
const DEFLATED = 3;
const LABEL_START = 5;

/** Text that most responses contain. It is part of the form DEFLATED, so other text needs another form. */
const dictionary = Buffer.from(
  '<AccptrCxlAdvcRspn><CxlAdvcRspn></CxlAdvcRspn></AccptrCxlAdvcRspn><SctyTrlr><CnttTp>AUTH</CnttTp><AuthntcdData>' +
    '<Rcpt><KEK><KEKId><KeyId></KeyId><KeyVrsn></KeyVrsn><DerivtnId></DerivtnId></KEKId><KeyNcrptnAlgo><Algo>DKP9' +
    '</Algo></KeyNcrptnAlgo><NcrptdKey></NcrptdKey></KEK></Rcpt><MACAlgo><Algo>MCCS</Algo></MACAlgo><NcpsltdCntt>' +
    '<CnttTp>DATA</CnttTp></NcpsltdCntt><MAC></MAC></AuthntcdData></SctyTrlr><?xml version="1.0" encoding="UTF-8"?>' +
    '<Document xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns="urn:iso:std:iso:20022:tech:xsd:caaa.004.001.' +
    '"><AccptrCmpltnAdvcRspn><Hdr><MsgFctn>FCMK</MsgFctn><PrtcolVrsn></PrtcolVrsn><XchgId></XchgId><CreDtTm></CreDtTm>' +
    '<InitgPty><Id></Id><Tp>OPOI</Tp><Issr>ACQR</Issr></InitgPty><RcptPty><Id></Id></RcptPty></Hdr><CmpltnAdvcRspn>' +
    '<Envt><AcqrrId><Id></Id></AcqrrId><MrchntId><Id></Id></MrchntId><POIId><Id></Id></POIId></Envt><Tx><TxId><TxDtTm>' +
    '</TxDtTm><TxRef></TxRef></TxId><RcncltnId></RcncltnId><Rspn>APPR</Rspn></Tx></CmpltnAdvcRspn>' +
    '</AccptrCmpltnAdvcRspn></Document>',
);

/** Setting up costs more than a usual response does, so the window and the tables are small. */
const FAST = { dictionary, level: constants.Z_BEST_SPEED, windowBits: 12, memLevel: 4, chunkSize: 2048 };

export function packResponse({ label, content }: HeldResponse): Buffer {
  const head = Buffer.allocUnsafe(LABEL_START + label.length + 1);
  head[0] = DEFLATED;
  head.writeUInt32BE(content.length, 1);
  head.write(`${label}\n`, LABEL_START, 'latin1');
  return Buffer.concat([head, deflateRawSync(content, FAST)]);
}

export function unpackResponse(packed: Buffer): HeldResponse {
  const lineEnd = packed.indexOf(0x0a, LABEL_START);
  const label = packed.toString('latin1', LABEL_START, lineEnd);
  const rest = packed.subarray(lineEnd + 1);
  switch (packed[0]) {
    case DEFLATED:
      return { label, content: inflateRawSync(rest, FAST) };
    case WITHOUT_END_TAGS:
      return { label, content: restoreEndTags(rest, packed.readUInt32BE(1)) };
    case AS_IT_CAME:
      return { label, content: rest };
    default:
      throw new StoreError('a held response is in a form that this release does not know');
  }
}
