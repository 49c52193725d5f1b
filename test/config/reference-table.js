import { LEAVES } from '#src/config/schema';

/** The table of the settings page. */
export function referenceTable() {
  const rows = LEAVES.map(({ name, flag, fallback, about }) =>
    [`\`${name}\``, `\`${flag}\``, fallback === undefined ? '' : `\`${fallback}\``, about].join(' | '),
  );
  return ['Setting | Flag | Default | Meaning', '--- | --- | --- | ---', ...rows].map((row) => `| ${row} |\n`).join('');
}
