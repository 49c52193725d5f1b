// Rewrites the table of docs/settings.md from the schema.
import { readFileSync, writeFileSync } from 'node:fs';
import { referenceTable } from './reference-table.js';

const page = new URL('../../docs/settings.md', import.meta.url);
writeFileSync(page, readFileSync(page, 'utf8').replace(/^\| Setting \|.*\n(?:\|.*\n)*/m, referenceTable));
