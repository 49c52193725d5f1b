import t from 'tap';
import { Terminal } from '#src/simulator/terminal';
import { startHost, until } from '../rig/proxy.js';
import { gate, route } from '../rig/route.js';
import { approvalOf, dialFrames, frameHost, framed, textOf } from '../rig/wire.js';

const approves = ({ text, send }) => text.includes('<Accptr') && send(approvalOf(text));
const ids = (messages) => messages.map((message) => textOf('XchgId', message.text ?? message)).join();
const rejection = (header = '') =>
  `<Document><AccptrRjctn><Hdr>${header}</Hdr><Rjct><RjctRsn>PARS</RjctRsn></Rjct></AccptrRjctn></Document>`;

/** A TCP terminal, connected through a route to a TCP host. */
async function connected(t, onFrame, options) {
  const host = await frameHost(t, onFrame, options);
  const proxy = await route(t, host, { listen: 'tcp' });
  const line = await dialFrames(t, proxy.url, options);
  const advice = (more) => proxy.terminal.begin(more)();
  return Object.assign(proxy, { host, line, advice, request: (more) => advice({ kind: 'authorisation', ...more }) });
}

t.test('H6 400 pipelined messages go up one connection, in their order', async (t) => {
  const { host, line, advice, request } = await connected(t);
  const messages = Array.from({ length: 400 }, (_, index) => (index % 4 ? advice() : request()));
  line.send(...messages);
  await host.has(400);
  t.equal(ids(host.got), ids(messages));
  t.equal(host.connections, 1);
});

t.test('H6 each terminal has its own connection, which is dialled for its first frame', async (t) => {
  const { host, line, url, request } = await connected(t, approves);
  const other = await dialFrames(t, url);
  other.send(request());
  await other.has(1);
  t.equal(host.connections, 1);
  line.send(request());
  await line.has(1);
  t.equal(host.connections, 2);
});

t.test('H6 empty frames, foreign frames and the messages of the host pass both ways', async (t) => {
  const { host, line, advice, advices } = await connected(t);
  const [own, sent] = [new Terminal('HOST').begin({ kind: 'authorisation' })(), advice()];
  line.send('', 'ping', sent);
  await host.has(3);
  const down = ['', 'pong', own, approvalOf(sent)];
  host.got[0].send(...down);
  await line.has(4);
  t.same(line.frames, down);
  t.equal(advices[0].outcome, 'replied');
  line.send(approvalOf(own));
  await host.has(4);
  t.same(
    host.got.map(({ text }) => text),
    ['', 'ping', sent, approvalOf(own)],
  );
});

t.test('H13 a drain waits for the reply to a frame that is no nexo message', async (t) => {
  const { host, line, drain } = await connected(t);
  line.send('{"json":1}');
  await host.has(1);
  const drained = drain();
  line.send('');
  await host.has(2);
  host.got[0].send('ok');
  await drained;
  await until(() => line.closed);
  t.same(line.frames, ['ok']);
});

t.test('H6 when the host closes, the terminal gets its replies and then the close', async (t) => {
  const proxy = await connected(t, ({ text, socket }) => socket.end(framed(approvalOf(text))));
  proxy.record = () => until(() => proxy.state().connections === 0);
  proxy.line.send(proxy.advice());
  await until(() => proxy.line.closed);
  t.equal(ids(proxy.line.frames), '1');
});

t.test("H4 H6 the host sees a terminal's close only once its advice has been answered", async (t) => {
  const { host, line, advice, advices } = await connected(t);
  line.send(advice());
  await host.has(1);
  line.socket.destroy();
  await until(() => !advices[0].call.caller.isWaiting);
  approves(host.got[0]);
  await until(() => host.sockets.size === 0 && advices[0].outcome);
  t.equal(advices[0].outcome, 'replied');
});

t.test('H11 the FIN after a request reaches the host, and the reply still comes', async (t) => {
  const onFrame = (got) => got.socket.on('end', () => approves(got));
  const { line, request } = await connected(t, onFrame, { allowHalfOpen: true });
  line.socket.end(framed(request()));
  await t.resolves(line.has(1));
});

t.test("D4 H6 a request waits 20 ms for an earlier advice's sync, and then overtakes it", async (t) => {
  const proxy = await connected(t, approves);
  const { host, line, clock } = proxy;
  const synced = gate();
  proxy.sync = () => synced;
  line.send(proxy.advice(), proxy.request());
  await until(() => proxy.advices[0]?.isReady);
  t.equal(clock.nextMs, 20);
  clock.advance(20);
  await line.has(1);
  synced.open();
  await line.has(2);
  t.equal(ids(host.got), '2,1');
});

t.test("H9 replies come in the host's order, and an advice that is never answered holds none up", async (t) => {
  const { host, line, advice, request } = await connected(t);
  line.send(advice(), ...Array.from({ length: 300 }, () => request()));
  await host.has(301);
  const answered = host.got.slice(1).reverse();
  answered.forEach(approves);
  await line.has(300);
  t.equal(ids(line.frames), ids(answered));
});

t.test('H9 a reply that waits for its sync is overtaken after 20 ms', async (t) => {
  const proxy = await connected(t, approves);
  const { line, clock } = proxy;
  const stored = gate();
  proxy.record = () => stored;
  line.send(proxy.advice(), proxy.request());
  await until(() => proxy.host.got.length === 2 && clock.nextMs === 20);
  t.same(line.frames, []);
  clock.advance(20);
  await line.has(1);
  stored.open();
  await line.has(2);
  t.equal(ids(line.frames), '2,1');
});

