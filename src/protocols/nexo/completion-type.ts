import { type AdviceType, typeOf } from '../../ledger/summary.ts';

/** By `TxTp`, and for a reservation by its `SvcAttr` too. The meanings are inferred from ISO's definitions. */
const TYPES = new Map(
  Object.entries({
    sale: 'CRDP,CSHW,QUCH,DEFR,CSHB,CIDD,RESA PRES,RESA ARES',
    refund: 'RFND,ORCR,CSHD',
    no_money: 'BALC,CACT,CAVR,PINC,VALC,RESA IRES,RESA URES',
  }).flatMap(([type, codes]) => codes.split(',').map((code) => [code, type as AdviceType])),
);

/** Rule M1, for all but a cancellation. `field` gives the text of an element under `Tx`. */
export function completionType(messageFunction: string | null, field: (name: string) => string | null): AdviceType {
  if (flagOf(field('Rvsl')) || typeOf({ type: null, function: messageFunction }) === 'reversal') return 'reversal';
  if (flagOf(field('TxSucss')) === false && !flagOf(field('MrchntOvrrd'))) return 'failed';
  const code = field('TxTp')?.toUpperCase();
  if (code === undefined) return 'sale';
  return TYPES.get(code === 'RESA' ? `RESA ${field('SvcAttr')?.toUpperCase()}` : code) ?? 'other';
}

/** Undefined if it is absent, or is no boolean. */
export function flagOf(text: string | null | undefined): boolean | undefined {
  const flag = text?.toLowerCase();
  if (flag === 'true' || flag === '1') return true;
  return flag === 'false' || flag === '0' ? false : undefined;
}
