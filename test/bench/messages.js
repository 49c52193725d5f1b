// Templates for the benchmarks. A message is made by filling in {id}, {counter}, {created} and {time},
// and a response by filling in {id} and {kind}.
import { createHash } from 'node:crypto';

const filler = (label, bytes) => createHash('shake256', { outputLength: bytes }).update(label).digest('base64');

const KEY =
  '<Rcpt><KEK><KEKId><KeyId>BenchKey</KeyId><KeyVrsn>2027010100</KeyVrsn><DerivtnId>//+YdlQ=</DerivtnId></KEKId>' +
  '<KeyNcrptnAlgo><Algo>DKP9</Algo></KeyNcrptnAlgo><NcrptdKey>MhDgAAE=</NcrptdKey></KEK></Rcpt>';
const TRAILER =
  `<SctyTrlr><CnttTp>AUTH</CnttTp><AuthntcdData>${KEY}<MACAlgo><Algo>MCCS</Algo></MACAlgo>` +
  `<NcpsltdCntt><CnttTp>DATA</CnttTp></NcpsltdCntt><MAC>${filler('mac', 8)}</MAC></AuthntcdData></SctyTrlr>`;
const PARTIES =
  '<InitgPty><Id>70004417</Id><Tp>OPOI</Tp><Issr>ACQR</Issr></InitgPty><RcptPty><Id>north-acquiring</Id><Tp>ACQR</Tp></RcptPty>';
const IDS = '<Acqrr><Id><Id>4410982</Id></Id><ParamsVrsn>2027-01-01</ParamsVrsn></Acqrr>';

const ENVIRONMENT =
  `<Envt>${IDS}<Mrchnt><Id><Id>M-20931</Id></Id><CmonNm>Harbour Street Grocery</CmonNm><LctnCtgy>FIXD</LctnCtgy></Mrchnt>` +
  '<POI><Id><Id>70004417</Id><Issr>ACQR</Issr></Id><SysNm>Lane 4</SysNm><Cpblties>' +
  ['CICC', 'CTLS', 'MGST'].map((code) => `<CardRdngCpblties>${code}</CardRdngCpblties>`).join('') +
  '<OnLineCpblties>SMON</OnLineCpblties></Cpblties><Cmpnt><Tp>TERM</Tp><Id><PrvdrId>V-204</PrvdrId><SrlNb>5530918276</SrlNb></Id></Cmpnt></POI>' +
  `<Card><PrtctdCardData><CnttTp>EVLP</CnttTp><EnvlpdData>${KEY}<NcrptdCntt><CnttTp>DATA</CnttTp>` +
  `<CnttNcrptnAlgo><Algo>E3DC</Algo></CnttNcrptnAlgo><NcrptdData>${filler('card', 144)}</NcrptdData></NcrptdCntt></EnvlpdData>` +
  '</PrtctdCardData><CardCtryCd>250</CardCtryCd></Card>' +
  '<Crdhldr><Lang>fr</Lang><Authntcn><AuthntcnMtd>FPIN</AuthntcnMtd><AuthntcnNtty>ICCD</AuthntcnNtty></Authntcn></Crdhldr></Envt>';

function request(number, name, messageFunction, extra) {
  return (
    `<?xml version="1.0" encoding="UTF-8"?><Document xmlns="urn:iso:std:iso:20022:tech:xsd:caaa.${number}.001.12">` +
    `<Accptr${name}><Hdr><MsgFctn>${messageFunction}</MsgFctn><PrtcolVrsn>12.0</PrtcolVrsn><XchgId>{id}</XchgId>{counter}` +
    `<CreDtTm>{created}</CreDtTm>${PARTIES}</Hdr><${name}>${ENVIRONMENT}` +
    '<Cntxt><PmtCntxt><AttndncCntxt>ATTD</AttndncCntxt><CardDataNtryMd>CICC</CardDataNtryMd></PmtCntxt>' +
    '<SaleCntxt><SaleId>LANE-04</SaleId><SaleRefNb>R-{id}</SaleRefNb><CshrId>112</CshrId></SaleCntxt></Cntxt>' +
    '<Tx><TxCaptr>true</TxCaptr><TxTp>CRDP</TxTp><MrchntCtgyCd>5411</MrchntCtgyCd>' +
    `<TxId><TxDtTm>{time}</TxDtTm><TxRef>{id}</TxRef></TxId>${extra}` +
    `<TxDtls><Ccy>EUR</Ccy><TtlAmt>57.80</TtlAmt><ICCRltdData>${filler('chip', 150)}</ICCRltdData></TxDtls></Tx>` +
    `</${name}>${TRAILER}</Accptr${name}></Document>`
  );
}

export const ADVICE = request('003', 'CmpltnAdvc', 'FCMV', '<TxSucss>true</TxSucss>');
export const AUTHORISATION = request('001', 'AuthstnReq', 'AUTQ', '');

export const RESPONSE =
  '<?xml version="1.0" encoding="UTF-8"?><Document xmlns="urn:iso:std:iso:20022:tech:xsd:caaa.004.001.11">' +
  '<Accptr{kind}Rspn><Hdr><MsgFctn>FCMK</MsgFctn><PrtcolVrsn>12.0</PrtcolVrsn><XchgId>{id}</XchgId>' +
  `<CreDtTm>2027-01-01T10:00:00.000Z</CreDtTm>${PARTIES}</Hdr><{kind}Rspn><Envt>${IDS}` +
  '<Mrchnt><Id><Id>M-20931</Id></Id></Mrchnt><POI><Id><Id>70004417</Id><Issr>ACQR</Issr></Id></POI>' +
  '<Card><MskdPAN>400000******7899</MskdPAN><CardCtryCd>250</CardCtryCd><CardPdctPrfl>0003</CardPdctPrfl><CardBrnd>Harbour</CardBrnd></Card></Envt>' +
  '<Tx><SaleRefId>R-{id}</SaleRefId><TxId><TxDtTm>2027-01-01T10:00:00.000Z</TxDtTm><TxRef>{id}</TxRef></TxId><InitrTxId>LANE-04/2027-001/{id}</InitrTxId><RcptTxId>HOST-000482913377</RcptTxId>' +
  `<RcncltnId>2027-001</RcncltnId><Rspn>APPR</Rspn></Tx></{kind}Rspn>${TRAILER}</Accptr{kind}Rspn></Document>`;

export const fill = (template, values) => template.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? '');

/** A host must answer in the request's kind, or the proxy would not use its connection again (H10). */
export const kindOf = (request) => (request.includes('AuthstnReq') ? 'Authstn' : 'CmpltnAdvc');

export function responseTo(request) {
  const start = request.toString('latin1', 0, 1024);
  const [kind, [, id]] = [kindOf(start), /XchgId>(\d+)/.exec(start)];
  return { id, isAdvice: kind === 'CmpltnAdvc', body: fill(RESPONSE, { id, kind }) };
}
