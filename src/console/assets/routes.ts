import { hash } from 'node:crypto';
import { Hono } from 'hono';
import { SCRIPT } from './script.ts';
import { STYLES } from './styles.ts';

const LOGO =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#3b49d6"/>' +
  '<path d="M12 12l5-4v16M12 24h10" fill="none" stroke="#fff" stroke-width="3" stroke-linecap="round" stroke-linejoin="round"/></svg>';

export const assets = new Hono();

/** The path changes with the content, so a browser may keep it for good. */
function serve(name: string, type: string, content: string): string {
  const path = `/assets/${hash('sha256', content).slice(0, 12)}/${name}`;
  const headers = { 'Content-Type': `${type}; charset=utf-8`, 'Cache-Control': 'max-age=31536000, immutable' };
  assets.get(path, (c) => c.body(content, 200, headers));
  return path;
}

export const ASSET_PATHS = {
  styles: serve('console.css', 'text/css', STYLES),
  script: serve('console.js', 'text/javascript', SCRIPT),
  logo: serve('logo.svg', 'image/svg+xml', LOGO),
};
