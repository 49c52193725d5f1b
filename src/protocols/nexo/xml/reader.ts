import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import type * as Saxes from 'saxes';

// To import it, Node would scan its source for the names that it exports, which takes 8 MB in each thread.
const { SaxesParser } = createRequire(import.meta.url)('saxes') as typeof Saxes;

export const MAX_DEPTH = 64;

export interface Element {
  /** Without its prefix. */
  readonly name: string;
  readonly qualifiedName: string;
  readonly attributes: { name: string; value: string }[] | undefined;
  readonly children: readonly Element[];
  /** The text between its elder sibling, or its parent's start tag, and itself. */
  readonly lead: string;
  /** The text after its last child: all of it, for a leaf. */
  readonly text: string;
  /** Where its start tag ends, in the source. */
  readonly contentStart: number;
  /** Where its end tag ends, or -1 until that has been read. */
  readonly end: number;
  /** Its first child of that name. */
  child(name: string): Element | undefined;
}

/** Both encodings give back the very bytes that they were read from. */
export type Encoding = 'utf8' | 'latin1';

/** A byte order mark, blank lines and the declaration, whose claims are often untrue and never needed. */
const PREAMBLE = /^\uFEFF*\s*(?:<\?xml\s[^<>]*>)?/i;

const NO_CHILDREN: Element[] = [];

class ParsedElement implements Element {
  readonly name: string;
  children = NO_CHILDREN;
  text = '';
  end = -1;

  constructor(
    readonly qualifiedName: string,
    readonly attributes: Element['attributes'],
    readonly lead: string,
    readonly contentStart: number,
  ) {
    this.name = localName(qualifiedName);
  }

  child(name: string): Element | undefined {
    return this.children.find((element) => element.name === name);
  }
}

class Parser extends SaxesParser<{ xmlns: false; fileName?: string }> {
  /** In place of saxes' own, which builds an `Error` for each bad character. */
  override fail(message: string): this {
    (this.opt as { onFault?: (message: string) => void }).onFault?.(message);
    return this;
  }
}

/** Reads a document into a tree, no further than it is asked to. It reads on past faults, and keeps the first. */
export class XmlReader {
  readonly source: string;
  readonly encoding: Encoding;
  root: Element | undefined;
  /** Names the cause and the place, and quotes nothing from the document. */
  fault: string | undefined;
  private readonly parser: ReturnType<typeof treeParser> | undefined;
  private readonly first: number = 0;
  private readonly last: number = 0;
  private position = 0;
  private tooDeep = false;
  private closed: boolean;

  /** `trace` may know the whole tree of a source without parsing it. */
  constructor(bytes: Buffer, trace?: (source: string) => Element | undefined) {
    this.encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const source = bytes.toString(this.encoding);
    this.source = source;
    this.root = trace?.(source);
    this.closed = this.root !== undefined;
    if (this.closed) return;
    // A UTF-8 mark before ISO-8859-1 text, or before a message that is cut inside a character.
    const skipped = source.startsWith('\xEF\xBB\xBF') ? 3 : 0;
    this.first = skipped + (PREAMBLE.exec(skipped ? source.slice(skipped) : source)?.[0].length ?? 0);
    this.position = this.first;
    let last = source.length;
    // Terminals written in C pad with NUL.
    while (last > this.first && source.charCodeAt(last - 1) <= 0x20) last -= 1;
    this.last = last;
    this.parser = treeParser(this.first, {
      onFault: (fault, isFinal) => {
        this.fault ??= fault;
        this.tooDeep ||= isFinal;
      },
      onRoot: (root) => (this.root ??= root),
    });
  }

  get looksLikeXml(): boolean {
    return !this.parser || /^\s*(?:<|$)/.test(this.source.slice(this.first));
  }

  /** Reads in growing steps until `enough` says so, or the document ends. */
  readUntil(enough: () => boolean): void {
    while (this.position < this.last && !this.tooDeep && !enough()) this.advance(Math.max(160, this.position >> 2));
  }

