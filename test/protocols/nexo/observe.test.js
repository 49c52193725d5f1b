import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dropResponse } from '#src/simulator/server';
import { answers, field, rewrites, rig, sends } from '../../rig/proxy.js';

const OBSERVE = { mode: 'observe', nothingToReverse: 'DECL' };

t.test(
  'R1 everything is forwarded unchanged, what would have been decided is counted, and enforce knows it all',
  async (t) => {
    const { terminal, send, code, host, metric, restart } = await rig(t, OBSERVE);
    const [advice, lost, late] = [terminal.begin(), terminal.begin(), terminal.begin()];
    const [first, request] = [advice(1), terminal.begin({ kind: 'authorisation' })()];
    host.next(dropResponse);
    await send(lost());
    const messages = [
      advice(),
      first,
      first,
      advice(6),
      late(6),
      lost(1),
      advice('x'),
      Buffer.from(advice(), 'utf16le'),
      advice(2).padEnd(2 ** 21),
      request,
      request,
    ];
    for (const message of messages) {
      t.notOk((await send(message)).headers['idempotent-replayed']);
      t.ok(host.received.at(-1).body.equals(Buffer.from(message)));
    }
    t.equal(host.calls, messages.length + 1);
    const decisions = { forwarded: 3, replayed: 1, pending: 1, duplicate: 2, over_limit: 2, invalid: 3 };
    for (const [decision, count] of Object.entries(decisions))
      t.equal(await metric('messages_total', { decision }), count, decision);

    await restart({ mode: 'enforce' });
    t.equal(field(await send(advice(3)), 'RcncltnId'), '2');
    t.same([await code(lost(2)), await code(late(1)), host.calls], ['APPR', 'APPR', messages.length + 1]);
  },
);

t.test("R1 the host's answer is never changed or withheld, and a sick host gets everything", async (t) => {
  const { terminal, code, host } = await rig(t, OBSERVE);
  host.next(answers('DECL'));
  host.next(rewrites((body) => body.replace('<XchgId>', '$&9')));
  t.same([await code(terminal.begin({ kind: 'reversal' })()), await code(terminal.begin()())], ['DECL', 'APPR']);
  host.usually = sends(500, '');
  for (let sent = 0; sent < 12; sent++) t.equal(await code(terminal.begin()()), '500');
});

t.test('R1 a failing or degraded store stops nothing', async (t) => {
  const { terminal, code, failWrites, flags, restart, metric } = await rig(t, OBSERVE);
  failWrites('entries');
  t.equal(await code(terminal.begin()()), 'APPR');
  rmSync(join(flags.dataDir, 'store.key'));
  await restart();
  t.same([await code(terminal.begin()()), await metric('messages_total', { decision: 'unavailable' })], ['APPR', 1]);
});
