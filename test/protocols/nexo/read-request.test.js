import t from 'tap';
import { REQUEST_BUDGET, Reservation } from '#src/transport/memory';
import { element, envelope } from '../../rig/forms.js';
import { rig } from '../../rig/proxy.js';

t.test('I3 with no room, a wrapper whose start shows no message does not pass unread', async (t) => {
  const { terminal, code, host } = await rig(t);
  const advice = terminal.begin();
  const wrapped = (counter) => envelope(element(advice(counter)), `<Note>${'x'.repeat(20_000)}</Note>`);
  t.equal(await code(wrapped()), 'APPR');
  const reservation = new Reservation(REQUEST_BUDGET);
  reservation.resize(REQUEST_BUDGET.maxBytes + 1);
  t.teardown(() => reservation.release());
  t.same([await code(wrapped(1)), host.calls], ['503', 1]);
});
