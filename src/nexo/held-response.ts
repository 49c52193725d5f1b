import { StoreError } from '../ledger/store.ts';

/** The host's response as it is kept for replays, before sealing. */
export interface HeldResponse {
  contentType: string | undefined;
  content: Buffer;
}

/** The first byte of the stored form. It is followed by the content type, a line feed, and the message. */
const FORMAT = 1;

export function packResponse({ contentType = '', content }: HeldResponse): Buffer {
  return Buffer.concat([Buffer.from(`${String.fromCharCode(FORMAT)}${contentType}\n`, 'latin1'), content]);
}

export function unpackResponse(packed: Buffer): HeldResponse {
  if (packed[0] !== FORMAT) throw new StoreError('a held response is in a form that this release does not know');
  const lineEnd = packed.indexOf(0x0a);
  return { contentType: packed.toString('latin1', 1, lineEnd) || undefined, content: packed.subarray(lineEnd + 1) };
}
