import { isUtf8 } from 'node:buffer';
import { canonicalTime, plainNumber, summaryField } from '../../../ledger/summary.ts';
import { MAX_MESSAGE_BYTES, SMALL_MESSAGE_BYTES } from '../../../transport/wire.ts';
import type { BatchItem, BatchSide } from '../../protocol.ts';
import { type Path, type Reader, flagOf, summaryFrom } from '../advice.ts';
import { BATCH, Message, asciiFromUtf16, findInStart, findMessage } from '../message.ts';
import { ElementNameSearch } from '../name-search.ts';
import { type Decoder, decoderFor } from '../wrappers/decoders.ts';
import { type Element, treeParser } from '../xml/reader.ts';

const NAMES: Record<BatchSide, string> = { request: BATCH, reply: `${BATCH}Rspn` };
/** An entry is held as a tree until it ends. */
const MAX_ENTRY_BYTES = 256 * 1024;
const NO_BATCH = 'it is not one batch in a form that the proxy reads';
const SECOND_BATCH = /<(?:[\w.-]{1,64}:)?AccptrBtchTrf[\s>]/;

export interface BatchStep {
  items: BatchItem[];
  /** Why the rest cannot be read. It quotes nothing. */
  fault: string | undefined;
}

/** Reads a batch transfer or its response piece by piece, in any wrapper, in memory that does not grow with it (M3). */
export class BatchReader {
  private readonly items = new BatchItems();
  private readonly advices = new ElementNameSearch('advice');
  private readonly parser;
  /** What has come while the message has not been found. */
  private start = Buffer.alloc(0);
  private searchedBytes = 0;
  private decode: Decoder | undefined;
  private fault: string | undefined;
  /** Counted from the message's start: what has come, the end of the last part that was let go, and its own end. */
  private position = 0;
  private doneWith = 0;
  private end: number | undefined;
  /** The last of what came after its end. */
  private tail = '';

  constructor(
    private readonly side: BatchSide,
    private readonly contentType: string | undefined,
  ) {
    const onFault = (fault: string): void => {
      // What follows the message is the wrapper's, or noise.
      if (this.end === undefined) this.fault ??= fault;
    };
    this.parser = treeParser(0, {
      onFault,
      onRoot: ({ name }) => name === NAMES[side] || onFault(NO_BATCH),
      onEnd: (element, ancestors) => {
        if (this.end !== undefined || this.fault !== undefined) return true;
        if (ancestors.length === 0) this.end = element.end;
        if (!this.items.add(element, ancestors)) return false;
        this.doneWith = element.end;
        return true;
      },
    });
  }

  /** With no piece, the message has ended. */
  read(piece: Buffer | undefined): BatchStep {
    const bytes = this.decode ? piece : this.find(piece);
    if (bytes && this.decode) this.parse(this.decode(bytes.toString('latin1')));
    if (!piece && this.end === undefined) this.fault ??= 'it ends too soon';
    if (piece) this.advices.add(piece);
    else if (this.advices.holdsName()) this.fault ??= "it holds an advice's element name too";
    return { items: this.items.take(), fault: this.fault };
  }

  /** Gives all that has come, once the message and its wrappers are known. */
  private find(piece: Buffer | undefined): Buffer | undefined {
    const start = (this.start = piece ? Buffer.concat([this.start, piece]) : this.start);
    // Looking again only as it grows fourfold keeps the work linear.
    const wanted = Math.max(SMALL_MESSAGE_BYTES, 4 * this.searchedBytes);
    if (piece && start.length < wanted) return undefined;
    this.searchedBytes = wanted;
    const message = piece ? findInStart(start, wanted, this.contentType) : findMessage(start, this.contentType);
    if (message instanceof Message && message.name === NAMES[this.side] && !asciiFromUtf16(start.subarray(0, 4))) {
      const { xml, element, layers } = message;
      this.decode = decoderFor(layers, Buffer.byteLength(xml.source.slice(0, xml.startOf(element)), xml.encoding));
      this.start = Buffer.alloc(0);
      return start;
    }
    if (!piece || wanted >= MAX_MESSAGE_BYTES) this.fault = NO_BATCH;
    return undefined;
  }

  /** In steps, so that the limit on an entry holds however long a piece is. */
  private parse(text: string): void {
    for (let at = 0; at < text.length && this.fault === undefined; at += SMALL_MESSAGE_BYTES) {
      const step = text.slice(at, at + SMALL_MESSAGE_BYTES);
      if (this.end === undefined) this.parser.write(step);
      if (this.end !== undefined) this.tail = this.tail.slice(-128) + step.slice(Math.max(0, this.end - this.position));
      this.position += step.length;
      if (SECOND_BATCH.test(this.tail)) this.fault ??= NO_BATCH;
      if (this.end === undefined && this.position - this.doneWith > MAX_ENTRY_BYTES)
        this.fault ??= `an entry has more than ${MAX_ENTRY_BYTES} bytes`;
    }
  }
}

/** Version 01 has no body, and its entries stand in the data set itself. */
const BODIES = ['BtchTrf', 'BtchTrfRspn'];
/** What an entry inherits from `CmonData`, besides its environment. */
const INHERITED = ['TxTp', 'SvcAttr', 'TxDtls/Ccy'];

/** Turns the parts of a batch transfer, or of its response, into what the rules need. None of that is card data. */
class BatchItems {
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
