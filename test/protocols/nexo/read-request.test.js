import t from 'tap';
import { readRequest } from '#src/protocols/nexo/read-request';
import { XmlReader } from '#src/protocols/nexo/xml/reader';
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

t.test('H14 of an advice that there is no room for, no more is parsed than its header', async (t) => {
  const { terminal } = await rig(t);
  const start = Buffer.from(
    terminal
      .begin()()
      .replace('<Envt>', `<Envt>${'<a/>'.repeat(5000)}`),
  ).subarray(0, 16_384);
  const parsed = readRequest(start, 'no_room');
  const reads = t.capture(XmlReader.prototype, 'readUntil', XmlReader.prototype.readUntil);
  t.match(parsed.readAdvice(), { problem: 'no_room', summary: { function: 'FCMV' } });
  t.equal(reads().length, 0);
});
