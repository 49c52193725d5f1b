import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Hono } from 'hono';

/** `tsc` copies no files into `dist`, so the package and the image have this folder of `src` beside it. */
const FOLDER = new URL('../../src/console/assets/', import.meta.url);

export const assets = new Hono();

/** The path changes with the content, so a browser may keep it for good. */
function serve(name: string, type: string): string {
  const content = readFileSync(new URL(name, FOLDER), 'utf8');
  const path = `/assets/${hash('sha256', content).slice(0, 12)}/${name}`;
  const headers = { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'max-age=31536000, immutable' };
  assets.get(path, (c) => c.body(content, 200, headers));
  return path;
}

export const ASSET_PATHS = {
  styles: serve('console.css', 'text/css'),
  script: serve('console.js', 'text/javascript'),
  logo: serve('logo.svg', 'image/svg+xml'),
};