  /** Reads to the end, or to the first fault. */
  readAll(): void {
    while (this.position < this.last && this.fault === undefined) this.advance(16_384);
    if (this.fault === undefined && !this.closed) this.parser?.close();
    this.closed = true;
  }

  /** Where the element's start tag begins. */
  startOf(element: Element): number {
    return this.source.lastIndexOf('<', element.contentStart - 1);
  }

  private advance(length: number): void {
    const end = Math.min(this.position + length, this.last);
    this.parser?.write(this.source.slice(this.position, end));
    this.position = end;
  }
}

export interface TreeEvents {
  /** `fault` names the cause and the place, and quotes nothing. After one that `isFinal`, nothing more can be read. */
  onFault(fault: string, isFinal: boolean): void;
  onRoot(root: Element): void;
  /** If this is true, the element is left out of the tree, which is how a long document is read in little memory. */
  onEnd?(element: Element, ancestors: readonly Element[]): boolean;
}

/** Builds the tree of what is written to it. That begins at character `first` of the source. */
export function treeParser(first: number, events: TreeEvents): Pick<Parser, 'write' | 'close'> {
  const open: ParsedElement[] = [];
  const onFault = (message: string): void =>
    events.onFault(`${message.replace(/:.*|\.$/s, '')}, at character ${first + parser.position}`, false);
  const parser: Parser = new Parser({ xmlns: false, onFault } as { xmlns: false });
  let attributes: Element['attributes'];
  let current: ParsedElement | undefined;
  const onText = (text: string): void => {
    if (current) current.text += text;
  };
  // Six handlers and no more: a seventh makes V8 keep the parser as a dictionary, four times slower.
  parser.on('text', onText);
  parser.on('cdata', onText);
  parser.on('doctype', () => events.onFault('a DOCTYPE is not allowed', false));
  parser.on('attribute', (attribute) => (attributes ??= []).push(attribute));
  parser.on('opentag', ({ name }) => {
    const element = new ParsedElement(name, attributes, current ? current.text : '', first + parser.position);
    attributes = undefined;
    if (current) {
      current.text = '';
      if (current.children === NO_CHILDREN) current.children = [element];
      else current.children.push(element);
    } else events.onRoot(element);
    current = element;
    if (open.push(element) > MAX_DEPTH) events.onFault(`elements are nested more than ${MAX_DEPTH} deep`, true);
  });
  parser.on('closetag', () => {
    const element = open.pop();
    if (element) element.end = first + parser.position;
    current = open.length > 0 ? open[open.length - 1] : undefined;
    if (element && events.onEnd?.(element, open)) current?.children.pop();
  });
  return parser;
}

export function child(parent: Element | undefined, name: string): Element | undefined {
  return parent?.child(name);
}

/** The text of a child, without the spaces around it. Undefined if it is missing, empty or unfinished. */
export function value(parent: Element | undefined, name: string): string | undefined {
  const element = child(parent, name);
  return element && element.end >= 0 ? element.text.trim() || undefined : undefined;
}

export function localName(qualifiedName: string): string {
  const colon = qualifiedName.indexOf(':');
  return colon < 0 ? qualifiedName : qualifiedName.slice(colon + 1);
}

export function prefixOf({ qualifiedName, name }: Element): string {
  return qualifiedName.slice(0, qualifiedName.length - name.length);
}

/** The namespace of the first element, given with its ancestors after it. */
export function namespaceOf(elementPath: ElementPath): string | undefined {
  const prefix = prefixOf(elementPath[0]);
  const declaration = prefix === '' ? 'xmlns' : `xmlns:${prefix.slice(0, -1)}`;
  for (const { attributes } of elementPath) {
    const found = attributes?.find(({ name }) => name === declaration);
    if (found) return found.value.trim() || undefined;
  }
  return undefined;
}

/** An element, and then its ancestors. */
export type ElementPath = [Element, ...Element[]];
