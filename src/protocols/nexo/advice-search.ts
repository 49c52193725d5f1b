import type { AdviceSearch } from '../../transport/wire.ts';

/** As JSON spells it too, which may start with a small letter. */
const ADVICE_NAME = /ccptr(?:Cmpltn|Cxl)Advc(?!Rspn|Resp)/;
/** In UTF-8, and in UTF-16 of either byte order. */
const NEEDLES = [Buffer.from('Advc'), Buffer.from('A\0d\0v\0c')];
const BYTES_BEFORE = 2 * 'ccptrCmpltn'.length;
const BYTES_FROM = 2 * 'AdvcRspn'.length;

/** Looks for an advice's element name in bytes that may be split anywhere (I6). */
export class AdviceNameSearch implements AdviceSearch {
  private tail = Buffer.alloc(0);
  private isFound = false;

  add(piece: Buffer): void {
    if (this.isFound) return;
    const seam = Buffer.concat([this.tail, piece.subarray(0, 2 * (BYTES_BEFORE + BYTES_FROM))]);
    this.isFound = holdsName(seam, BYTES_FROM) || holdsName(piece, BYTES_FROM);
    const end = piece.length < BYTES_BEFORE + BYTES_FROM ? seam : piece;
    this.tail = Buffer.from(end.subarray(-(BYTES_BEFORE + BYTES_FROM)));
  }

  end(): boolean {
    return this.isFound || holdsName(this.tail, 0);
  }
}

/** A name in the last `margin` bytes may yet turn out to be a response's. */
function holdsName(bytes: Buffer, margin: number): boolean {
  return NEEDLES.some((needle) => {
    for (let at = bytes.indexOf(needle); at >= 0 && at + margin <= bytes.length; at = bytes.indexOf(needle, at + 1)) {
      const text = (from: number, to: number): string => bytes.toString('latin1', from, to).replaceAll('\0', '');
      if (ADVICE_NAME.test(text(Math.max(0, at - BYTES_BEFORE), at) + text(at, at + BYTES_FROM).slice(0, 8)))
        return true;
    }
    return false;
  });
}
