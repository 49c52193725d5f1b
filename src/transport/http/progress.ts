import { type Payload, SMALL_MESSAGE_BYTES } from '../wire.ts';

const BOUNDARY = /^multipart\/.*boundary="?([^";]+)/i;
const BLANK_START = /^[\s\xef\xbb\xbf\xfe\xff]*/;
/** The first start tag, past any declarations and comments. */
const ROOT = /^(?:\s|<[?!](?!--)[^>]*>|<!--(?:(?!-->).)*-->)*<([^\s<>/!?]+)(?:\s[^<>]*?)?(\/?)>/s;

/** How far a body with no length has come, by its own account. Only XML and multipart mark their ends. */
export function progressOf({ content, truncated }: Payload, contentType = ''): 'whole' | 'begun' | 'unclear' {
  if (truncated) return truncated === 'oversize' ? 'unclear' : 'begun';
  // With no NULs and no byte order mark, the tags of UTF-16 read as any others.
  const text = content.toString('latin1').replaceAll('\0', '').replace(BLANK_START, '');
  const boundary = BOUNDARY.exec(contentType)?.[1]?.trim();
  if (boundary) return text.includes(`--${boundary}--`) ? 'whole' : 'begun';
  if (text !== '' && !text.startsWith('<')) return 'unclear';
  const [, root, isEmpty] = ROOT.exec(text.slice(0, SMALL_MESSAGE_BYTES)) ?? [];
  const lastClosed = /^<\/([^\s>]+)\s*>/.exec(text.slice(text.lastIndexOf('</')))?.[1];
  if (root && (isEmpty || lastClosed === root)) return 'whole';
  // A page need not close its tags.
  return root?.toLowerCase() === 'html' ? 'unclear' : 'begun';
}
