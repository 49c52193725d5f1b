import { PassThrough } from 'node:stream';
import type { UnreadMessage } from '../unread.ts';
import type { Rest } from '../wire.ts';

/** What is still to come of a frame that is too large to hold. It is streamed to the host, or else dropped. */
export class FrameRest implements Rest {
  readonly pieces = new PassThrough({ highWaterMark: 64 * 1024 });
  left: number;
  private unread: UnreadMessage | undefined;
  private isOpen = false;

  /** `onChange` is called when it may take more, and when it has all been passed on. */
  constructor(
    readonly length: number,
    private readonly onChange: () => void,
  ) {
    this.left = length;
    this.pieces.on('drain', onChange).on('close', onChange);
  }

  get takesMore(): boolean {
    return this.isOpen && this.left > 0 && !this.pieces.writableNeedDrain && !this.unread?.isBehind;
  }

  get isOver(): boolean {
    return this.pieces.destroyed;
  }

  /** The rules have seen the start. */
  open(unread: UnreadMessage | undefined): void {
    this.unread = unread;
    this.isOpen = true;
    this.onChange();
  }

  write(piece: Buffer): void {
    this.left -= piece.length;
    this.unread?.add(piece);
    this.pieces.write(piece);
    if (this.left > 0) return;
    this.unread?.end();
    this.pieces.end();
  }

  /** Its exchange has ended. A host that has begun to get the frame still gets all of it. */
  release(): void {
    if (this.pieces.readableFlowing === null) this.pieces.resume();
    this.open(undefined);
  }
}
