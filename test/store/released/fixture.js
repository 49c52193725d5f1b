import { join } from 'node:path';
import { keySetting } from '../../rig/macs.js';

export const FIXTURE_KEY = {
  id: 'K1',
  version: '1',
  secret: Buffer.alloc(16, 3),
  macAlgorithm: 'MCCS',
  keyAlgorithm: 'DKP9',
};

export const fixtureFlags = (fixture) => ({
  'store.keyFile': join(fixture, 'test-store.key'),
  macKeys: JSON.stringify([keySetting(FIXTURE_KEY)]),
});
