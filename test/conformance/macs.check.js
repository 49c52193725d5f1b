import { readFileSync } from 'node:fs';
import t from 'tap';
import { reread } from '#src/protocols/nexo/message';
import {
  aesInitialKey,
  aesMacKey,
  aesTransactionKey,
  tdesInitialKey,
  tdesTransactionKey,
} from '#src/protocols/nexo/mac/dukpt';
import { KeyFileSigner } from '#src/protocols/nexo/mac/signers';
import { MacKey } from '#src/protocols/nexo/mac/verifier';
import { cmac, pad, retailMac } from '#src/protocols/nexo/mac/primitives';
import { trailerOf } from '#src/protocols/nexo/mac/trailer';
import { dropResponse } from '#src/simulator/server';
import { newKey, signedRig } from '../rig/macs.js';
import { rewrites } from '../rig/proxy.js';
import { complaints, material, versionsOf } from './material.js';

const vectors = JSON.parse(readFileSync(material('mac-vectors.json'), 'utf8'));
const bytes = (hex) => Buffer.from(hex, 'hex');

/** For each group, what the product makes of a vector, by the name of the field that must equal it. */
const GROUPS = {
  async nexoMessages({ file, bdk, keyUse, macBase64 }) {
    const message = reread(readFileSync(material(file)));
    message.readRest();
    const trailer = trailerOf(message);
    const key = new MacKey(new KeyFileSigner(bytes(bdk), 'bdk'), {});
    const [side, otherSide] = keyUse === 'macReq' ? ['request', 'response'] : ['response', 'request'];
    t.same(
      [trailer.mac, await key.verifies(trailer, side), await key.verifies(trailer, otherSide)],
      [macBase64, true, false],
      file,
    );
    return {};
  },
  tdesDukpt({ bdk, ksn, data }) {
    const mac = (usage) =>
      new KeyFileSigner(bytes(bdk), 'bdk').macNow({
        dukpt: { scheme: 'tdes', ksn: bytes(ksn), usage },
        primitive: 'retail',
        data: pad(bytes(data), 'method1', 8),
      });
    return {
      ipek: tdesInitialKey(bytes(bdk), bytes(ksn)),
      txKey: tdesTransactionKey(bytes(bdk), bytes(ksn)),
      macReq: mac('request'),
      macRsp: mac('response'),
    };
  },
  aesDukpt({ bdk, ksn, data = '', workingKeyBytes: keyBytes }) {
    const mac = (usage) =>
      new KeyFileSigner(bytes(bdk), 'bdk').macNow({
        dukpt: { scheme: 'aes', ksn: bytes(ksn), usage },
        primitive: 'cmac',
        keyBytes,
        data: bytes(data),
      });
    const macGenKey = aesMacKey(aesTransactionKey(bytes(bdk), bytes(ksn)), bytes(ksn), 'request', keyBytes);
    return { ik: aesInitialKey(bytes(bdk), bytes(ksn)), macGenKey, cmacReq: mac('request'), cmacRsp: mac('response') };
  },
  retailMac: ({ key, padding, data }) => ({ mac: retailMac(bytes(key), pad(bytes(data), `method${padding}`, 8)) }),
  cmac: ({ cipher, key, data }) => ({ mac: cmac(cipher, bytes(key), bytes(data)) }),
};

const INPUTS = new Set(['source', 'bdk', 'ksn', 'data', 'workingKeyBytes', 'key', 'padding', 'cipher']);

t.same(Object.keys(vectors).sort(), Object.keys(GROUPS).sort(), 'every group of vectors is checked');
for (const [group, compute] of Object.entries(GROUPS)) {
  for (const [index, vector] of vectors[group].entries()) {
    const made = await compute(vector);
    for (const name of group === 'nexoMessages' ? [] : Object.keys(vector).filter((name) => !INPUTS.has(name))) {
      // Some sources give only the leftmost bytes.
      t.equal(
        made[name].toString('hex').toUpperCase().slice(0, vector[name].length),
        vector[name],
        `${group} ${index} ${name}`,
      );
    }
  }
}

t.test('I4 with the key, what the proxy makes is valid in every version, trailer included', async (t) => {
  for (const version of versionsOf('003')) {
    const { terminal, send, host } = await signedRig(t, newKey({ keyAlgorithm: version === 1 ? 'DKPT' : 'DKP9' }));
    for (const mishap of [
      rewrites((body) => body.replace('<Envt>', '<Envt><Trck2>1</Trck2>')),
      ...(version > 9 ? [dropResponse] : []),
    ]) {
      const advice = terminal.begin({ version });
      host.next(mishap);
      await send(advice());
      const { text } = await send(advice(1));
      t.same([text.includes('<MAC>'), complaints(text)], [true, []], `version ${version}`);
    }
  }
});
