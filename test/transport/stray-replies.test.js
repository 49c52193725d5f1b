import { createServer } from 'node:net';
import t from 'tap';
import { LegacyHost } from '#src/simulator/host';
import { Terminal } from '#src/simulator/terminal';
import { frame } from '#src/transport/frames/framing';
import { field, rig, until } from '../rig/proxy.js';
import { httpResponse, listening, rawHost } from '../rig/wire.js';

const books = new LegacyHost();
const replyTo = (body) => books.process({ body: Buffer.from(body) }).body.toString();
const authorisation = (poi, options) => new Terminal(poi).begin({ kind: 'authorisation', ...options })();

for (const listen of ['http', 'tcp']) {
  t.test(`H10 a TCP host's empty frame shifts no reply to the next ${listen} terminal`, async (t) => {
    const server = createServer((socket) =>
      socket.on('data', (bytes) => {
        socket.write(frame(Buffer.alloc(0)));
        socket.write(frame(Buffer.from(replyTo(bytes.subarray(4)))));
      }),
    );
    const host = await listening(t, server, 'tcp');
    const { send } = await rig(t, { listen: `${listen}://127.0.0.1:0` }, { host });
    for (let index = 0; index < 6; index++)
      t.equal(field(await send(authorisation(`P${index}`, { reference: `R${index}` })), 'TxRef'), `R${index}`);
    t.equal(host.connections, 6, 'no connection is shared');
  });
}

/** A host that is honest until a connection is used again, and then sends what `stray` makes of the two requests. */
async function reusedOnce(t, stray) {
  const earlier = new WeakMap();
  let strayed = false;
  const host = await rawHost(t, (socket, { body }) => {
    const strays = earlier.has(socket) && !strayed;
    strayed ||= strays;
    socket.write(httpResponse(strays ? stray(String(earlier.get(socket)), String(body)) : replyTo(body)));
    earlier.set(socket, body);
  });
  const proxy = await rig(t, {}, { host });
  let sent = 0;
  const sendUntilStray = (messageOf) =>
    until(async () => {
      const answer = await proxy.send(messageOf(++sent));
      return strayed && answer;
    });
  return { ...proxy, sendUntilStray };
}

// prettier-ignore
const STRAYS = [
  ['another XchgId', (n) => authorisation('P', { exchangeId: `${n}` }), replyTo],
  ['another TxRef',  (n) => authorisation('P', { reference: `R${n}` }), replyTo],
  ['another POI',    (n) => authorisation(`P${n}`),                     replyTo],
  ['another kind',   (n) => authorisation('P', { amount: `${n}` }),     (_, now) => replyTo(now.replaceAll('Authstn', 'Cxl'))],
];

for (const [title, messageOf, stray] of STRAYS) {
  t.test(`H10 on a connection that is used again, a reply of ${title} is not delivered`, async (t) => {
    const { sendUntilStray, metric } = await reusedOnce(t, stray);
    t.equal((await sendUntilStray(messageOf)).status, 502);
    t.equal(await metric('stray_replies_total'), 1);
  });
}

t.test("H10 another advice's response is not stored, though its XchgId is the same", async (t) => {
  const { sendUntilStray, code } = await reusedOnce(t, replyTo);
  let advice;
  const answer = await sendUntilStray((n) => (advice = new Terminal('P').begin({ reference: `R${n}` }))());
  t.equal(answer.status, 502);
  t.equal(await code(advice(1)), 'SUSP');
});

t.test('H10 a host that writes its own TxRef works, on a new connection each time', async (t) => {
  const host = await rawHost(t, (socket, { body }) => socket.write(httpResponse(replyTo(body).replace('TX0', 'own'))));
  const { terminal, code } = await rig(t, {}, { host });
  for (const kind of ['authorisation', 'completion', 'authorisation']) {
    t.equal(await code(terminal.begin({ kind })()), 'APPR');
    await until(() => host.sockets.size === 0);
  }
});