t.test("H9 an HTTP host's replies keep their place, but wait at most a second for a slow exchange", async (t) => {
  const host = await startHost(t);
  const { url, terminal, clock } = await route(t, host, { listen: 'tcp' });
  const line = await dialFrames(t, url);
  const slow = host.stallNext();
  line.send(terminal.begin()());
  await slow.arrived;
  clock.advance(400);
  line.send(terminal.begin({ kind: 'authorisation' })());
  await until(() => clock.nextMs === 1000);
  t.same(line.frames, []);
  clock.advance(600);
  await line.has(1);
  slow.release();
  await line.has(2);
  t.equal(ids(line.frames), '2,1');
});

t.test('H1 with a failing store, every authorisation is answered, and a quiet second closes', async (t) => {
  const proxy = await connected(t, approves);
  const { line, clock } = proxy;
  proxy.sync = () => 'fails';
  for (let sent = 0; sent < 200; sent++) line.send(proxy.advice(), proxy.request());
  await line.has(200);
  clock.advance(999);
  line.send(proxy.request());
  await line.has(201);
  t.equal(clock.nextMs, 1999);
  clock.advance(1000);
  await t.resolves(until(() => line.closed));
});

t.test("H6 a failed dial leaves the terminal's connection open", async (t) => {
  const host = await startHost(t, undefined, { url: 'tcp://127.0.0.1:0' });
  const { url, terminal, outcomes } = await route(t, host, { listen: 'tcp' });
  const line = await dialFrames(t, url);
  await host.down();
  line.send(terminal.begin()());
  await until(() => outcomes('unsent') === 1);
  await host.up();
  line.send(terminal.begin()());
  await line.has(1);
  t.equal(ids(line.frames), '2');
});

t.test('H1 silence for a message with no XchgId closes, after the earlier replies and before any later', async (t) => {
  const proxy = await connected(t);
  const { host, line, advice } = proxy;
  proxy.sync = (one) => one === proxy.advices[1] && 'fails';
  line.send(advice(), advice().replace(/<XchgId>.*<\/XchgId>/, ''));
  await until(() => host.got.length === 1 && proxy.outcomes('unsent') === 1);
  line.send(advice());
  await until(() => proxy.outcomes('unsent') === 2);
  t.equal(proxy.counts.dropped_frames, 1, 'a later frame is counted, and the rules see it');
  approves(host.got[0]);
  await until(() => line.closed);
  t.equal(ids(line.frames), '1');
});

// prettier-ignore
for (const [title, strayOf] of [
  ['another XchgId', (reply) => reply.replace('<XchgId>2', '<XchgId>7')],
  ['another TxRef',  (reply) => reply.replace('TX0', 'XX0')],
  ['another kind',   (reply) => reply.replaceAll('Cmpltn', 'Cxl')],
  ['an earlier POI', (reply) => reply.replace('POI-0001', 'EARLIER')],
  ['no XchgId, after a foreign frame', () => rejection()],
]) {
  t.test(`H10 a reply of ${title} passes, and is not taken for the advice's`, async (t) => {
    const { host, line, advice, advices } = await connected(t);
    line.send(advice().replaceAll('POI-0001', 'EARLIER'));
    await host.has(1);
    approves(host.got[0]);
    await line.has(1);
    const sent = advice();
    line.send('foreign', sent);
    await host.has(3);
    const down = [strayOf(approvalOf(sent)), approvalOf(sent)];
    host.got[0].send(...down);
    await line.has(3);
    t.same(line.frames.slice(1), down);
    t.equal(String((await advices[1].call.result).reply.body), down[1]);
  });
}

t.test('H10 where two advices agree with a reply, the POI decides', async (t) => {
  const { host, line, advices } = await connected(t);
  line.send(new Terminal('A').begin()(), new Terminal('B').begin()());
  await host.has(2);
  approves(host.got[1]);
  await line.has(1);
  t.same(
    advices.map(({ outcome }) => outcome),
    [undefined, 'replied'],
  );
});

t.test('H10 replies that agree with two advices of one POI pass, and settle neither', async (t) => {
  const { host, line, terminal, outcomes, clock } = await connected(t);
  const transmit = terminal.begin();
  line.send(transmit(), transmit());
  await host.has(2);
  host.got.forEach(approves);
  await until(() => line.frames.length === 2 && outcomes('lost') === 2);
  t.equal(clock.nextMs, undefined, 'and the connection is not due to close');
});

t.test('H10 a host that writes its own TxRef has all its responses taken', async (t) => {
  const { line, advice, outcomes } = await connected(t, ({ text, send }) => send(approvalOf(text).replace('TX0', 'H')));
  for (const count of [1, 2, 3]) {
    line.send(advice());
    await line.has(count);
  }
  t.equal(outcomes('replied'), 3);
});

t.test("H10 an HTTP terminal gets a TCP host's reply, and not the host's own message before it", async (t) => {
  const own = new Terminal('HOST').begin({ kind: 'authorisation' })();
  const host = await frameHost(t, ({ text, send }) => send('', own, approvalOf(text)));
  t.equal(await (await route(t, host)).advise(), 'APPR');
});
