import { type Element, type XmlReader, localName } from './reader.ts';
import { hasKnownShape, oncePerShape } from './templates.ts';

/**
 * One spelling for every way of writing the same XML (A3): compact, with no prefixes, comments or CDATA.
 * Stored keys are hashes of this text, so changing it forgets every held advice.
 */
export function canonical(element: Element, xml: XmlReader): string {
  const written = xml.source.slice(xml.startOf(element), element.end);
  return isCanonical(element, written) ? written : canonicalise(element, xml);
}

/** Most terminals write this spelling themselves. Any other is longer, but for `<a/>` and line breaks. */
const isCanonical = oncePerShape(
  (element, written: string) =>
    written.length === plainLength(element) &&
    !written.includes('/>') &&
    !written.includes('\n') &&
    !written.includes('\r'),
);

/** The length of an element with no prefix, attribute, reference or text between its children. */
function plainLength({ name, children, text }: Element): number {
  let length = 2 * name.length + '<></>'.length;
  if (children.length === 0) return length + text.length;
  for (const part of children) length += plainLength(part);
  return length;
}

function canonicalise(element: Element, source: XmlReader): string {
  const { name, attributes, children } = element;
  let xml = attributes ? `<${name}${canonicalAttributes(attributes)}>` : `<${name}>`;
  if (children.length === 0) return `${xml}${canonicalText(withoutIndentation(element.text))}</${name}>`;
  for (const part of children)
    xml +=
      (part.lead && canonicalText(part.lead.trim())) + (hasKnownShape(part) ? canonical : canonicalise)(part, source);
  return `${xml}${canonicalText(element.text.trim())}</${name}>`;
}

function canonicalText(text: string): string {
  return /[&<]/.test(text) ? text.replaceAll('&', '&amp;').replaceAll('<', '&lt;') : text;
}

/** Spaces belong to a value, unless they run over a line break at either end. */
function withoutIndentation(text: string): string {
  if (!text.includes('\n')) return text;
  const start = text.length - text.trimStart().length;
  const end = text.trimEnd().length;
  return text.slice(text.indexOf('\n') < start ? start : 0, text.lastIndexOf('\n') >= end ? end : text.length);
}

function canonicalAttributes(attributes: NonNullable<Element['attributes']>): string {
  return attributes
    .filter(({ name }) => name !== 'xmlns' && !name.startsWith('xmlns:'))
    .map(({ name, value }) => {
      // The value of xsi:type is itself a name with a prefix.
      const plain = name.endsWith(':type') ? localName(value) : value;
      return ` ${localName(name)}="${canonicalText(plain).replaceAll('"', '&quot;')}"`;
    })
    .sort()
    .join('');
}
