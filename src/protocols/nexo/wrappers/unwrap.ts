import { type Element, type ElementPath, MAX_DEPTH, type XmlReader, child } from '../xml/reader.ts';
import { readXml } from '../xml/templates.ts';
import { mayHoldMessage, mayNameMessage, xmlInBase64 } from './base64.ts';
import { fieldsOf } from './form.ts';
import type { Layer, Span, Wrapped } from './layer.ts';
import { type Part, boundaryIn, guessedPartsOf, mayBePreamble, statedPartsOf, withIncludes } from './mime.ts';
import { faultIn } from './soap.ts';
import { textAt, without, xmlTextsIn } from './texts.ts';

/** Enough for base64 as the text of a parameter in MTOM, and one to spare. */
const MAX_LAYERS = 4;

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
 * and `several` one with more than one. `foreign` is anything else.
 */
export type NoMessage = 'foreign' | 'undecided' | 'empty' | 'several';

const NO_LAYERS: readonly Layer[] = [];

const LESS_THAN = 0x3c;
const NAMES_BOUNDARY = /boundary/i;

/**
 * The content type can only name a boundary, and never rules a wrapper out (A1). With `moreMayCome`, the answer is
 * `foreign` only if no further bytes could make it a message.
 */
export function unwrap(
  content: Buffer,
  contentType: string | undefined,
  moreMayCome: boolean,
  layers = NO_LAYERS,
): Location | NoMessage {
  if (layers.length > MAX_LAYERS) return 'foreign';
  if (!NAMES_BOUNDARY.test(contentType ?? '') || boundaryIn(contentType) === undefined)
    return byContent(content, moreMayCome, layers);
  const found = inParts(statedPartsOf(content, contentType) ?? [], layers);
  if (found !== 'empty' || moreMayCome) return found;
  const otherwise = byContent(content, false, layers);
  return otherwise === 'foreign' ? 'empty' : otherwise;
}

function byContent(content: Buffer, moreMayCome: boolean, layers: readonly Layer[]): Location | NoMessage {
  if (content[0] === LESS_THAN) return inDocument(content, moreMayCome, layers);
  const parts = guessedPartsOf(content);
  let found = parts && inParts(parts, layers);
  // A field may have a line that looks like a boundary's, and short base64 looks like a field's name.
  for (const wrappedIn of [fieldsOf, xmlInBase64]) {
    const wrapped = found === undefined || found === 'empty' ? wrappedIn(content) : undefined;
    if (wrapped) found = onlyOne([wrapped].flat().map((each) => inside(each, layers)));
  }
  found ??= inDocument(content, moreMayCome, layers);
  return found === 'foreign' && moreMayCome && mayBePreamble(content) ? 'empty' : found;
}

function inDocument(content: Buffer, moreMayCome: boolean, layers: readonly Layer[]): Location | NoMessage {
  const xml = readXml(content);
  if (!xml.looksLikeXml) return 'foreign';
  xml.readUntil(() => xml.root !== undefined);
  const { root } = xml;
  if (!root) return 'undecided';
  if (root.name === 'html' || root.name === 'HTML') return 'foreign';
  const bare = bareMessageIn(xml, root);
  if (bare) return { xml, elementPath: bare, layers };
  const found = mayHoldMessage(xml.source) ? inXml(xml, root, layers) : 'empty';
  if (found !== 'empty') return found;

  if (isMessage(root)) return moreMayCome && root.end < 0 ? 'undecided' : { xml, elementPath: [root], layers };
  // A fault may have ended the root before its time.
  if (root.end >= 0) return moreMayCome && xml.fault !== undefined ? 'empty' : 'foreign';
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
  const inEach = parts.map((part) => (mayHoldMessage(part.content) ? inside(part, layers) : 'empty'));
  const found = onlyOne(inEach);
  const part = parts[inEach.indexOf(found)];
  // A response is held with all its parts, and replayed as the host wrote it.
  if (typeof found === 'string' || !part || found.elementPath[0].name.endsWith('Rspn')) return found;
  const content = withIncludes(part.content, parts);
  if (content === 'oversize') return { ...found, isOversize: true };
  return content === part.content ? found : inside({ ...part, content }, layers);
}

function inside({ content, contentType, layer }: Wrapped, layers: readonly Layer[]): Location | NoMessage {
  return unwrap(content, contentType, false, [...layers, layer]);
}

function onlyOne(found: (Location | NoMessage)[]): Location | NoMessage {
  const messages = found.filter((each): each is Location | 'several' => typeof each !== 'string' || each === 'several');
  if (messages.length <= 1) return messages[0] ?? 'empty';
  // What is encoded beside an advice or a response is a copy or a quotation, which does not take away its protection.
  const [plain, other] = messages.filter((each) => each === 'several' || !isEncoded(each));
  return typeof plain === 'object' && !other && /Advc|Rspn|Rjctn/.test(plain.elementPath[0].name) ? plain : 'several';
}

/** In base64 text or quoted-printable. */
export function isEncoded({ layers }: Pick<Location, 'layers'>): boolean {
  return layers.some(
    ({ coding }) => coding.kind === 'base64' || (coding.kind === 'part' && coding.encoding === 'quoted-printable'),
  );
}

/** Messages that are elements of a document: its root, under `Document`, or anywhere in other XML. */

const MESSAGE_NAME = /^(?:Accptr|TxAdvc)/;

export function isMessage({ name }: Element): boolean {
  return MESSAGE_NAME.test(name);
}

/** Reads as far as a message that has no wrapper. */
function bareMessageIn(xml: XmlReader, root: Element): ElementPath | undefined {
  if (root.name === 'Document') {
    xml.readUntil(() => root.end >= 0 || root.children.some(isMessage));
    const message = root.children.find(isMessage);
    return message && [message, root];
  }
  if (!isMessage(root)) return undefined;
  xml.readUntil(() => child(root, 'Hdr') !== undefined);
  return child(root, 'Hdr') && [root];
}

/** Those in the part of a wrapper that has been read. An operation may be named after a message, but has no header. */
function messagesUnder(elementPath: ElementPath): ElementPath[] {
  const [parent] = elementPath;
  if (elementPath.length > MAX_DEPTH) return [];
  return parent.children.flatMap((element) => {
    if (element.children.length === 0 || (element.name === 'Header' && parent.name === 'Envelope')) return [];
    const own: ElementPath = [element, ...elementPath];
    return isMessage(element) && (parent.name === 'Document' || child(element, 'Hdr')) ? [own] : messagesUnder(own);
  });
}

/** Reads as far as a wrapper's first message, and to its end if there may be another. */
function wrappedMessagesIn(xml: XmlReader, root: Element): ElementPath[] {
  let found: ElementPath[] = [];
  xml.readUntil(() => (found = messagesUnder([root])).length > 0);
  const first = found[0]?.[0];
  if (first) {
    const end = xml.source.indexOf(`</${first.qualifiedName}>`, first.contentStart);
    if (end >= 0 && !mayNameMessage(xml.source.slice(end + first.qualifiedName.length))) return found;
    xml.readAll();
  }
  return messagesUnder([root]);
}
