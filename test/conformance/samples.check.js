import t from 'tap';
import { rig } from '../rig/proxy.js';
import { samplesOf, withCounter } from './material.js';

for (const { name, text } of samplesOf('AccptrCmpltnAdvc')) {
  for (const response of [undefined, ...samplesOf('AccptrCmpltnAdvcRspn')]) {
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

for (const { name, text } of samplesOf('AccptrAuthstnReq')) {
  t.test(`${name} passes once, and its copy is a duplicate`, async (t) => {
    const { code } = await rig(t);
    t.same([await code(text), await code(text)], ['APPR', 'DPMG']);
  });
}
