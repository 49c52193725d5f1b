import { type Element, XmlReader } from './reader.ts';

/** Text that cannot be markup, a reference or a forbidden character, and that XML does not normalise. */
const PLAIN_TEXT = String.raw`[ -%'-;=?-~\u00A0-\uD7FF]*`;
const IS_PLAIN_TEXT = new RegExp(`^${PLAIN_TEXT}$`);

const LONGEST_SOURCE = 12 * 1024;
/** V8 compiles a pattern recursively, and gives up on one with thousands of parts. */
const MAX_TAGS = 400;
const MAX_TEMPLATES = 64;
const MAX_WITH_ONE_TAG_COUNT = 4;

/** An element of a template. Its positions are in the document with its values cut out. */
interface Shape extends Omit<Element, 'children' | 'child'> {
  readonly children: readonly Shape[];
  /** How many values come before its content, and how many before its end. */
  readonly valuesBefore: number;
  readonly valuesThrough: number;
}

/**
 * A well-formed document with its values cut out. Another that differs from it only in plain text inside those
 * values is well-formed too and has the same tree, which one regular expression can establish.
 */
export class XmlTemplate {
  private readonly pattern: RegExp;
  private readonly root: Shape;
  /** Where each value was cut out. */
  private readonly cuts: number[] = [];

  /** `xml` must have been read whole, with no fault. */
  constructor({ source }: XmlReader, root: Element) {
    const { cuts } = this;
    let pattern = '';
    let position = 0;
    let cutLength = 0;
    const cut = ({ name, qualifiedName, attributes, children, lead, text, contentStart, end }: Element): Shape => {
      const valuesBefore = cuts.length;
      const start = contentStart - cutLength;
      const isValue =
        children.length === 0 &&
        end > contentStart &&
        IS_PLAIN_TEXT.test(text) &&
        source.startsWith(`${text}</`, contentStart);
      if (isValue) {
        pattern += literal(source.slice(position, contentStart)) + PLAIN_TEXT;
        position = contentStart + text.length;
        cutLength += text.length;
        cuts.push(start);
      }
      const parts = children.map(cut);
      return {
        name: interned(name),
        // Copies, since the strings of a tree keep its whole source alive, card data included.
        ...structuredClone({ qualifiedName, attributes, lead, text: isValue ? '' : text }),
        children: parts,
        contentStart: start,
        end: end - cutLength,
        valuesBefore,
        valuesThrough: cuts.length,
      };
    };
    this.root = cut(root);
    this.pattern = new RegExp(`^${pattern}${literal(source.slice(position))}$`);
  }

  /** The tree that the parser would build, if the source fits. */
  trace(source: string): Element | undefined {
    return this.pattern.test(source) ? new TracedElement(this.root, new Values(source, this.cuts)) : undefined;
  }
}

/** The values of one document that fits a template, measured no further than they are asked for. */
class Values {
  private readonly totals = [0];

  constructor(
    readonly source: string,
    private readonly cuts: readonly number[],
  ) {}

  /** The length of the first `count` values together. */
  lengthOf(count: number): number {
    const { totals, cuts, source } = this;
    for (let known = totals.length - 1; known < count; known++) {
      const cut = cuts[known] ?? 0;
      totals.push(source.indexOf('<', cut + (totals[known] ?? 0)) - cut);
    }
    return totals[count] ?? 0;
  }
}

/** Made only when something asks for it: the rules read a small part of a message. */
class TracedElement implements Element {
  readonly name: string;
  private parts: readonly Element[] | undefined;

  constructor(
    readonly shape: Shape,
    private readonly values: Values,
  ) {
    this.name = shape.name;
  }

  get qualifiedName(): string {
    return this.shape.qualifiedName;
  }

  get attributes(): Element['attributes'] {
    return this.shape.attributes;
  }

  get lead(): string {
    return this.shape.lead;
  }

  get children(): readonly Element[] {
    return (this.parts ??= this.shape.children.map((shape) => new TracedElement(shape, this.values)));
  }

  get text(): string {
    const { shape, values } = this;
    if (shape.children.length > 0 || shape.valuesThrough === shape.valuesBefore) return shape.text;
    return values.source.slice(this.contentStart, shape.contentStart + values.lengthOf(shape.valuesThrough));
  }

