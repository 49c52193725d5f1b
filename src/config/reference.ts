import { Document } from 'yaml';
import type { Loaded } from './load.ts';
import { LEAVES } from './schema.ts';

/** The table of the settings page. */
export function referenceTable(): string {
  const rows = LEAVES.map(({ name, flag, fallback, about }) =>
    [`\`${name}\``, `\`${flag}\``, fallback === undefined ? '' : `\`${fallback}\``, about].join(' | '),
  );
  return ['Setting | Flag | Default | Meaning', '--- | --- | --- | ---', ...rows].map((row) => `| ${row} |\n`).join('');
}

/** The settings in force, as YAML, with secrets hidden. */
export function describeSettings(loaded: Loaded): string {
  const document = new Document({}, { schema: 'failsafe' });
  for (const leaf of LEAVES) {
    const shown = loaded.given(leaf) ?? leaf.fallback;
    if (shown !== undefined)
      document.setIn(leaf.keys, leaf.secret && typeof shown === 'string' ? withoutSecrets(shown) : shown);
  }
  return document.toString({ lineWidth: 0 });
}

function withoutSecrets(url: string): string {
  // In pairs of names and values, or with an @ after an option, the password could be anywhere.
  if (!/^\w+:\/\//.test(url.trim()) || /[?&].*@/s.test(url)) return '***';
  return url.replace(/\/\/.*@/s, '//***@').replace(/([?&][^=&]*=)(?!\{\w+\}(?:&|$))[^&]*/g, '$1***');
}
