import { isUtf8 } from 'node:buffer';
import { canonicalTime, plainNumber, summaryField } from '../../../ledger/summary.ts';
import type { BatchItem } from '../../protocol.ts';
import { type Path, type Reader, flagOf, summaryFrom } from '../advice.ts';
import type { Element } from '../xml/reader.ts';

/** Version 01 has no body, and its entries stand in the data set itself. */
const BODIES = ['BtchTrf', 'BtchTrfRspn'];
/** What an entry inherits from `CmonData`, besides its environment. */
const INHERITED = ['TxTp', 'SvcAttr', 'TxDtls/Ccy'];

/** Turns the parts of a batch transfer, or of its response, into what the rules need. None of that is card data. */
export class BatchItems {
  private found: BatchItem[] = [];
  private header: Element | undefined;
  private dataSet = 0;
  /** The parts of the current data set that count for all its entries. */
  private shared: Partial<Record<string, Element>> = {};

  take(): BatchItem[] {
    const { found } = this;
    this.found = [];
    return found;
  }

  /** For each element as it ends, with its ancestors from the message's own down. True if it is done with. */
  add(element: Element, ancestors: readonly Element[]): boolean {
    const depth = ancestors.length - (BODIES.includes(ancestors[1]?.name ?? '') ? 2 : 1);
    const parent = ancestors.at(-1)?.name;
    if (depth === 0 && element.name === 'Hdr') this.header = element;
    else if (depth === 0 && element.name === 'DataSet') this.endDataSet();
    else if (depth === 1 && parent === 'DataSet') this.addToDataSet(element);
    else if (depth === 2 && parent === 'Tx' && ancestors.at(-2)?.name === 'DataSet') this.addToDataSet(element);
    else return depth <= 0;
    return true;
  }

  private addToDataSet(element: Element): void {
    const { name } = element;
    if (['DataSetId', 'DataSetInitr', 'DataSetRslt', 'CmonData'].includes(name)) this.shared[name] = element;
    else if (name === 'RjctdTx' || name === 'SspdTx') this.addResult(element);
    else if (['TxToCaptr', 'Cmpltn', 'Cxl'].includes(name)) this.addEntry(element);
    else if (name === 'AuthstnReq' && flagOf(field(element, 'Tx', 'TxCaptr'))) this.addEntry(element);
  }

  private addEntry(entry: Element): void {
    const { CmonData: common, DataSetInitr: initiator } = this.shared;
    const read: Reader = (part, path) => {
      if (part === 'Hdr') return (path[0] === 'InitgPty' && field(initiator, 'Id')) || field(this.header, ...path);
      const own = field(entry, part, ...path);
      if (own !== undefined || !common) return own;
      if (part === 'Envt') return field(common, part, ...path);
      return INHERITED.includes(path.join('/')) ? field(common, path.at(-1) ?? '') : undefined;
    };
    const summary = summaryFrom(read, entry.name === 'Cxl');
    this.found.push({ kind: 'entry', dataSet: this.dataSet, number: numberOf(entry), summary });
  }

  private addResult(entry: Element): void {
    const isSuspended = entry.name === 'SspdTx';
    const isFault = field(entry, 'TxRspn', 'Rspn') === 'TECH';
    this.found.push({
      kind: 'result',
      dataSet: this.dataSet,
      number: numberOf(entry),
      txRef: summaryField(field(entry, 'Tx', 'TxId', 'TxRef')),
      txTime: summaryField(field(entry, 'Tx', 'TxId', 'TxDtTm')),
      code: isSuspended ? 'SUSP' : isFault ? 'TECH' : 'DECL',
    });
  }

  private endDataSet(): void {
    const { DataSetId: id, DataSetInitr: initiator, DataSetRslt: result } = this.shared;
    const name = summaryField(field(id, 'Nm')) ?? '';
    const details = [canonicalTime(field(id, 'CreDtTm') ?? ''), field(id, 'Vrsn'), field(initiator, 'Id')];
    const code = field(result, 'Rspn')?.toUpperCase();
    this.found.push({
      kind: 'data_set',
      name,
      id: [name, ...details.map(summaryField)].join('\0'),
      code: ['APPR', 'PART', 'DECL', 'TECH', 'SUSP'].find((known) => known === code),
    });
    this.dataSet += 1;
    this.shared = {};
  }
}

function numberOf(entry: Element): string | null {
  const number = summaryField(field(entry, 'TxSeqCntr'));
  return number && plainNumber(number);
}

/** The parser has seen a character for each byte. As in an advice, what is not UTF-8 is ISO-8859-1. */
function field(parent: Element | undefined, ...path: Path): string | undefined {
  const text = path.reduce((element, name) => element?.child(name), parent)?.text;
  if (text === undefined || !/[\x80-\xFF]/.test(text) || /[^\0-\xFF]/.test(text)) return text?.trim() || undefined;
  const bytes = Buffer.from(text, 'latin1');
  return (isUtf8(bytes) ? bytes.toString() : text).trim() || undefined;
}
