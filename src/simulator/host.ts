import { type Advice, readAdvice } from '../protocols/nexo/advice.ts';
import { composeRejection, composeResponse, documentOf, echoOf } from '../protocols/nexo/compose.ts';
import { Message, REJECTION, adviceTypeOf, findMessage, poiIdOf } from '../protocols/nexo/message.ts';
import { leaf } from '../protocols/nexo/xml/escaping.ts';
import { child, value } from '../protocols/nexo/xml/reader.ts';
import type { Application, Received, Sent } from './server.ts';

const xml = (status: number, body: Sent['body']): Sent => ({
  status,
  headers: { 'Content-Type': 'application/xml' },
  body,
});

export interface Booking {
  number: number;
  isDouble: boolean;
  summary: Advice['summary'];
}

/**
 * An acquirer's legacy host. It knows nothing of retransmissions, and books every advice that it gets.
 * It approves a reversal whether or not there is anything to reverse.
 */
export class LegacyHost implements Application {
  /** Advices booked, doubles included. */
  booked = 0;
  /** Advices booked that had been booked before. */
  doubles = 0;
  private readonly seen = new Set<string>();

  constructor(
    private readonly security?: { signResponse(response: string, request: Buffer): Buffer },
    private readonly onBooking?: (booking: Booking) => void,
  ) {}

  process({ body }: Received): Sent | undefined {
    const now = new Date().toISOString();
    const message = findMessage(body);
    if (!(message instanceof Message))
      return { status: 404, headers: { 'Content-Type': 'text/plain' }, body: 'not a nexo message\n' };
    if (message.name === REJECTION) return undefined;
    const type = adviceTypeOf(message);
    if (!type) return xml(200, approval(message, now));
    const advice = readAdvice(message, type);
    if (typeof advice === 'string')
      return xml(400, documentOf(composeRejection(echoOf(message), 'PARS', advice, now), message.envelope));

    this.booked += 1;
    const isDouble = this.seen.has(advice.match);
    if (isDouble) this.doubles += 1;
    this.seen.add(advice.match);
    this.onBooking?.({ number: this.booked, isDouble, summary: advice.summary });
    // The host's own booking number shows which response a replay came from.
    const response = documentOf(composeResponse(echoOf(message), type, 'APPR', now), message.envelope).replace(
      '<Rspn>',
      `${leaf('RcncltnId', String(this.booked))}<Rspn>`,
    );
    return xml(200, advice.trailer && this.security ? this.security.signResponse(response, body) : response);
  }
}

function approval(message: Message, now: string): string {
  const { name, header } = message;
  message.xml.readAll();
  const poi = leaf('Id', value(poiIdOf(message.body), 'Id'));
  const reference = leaf('TxRef', value(child(child(message.body, 'Tx'), 'TxId'), 'TxRef'));
  const body = name.replace(/^Accptr|Req$/g, '');
  return (
    `<Document><Accptr${body}Rspn><Hdr>${leaf('XchgId', header.exchangeId)}<CreDtTm>${now}</CreDtTm></Hdr>` +
    `<${body}Rspn><Envt><POI><Id>${poi}</Id></POI></Envt><Tx><TxId>${reference}</TxId></Tx>` +
    `<TxRspn><AuthstnRslt><RspnToAuthstn><Rspn>APPR</Rspn></RspnToAuthstn></AuthstnRslt></TxRspn></${body}Rspn>` +
    `</Accptr${body}Rspn></Document>`
  );
}
