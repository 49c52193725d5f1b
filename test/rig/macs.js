import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LegacyHost } from '#src/simulator/host';
import { folder, rig, startHost } from './proxy.js';
import { SecurityModule } from './security.js';

export const newKey = (more = {}, bytes = 16) => ({
  id: 'K1',
  version: '2027010100',
  secret: randomBytes(bytes),
  macAlgorithm: 'MCCS',
  keyAlgorithm: 'DKP9',
  ...more,
});

/** The entry of `macKeys` for a key, with its file written. */
export function keySetting({ id, version, secret, keyAlgorithm, responseKey, padding, macBytes }) {
  const path = join(folder(), 'key');
  writeFileSync(path, `\uFEFF${secret.toString('hex').toUpperCase().replace(/.{8}/g, '$& ')}\r\n`);
  return { id, version, [keyAlgorithm ? 'bdkFile' : 'keyFile']: path, responseKey, padding, macBytes };
}

/** A rig whose terminal and host both sign with `key`. The proxy has `macKeys`, by default that key too. */
export async function signedRig(t, key, macKeys = [keySetting(key)], settings = {}) {
  const security = new SecurityModule(key);
  const host = await startHost(t, new LegacyHost(security));
  const proxy = await rig(t, { macKeys: JSON.stringify(macKeys), ...settings }, { host, security });
  /** The code, and whether a terminal would take the MAC. */
  const checked = async (message) => {
    const { code, body } = await proxy.send(message);
    return `${code}${/^\d+$/.test(code) || !security.accepts(body, message) ? '' : ' signed'}`;
  };
  return Object.assign(proxy, { checked });
}
