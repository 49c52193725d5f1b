import { readFileSync, readdirSync } from 'node:fs';
import t from 'tap';
import { rig } from '../rig/proxy.js';
import { material } from './material.js';

const samples = readdirSync(material('samples')).map((name) => ({
  name,
  text: readFileSync(material('samples', name), 'utf8'),
}));
const having = (element) => samples.filter(({ text }) => text.includes(`<${element}>`));
const withCounter = (text) => text.replace(/<CreDtTm>|<\/Hdr>/, '<ReTrnsmssnCntr>1</ReTrnsmssnCntr>$&');

for (const element of ['AccptrCmpltnAdvc', 'AccptrCmpltnAdvcRspn', 'AccptrAuthstnReq'])
  t.ok(having(element).length > 0, `samples of ${element}`);

for (const { name, text } of having('AccptrCmpltnAdvc')) {
  for (const response of [undefined, ...having('AccptrCmpltnAdvcRspn')]) {
    t.test(`${name} goes through and is replayed, answered by ${response?.name ?? 'the simulated host'}`, async (t) => {
      const { send, host } = await rig(t);
      if (response) host.next(() => ({ status: 200, headers: {}, body: response.text }));
      const [first, replay] = [await send(text), await send(withCounter(text))];
      t.same(
        host.received.map(({ body }) => String(body)),
        [text],
      );
      t.match(replay, { code: 'APPR', headers: { 'idempotent-replayed': 'true' }, text: '<ReTrnsmssnCntr>1<' });
      t.equal(replay.text.split('</Hdr>')[1], first.text.split('</Hdr>')[1]);
    });
  }
}

for (const { name, text } of having('AccptrAuthstnReq')) {
  t.test(`${name} passes once, and its copy is a duplicate`, async (t) => {
    const { code } = await rig(t);
    t.same([await code(text), await code(text)], ['APPR', 'DPMG']);
  });
}
