import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const pathOf = (name) => fileURLToPath(new URL(`../../${name}`, import.meta.url));

export const read = (name) => readFileSync(pathOf(name), 'utf8');

/** What the image sets, to which a manifest adds. */
export const IMAGE_ENVIRONMENT = Object.fromEntries(
  [...read('Dockerfile').matchAll(/\b(NEXO_ONCE_\w+)=(\S+)/g)].map(([, name, value]) => [name, value]),
);
