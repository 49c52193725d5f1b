import { MAX_MESSAGE_BYTES, SMALL_MESSAGE_BYTES } from '../../../transport/wire.ts';
import type { BatchItem, BatchSide } from '../../protocol.ts';
import { BATCH, Message, asciiFromUtf16, findInStart, findMessage } from '../message.ts';
import { ElementNameSearch } from '../name-search.ts';
import { type Decoder, decoderFor } from '../wrappers/decoders.ts';
import { treeParser } from '../xml/reader.ts';
import { BatchItems } from './items.ts';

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
