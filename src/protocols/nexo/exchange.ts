import { plainNumber } from '../../ledger/summary.ts';
import type { Exchange } from '../../transport/wire.ts';
import { poiIdOf } from './advice.ts';
import { type Message, REJECTION } from './message.ts';
import { type Element, child, value } from './xml/reader.ts';

/** What ties a message to the other half of its exchange (H10). It reads no further than the transaction's id. */
export function exchangeOf(message: Message): Exchange {
  const { name, header, xml } = message;
  const transactionId = (): Element | undefined => child(child(message.body, 'Tx'), 'TxId');
  xml.readUntil(() => (transactionId()?.end ?? -1) >= 0 || (message.body?.end ?? 0) >= 0);
  const txRef = value(transactionId(), 'TxRef');
  const poi = poiIdOf(message.body) ?? child(child(message.body, 'Envt'), 'POIId');
  return {
    role: name === REJECTION ? 'rejection' : name.endsWith('Rspn') ? 'response' : 'request',
    kind: name === REJECTION ? undefined : name.replace(/(?:Req|Rspn)$/, ''),
    xchgId: header.exchangeId && plainNumber(header.exchangeId),
    txRef: txRef && plainNumber(txRef),
    poi: value(poi, 'Id') ?? value(header.initiator, 'Id'),
  };
}
