import { readXml } from '../xml/document.ts';
import type { Element, XmlReader } from '../xml/reader.ts';
import {
  type ElementPath,
  bareMessageIn,
  isMessage,
  mayNameMessage,
  messagesUnder,
  wrappedMessagesIn,
} from './elements.ts';
import { fieldsOf } from './form.ts';
import type { Layer, Wrapped } from './layer.ts';
import { type Part, partsOf, withIncludes } from './multipart.ts';
import { faultIn } from './soap.ts';
import { type Span, textAt, without, xmlTextsIn } from './texts.ts';

/** Enough for a string in SOAP in MTOM, and one to spare. */
const MAX_LAYERS = 3;

/** Where a message is (I5). */
export interface Location {
  /** The innermost document, in which the message is an element. */
  xml: XmlReader;
  elementPath: ElementPath;
  /** What is around that document, outermost first. */
  layers: readonly Layer[];
  /** Why a wrapper cannot be read. */
  fault?: string | undefined;
  /** Whether the message is past the size limit once it is put together. */
  isOversize?: true;
}

/**
 * `undecided` is a nexo-like document that ends before showing what it holds, `empty` a wrapper with no message so far,
 * and `batch` one with several. `foreign` is anything else.
 */
export type NoMessage = 'foreign' | 'undecided' | 'empty' | 'batch';

const NO_LAYERS: readonly Layer[] = [];

/** Goes by the content alone, never by its type (A1). */
export function unwrap(content: Buffer, moreMayCome: boolean, layers = NO_LAYERS): Location | NoMessage {
  if (layers.length > MAX_LAYERS) return 'foreign';
  if (content[0] !== 0x3c) {
    const parts = partsOf(content);
    if (parts) return inParts(parts, layers);
    const fields = fieldsOf(content);
    if (fields) return onlyOne(fields.map((field) => inside(field, layers)));
  }
  const xml = readXml(content);
  if (!xml.looksLikeXml) return 'foreign';
  xml.readUntil(() => xml.root !== undefined);
  const { root } = xml;
  if (!root) return 'undecided';
  if (root.name === 'html' || root.name === 'HTML') return 'foreign';
  const bare = bareMessageIn(xml, root);
  if (bare) return { xml, elementPath: bare, layers };
  const found = mayNameMessage(xml.source) ? inXml(xml, root, layers) : 'empty';
  if (found !== 'empty') return found;

  if (isMessage(root)) return moreMayCome && root.end < 0 ? 'undecided' : { xml, elementPath: [root], layers };
  if (root.end >= 0) return 'foreign';
  if (root.name !== 'Document') return 'empty';
  // An element with a header of its own is another ISO 20022 message, not an extension before ours.
  const isOtherMessage = root.children.some((other) => other.children.some(({ name }) => name.endsWith('Hdr')));
  return isOtherMessage && !moreMayCome ? 'foreign' : 'undecided';
}

function inXml(xml: XmlReader, root: Element, layers: readonly Layer[]): Location | NoMessage {
  const located = (elementPath: ElementPath): Location => ({ xml, elementPath, layers });
  const spans = xmlTextsIn(xml);
  if (spans.length === 0) return onlyOne(wrappedMessagesIn(xml, root).map(located));

  const wrapper = readXml(without(xml, spans));
  wrapper.readAll();
  let elements: ElementPath[] = [];
  if (wrapper.root && messagesUnder([wrapper.root]).length > 0) {
    xml.readAll();
    elements = messagesUnder([root]);
  }
  const isOutside = ({ start }: Span): boolean =>
    elements.every(([{ contentStart, end }]) => start < contentStart || (end >= 0 && start >= end));
  // A fault may quote the request.
  const isFault = faultIn(wrapper.root) !== undefined;
  const found: (Location | NoMessage)[] = elements.map(located);
  for (const span of isFault || elements.length > 1 ? [] : spans.filter(isOutside)) {
    // Each look copies the wrapper, so only the first few are taken.
    if (found.length > 8) break;
    const inner = inside(textAt(xml, span), layers);
    found.push(typeof inner === 'string' ? inner : { ...inner, fault: inner.fault ?? wrapper.fault });
  }
  return onlyOne(found);
}

function inParts(parts: Part[], layers: readonly Layer[]): Location | NoMessage {
  const inEach = parts.map((part) => (mayNameMessage(part.content) ? inside(part, layers) : 'empty'));
  const found = onlyOne(inEach);
  const part = parts[inEach.indexOf(found)];
  // A response is held with all its parts, and replayed as the host wrote it.
  if (typeof found === 'string' || !part || found.elementPath[0].name.endsWith('Rspn')) return found;
  const content = withIncludes(part.content, parts);
  if (content === 'oversize') return { ...found, isOversize: true };
  return content === part.content ? found : inside({ ...part, content }, layers);
}

function inside({ content, layer }: Wrapped, layers: readonly Layer[]): Location | NoMessage {
  return unwrap(content, false, [...layers, layer]);
}

function onlyOne(found: (Location | NoMessage)[]): Location | NoMessage {
  const messages = found.filter((each) => typeof each !== 'string' || each === 'batch');
  return messages.length > 1 ? 'batch' : (messages[0] ?? 'empty');
}
