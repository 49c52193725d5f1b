import { type Element, XmlReader } from './reader.ts';
import { XmlTemplates, oncePerShape } from './templates.ts';

/** Exported for tests, which run the rules both with and without them. */
export const templates = new XmlTemplates();

/** A reader of the document. One whose shape is known is read without the parser, with the same result. */
export function readXml(bytes: Buffer): XmlReader {
  return new XmlReader(bytes, (source) => templates.treeOf(source, bytes));
}

/** Whether the element, or any inside it, has one of these names. */
export function containsAny(element: Element, names: readonly string[]): boolean {
  const found = namesIn(element);
  return names.some((name) => found.has(name));
}

const namesIn = oncePerShape((root: Element): Set<string> => {
  const names = new Set<string>();
  const add = ({ name, children }: Element): void => {
    names.add(name);
    children.forEach(add);
  };
  add(root);
  return names;
});
