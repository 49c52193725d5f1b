// Conformance checks read other people's schemas, messages and vectors, which are no part of this project.
// CONFORMANCE_DIR names a folder with xsd/ (caaa.NNN.001.VV.xsd), samples/ and mac-vectors.json.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from '../rig/proxy.js';

export function material(...path) {
  const found = join(process.env.CONFORMANCE_DIR ?? '', ...path);
  if (!process.env.CONFORMANCE_DIR || !existsSync(found))
    throw new Error(`${join(...path)} is missing from CONFORMANCE_DIR`);
  return found;
}

/** The versions of one message number for which there is a schema. */
export const versionsOf = (number) =>
  readdirSync(material('xsd'))
    .filter((name) => name.startsWith(`caaa.${number}.`))
    .map((name) => Number(name.split('.')[3]));

/** The published messages of one kind. There must be some, or a check would pass on nothing. */
export function samplesOf(element) {
  const samples = readdirSync(material('samples'))
    .map((name) => ({ name, text: readFileSync(material('samples', name), 'utf8') }))
    .filter(({ text }) => text.includes(`<${element}>`));
  if (samples.length === 0) throw new Error(`CONFORMANCE_DIR has no sample of ${element}`);
  return samples;
}

export const withCounter = (text) => text.replace(/<CreDtTm>|<\/Hdr>/, '<ReTrnsmssnCntr>1</ReTrnsmssnCntr>$&');

const scratch = join(folder(), 'message.xml');

/** What xmllint has against a message, by the schema that its namespace names. Empty if it is valid. */
export function complaints(message) {
  const [schema] = /caaa\.\d{3}\.001\.\d\d/.exec(message) ?? ['no namespace'];
  writeFileSync(scratch, message);
  const { status, stderr, error } = spawnSync(
    'xmllint',
    ['--noout', '--schema', material('xsd', `${schema}.xsd`), scratch],
    { encoding: 'utf8' },
  );
  if (error) throw error;
  return status === 0
    ? []
    : stderr
        .trim()
        .split('\n')
        .filter((line) => !line.endsWith('fails to validate'));
}
