import { StoreError } from './store.ts';

/** The host's response as it is kept for replays, before sealing. */
export interface HeldResponse {
  /** One line of what the protocol needs besides the content, such as its type. */
  label: string;
  content: Buffer;
}

/** The first byte of the stored form. It is followed by the label, a line feed, and the content. */
const FORMAT = 1;

export function packResponse({ label, content }: HeldResponse): Buffer {
  const packed = Buffer.allocUnsafe(label.length + 2 + content.length);
  packed[0] = FORMAT;
  content.copy(packed, 1 + packed.write(`${label}\n`, 1, 'latin1'));
  return packed;
}

export function unpackResponse(packed: Buffer): HeldResponse {
  if (packed[0] !== FORMAT) throw new StoreError('a held response is in a form that this release does not know');
  const lineEnd = packed.indexOf(0x0a);
  return { label: packed.toString('latin1', 1, lineEnd), content: packed.subarray(lineEnd + 1) };
}
