import { type Element, NO_CHILDREN, XmlReader } from './xml.ts';

/** Text that cannot be markup, a reference or a forbidden character, and that XML does not normalise. */
const PLAIN_TEXT = String.raw`[ -%'-;=?-~\u00A0-\uD7FF]*`;
const IS_PLAIN_TEXT = new RegExp(`^${PLAIN_TEXT}$`);

const LONGEST_SOURCE = 12 * 1024;
/** V8 compiles a pattern recursively, and gives up on one with thousands of groups. */
const MOST_TAGS = 400;
const MOST_STENCILS = 64;
const MOST_WITH_ONE_TAG_COUNT = 4;
/** Cutting a stencil costs as much as reading dozens of documents, so only one miss in this many leads to one. */
const MISSES_PER_STENCIL = 200;

/**
 * A well-formed document with its values cut out. Another that differs from it only in plain text inside those
 * values is well-formed too and has the same tree, which one regular expression can establish.
 */
export class Stencil {
  private readonly pattern: RegExp;
  private readonly model: Element;
  /** For each element in document order, the length of the model's value if it is cut out, else -1. */
  private readonly cuts: number[] = [];

  /** `xml` must have been read whole, with no fault. */
  constructor({ source }: XmlReader, root: Element) {
    let pattern = '';
    let position = 0;
    const cut = (element: Element): Element => {
      const { contentStart, text, children, end } = element;
      const textEnd = contentStart + text.length;
      const isValue =
        children.length === 0 &&
        end > contentStart &&
        IS_PLAIN_TEXT.test(text) &&
        source.startsWith(`${text}</`, contentStart);
      this.cuts.push(isValue ? text.length : -1);
      if (isValue) {
        pattern += `${literal(source.slice(position, contentStart))}(${PLAIN_TEXT})`;
        position = textEnd;
      }
      return { ...element, text: isValue ? '' : text, children: children.map(cut) };
    };
    // A copy, since the strings of a tree keep its whole source alive, card data included.
    this.model = structuredClone(cut(root));
    this.pattern = new RegExp(`^${pattern}${literal(source.slice(position))}$`);
  }

  /** The tree that the parser would build, if the source fits. */
  trace(source: string): Element | undefined {
    const values = this.pattern.exec(source);
    if (!values) return undefined;
    const { cuts } = this;
    let elements = 0;
    let taken = 0;
    let shift = 0;
    const copy = ({ name, qualifiedName, attributes, children, lead, text, contentStart, end }: Element): Element => {
      const modelLength = cuts[elements++] ?? -1;
      const start = contentStart + shift;
      const own = modelLength < 0 ? text : (values[++taken] ?? '');
      if (modelLength >= 0) shift += own.length - modelLength;
      const parts = children.length === 0 ? NO_CHILDREN : children.map(copy);
      return {
        name,
        qualifiedName,
        attributes,
        children: parts,
        lead,
        text: own,
        contentStart: start,
        end: end + shift,
      };
    };
    return copy(this.model);
  }
}

/** The shapes of recent messages. A fleet of terminals sends few, and reading by shape is several times faster. */
export class Stencils {
  private readonly byTagCount = new Map<number, Stencil[]>();
  private lastHit: Stencil | undefined;
  private hitBefore: Stencil | undefined;
  private size = 0;
  private misses = 0;

  readonly trace = (source: string): Element | undefined => {
    if (this.size === 0 || source.length > LONGEST_SOURCE) return undefined;
    // A request and its response differ within their first tag, so trying the last two hits costs little.
    const guessed = this.lastHit?.trace(source) ?? this.hitBefore?.trace(source);
    if (guessed) return guessed;
    for (const stencil of this.byTagCount.get(tagCount(source)) ?? []) {
      const root = stencil.trace(source);
      if (!root) continue;
      this.hitBefore = this.lastHit;
      this.lastHit = stencil;
      return root;
    }
    return undefined;
  };

  /** Reports a message that no stencil fitted. */
  missed(bytes: Buffer): void {
    if (bytes.length > LONGEST_SOURCE || ++this.misses % MISSES_PER_STENCIL !== 0) return;
    const xml = new XmlReader(bytes);
    xml.readAll();
    const count = tagCount(xml.source);
    if (xml.fault !== undefined || !xml.root || count > MOST_TAGS) return;
    if (this.size >= MOST_STENCILS) this.forgetOldest();
    const others = this.byTagCount.get(count) ?? [];
    const kept = others.slice(0, MOST_WITH_ONE_TAG_COUNT - 1);
    this.size += 1 + kept.length - others.length;
    this.byTagCount.delete(count);
    this.byTagCount.set(count, [new Stencil(xml, xml.root), ...kept]);
  }

  private forgetOldest(): void {
    for (const [count, stencils] of this.byTagCount) {
      this.size -= stencils.length;
      return void this.byTagCount.delete(count);
    }
  }
}

function tagCount(source: string): number {
  let count = 0;
  for (let at = source.indexOf('</'); at >= 0; at = source.indexOf('</', at + 3)) count += 1;
  return count;
}

function literal(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}
