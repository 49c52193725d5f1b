import { type Message, counterTextOf, poiIdOf } from './message.ts';
import type { Envelope } from './wrappers/soap.ts';
import { type Element, child, value } from './xml/reader.ts';

export type Party = Record<'Id' | 'Tp' | 'Issr' | 'Ctry' | 'ShrtNm', string | undefined>;

/** All of a request that a reply of the proxy's own repeats. */
export interface Echo {
  namespace: string | undefined;
  function: string | undefined;
  protocolVersion: string | undefined;
  exchangeId: string | undefined;
  counter: string | undefined;
  initiator: Party;
  recipient: Party;
  poi: Party;
  txTime: string | undefined;
  txRef: string | undefined;
  /** `unknown` where the request does not show how the host would wrap a reply (I5). */
  envelope: Envelope | 'none' | 'unknown';
}

/** The fields of the body are those that have been read. */
export function echoOf(message: Message): Echo {
  const { header, body } = message;
  const transactionId = child(child(body, 'Tx'), 'TxId');
  return {
    namespace: message.namespace,
    function: header.function,
    protocolVersion: header.protocolVersion,
    exchangeId: header.exchangeId,
    counter: counterTextOf(message),
    initiator: partyOf(header.initiator),
    recipient: partyOf(header.recipient),
    poi: partyOf(poiIdOf(body)),
    txTime: value(transactionId, 'TxDtTm'),
    txRef: value(transactionId, 'TxRef'),
    envelope: message.isBare ? 'none' : (message.envelope ?? 'unknown'),
  };
}

/** `RmotAccs` is left out, since it can hold an access code. */
function partyOf(party: Element | undefined): Party {
  const field = (name: keyof Party): string | undefined => value(party, name);
  return { Id: field('Id'), Tp: field('Tp'), Issr: field('Issr'), Ctry: field('Ctry'), ShrtNm: field('ShrtNm') };
}
