import { type HeldResponse, StoreError } from '../ledger/store.ts';
import { canShorten, restore, shorten } from './end-tags.ts';

/** The stored form is one of these bytes, the content's length in 4 bytes, the label, a line feed, and the content. */
const AS_IT_CAME = 1;
const WITHOUT_END_TAGS = 2;
const LABEL_START = 5;

export function packResponse({ label, content }: HeldResponse): Buffer {
  const packed = Buffer.allocUnsafe(LABEL_START + label.length + 1 + content.length);
  const shortens = canShorten(content);
  packed[0] = shortens ? WITHOUT_END_TAGS : AS_IT_CAME;
  packed.writeUInt32BE(content.length, 1);
  const start = LABEL_START + packed.write(`${label}\n`, LABEL_START, 'latin1');
  return packed.subarray(0, shortens ? shorten(content, packed, start) : start + content.copy(packed, start));
}

export function unpackResponse(packed: Buffer): HeldResponse {
  const form = packed[0];
  if (form !== AS_IT_CAME && form !== WITHOUT_END_TAGS)
    throw new StoreError('a held response is in a form that this release does not know');
  const lineEnd = packed.indexOf(0x0a, LABEL_START);
  const rest = packed.subarray(lineEnd + 1);
  return {
    label: packed.toString('latin1', LABEL_START, lineEnd),
    content: form === AS_IT_CAME ? rest : restore(rest, packed.readUInt32BE(1)),
  };
}