  get contentStart(): number {
    return this.shape.contentStart + this.values.lengthOf(this.shape.valuesBefore);
  }

  get end(): number {
    return this.shape.end + this.values.lengthOf(this.shape.valuesThrough);
  }

  child(name: string): Element | undefined {
    const shape = this.shape.children.find((part) => part.name === name);
    return shape && new TracedElement(shape, this.values);
  }
}

export const hasKnownShape = (element: Element): boolean => element instanceof TracedElement;

/** Remembers the answer for each shape. `ask` must give the same one whatever plain text the values hold. */
export function oncePerShape<Answer, With = void>(
  ask: (element: Element, extra: With) => Answer,
): (element: Element, extra: With) => Answer {
  const answers = new WeakMap<Shape, { answer: Answer }>();
  return (element, extra) => {
    if (!(element instanceof TracedElement)) return ask(element, extra);
    let known = answers.get(element.shape);
    if (!known) answers.set(element.shape, (known = { answer: ask(element, extra) }));
    return known.answer;
  };
}

/** The shapes of recent messages. A fleet of terminals sends few, and reading by shape is several times faster. */
export class XmlTemplates {
  private readonly byTagCount = new Map<number, XmlTemplate[]>();
  /** Making a template costs as much as reading dozens of documents, so only one miss in this many leads to one. */
  missesPerTemplate = 200;
  /** How many documents have been read by a template. */
  hits = 0;
  private lastHit: XmlTemplate | undefined;
  private hitBefore: XmlTemplate | undefined;
  private size = 0;
  private misses = 0;

  /** The tree of a document whose shape is known, or is learnt now. */
  treeOf(source: string, bytes: Buffer): Element | undefined {
    if (source.length > LONGEST_SOURCE) return undefined;
    let root = this.trace(source);
    if (!root && ++this.misses % this.missesPerTemplate === 0) root = this.learn(bytes)?.trace(source);
    if (root) this.hits += 1;
    return root;
  }

  private trace(source: string): Element | undefined {
    if (this.size === 0) return undefined;
    // A request and its response differ within their first tag, so trying the last two hits costs little.
    const guessed = this.lastHit?.trace(source) ?? this.hitBefore?.trace(source);
    if (guessed) return guessed;
    for (const template of this.byTagCount.get(tagCount(source)) ?? []) {
      const root = template.trace(source);
      if (!root) continue;
      this.hitBefore = this.lastHit;
      this.lastHit = template;
      return root;
    }
    return undefined;
  }

  private learn(bytes: Buffer): XmlTemplate | undefined {
    const xml = new XmlReader(bytes);
    xml.readAll();
    const count = tagCount(xml.source);
    if (xml.fault !== undefined || !xml.root || count > MAX_TAGS || holdsDocument(xml.root)) return undefined;
    if (this.size >= MAX_TEMPLATES) this.forgetOldest();
    const others = this.byTagCount.get(count) ?? [];
    const kept = others.slice(0, MAX_WITH_ONE_TAG_COUNT - 1);
    this.size += 1 + kept.length - others.length;
    this.byTagCount.delete(count);
    const template = new XmlTemplate(xml, xml.root);
    this.byTagCount.set(count, [template, ...kept]);
    return template;
  }

  private forgetOldest(): void {
    for (const [count, templates] of this.byTagCount) {
      this.size -= templates.length;
      return void this.byTagCount.delete(count);
    }
  }
}

/** A wrapper's template would fit no other message, and would keep this one's card data. */
function holdsDocument({ children, text }: Element): boolean {
  return text.includes('</') || children.some(holdsDocument);
}

function tagCount(source: string): number {
  let count = 0;
  for (let at = source.indexOf('</'); at >= 0; at = source.indexOf('</', at + 3)) count += 1;
  return count;
}

function literal(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}

/** A copy that V8 compares with a name in the code by address, as it does every property key. */
function interned(name: string): string {
  return Object.keys({ [name]: true })[0] ?? name;
}

/** Exported for tests, which run the rules both with and without them. */
export const templates = new XmlTemplates();

/** A reader of the document. One whose shape is known is read without the parser, with the same result. */
export function readXml(bytes: Buffer): XmlReader {
  return new XmlReader(bytes, (source) => templates.treeOf(source, bytes));
}
