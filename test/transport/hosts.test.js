import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { clientTls, serverTls } from '#src/transport/tls';
import { authority } from '../rig/certificates.js';
import { startHost, until } from '../rig/proxy.js';
import { gate, route } from '../rig/route.js';
import { approvalOf, dial, dialFrames, frameHost, httpPost, httpResponse, listening, rawHost } from '../rig/wire.js';

const times = (count, make) => Array.from({ length: count }, () => make());

/** A host that holds back its responses to advices until `opened` opens. */
async function slowHost(t, options) {
  const host = await startHost(t, undefined, options);
  const opened = gate();
  host.usually = async (process, { body }) => {
    if (body.includes('Advc>')) await opened;
    return process();
  };
  return Object.assign(host, { opened });
}

async function downHost(t) {
  const host = await startHost(t);
  await host.down();
  return host;
}

for (const scheme of ['http', 'tcp']) {
  const url = `${scheme}://127.0.0.1:0`;
  const listen = scheme;

  t.test(`H11 ${scheme}: advices wait under the cap, and a tenth is kept for requests`, async (t) => {
    const host = await slowHost(t, { url });
    const { advise, authorise, advices, state } = await route(t, host, { listen, maxConnections: 10 });
    const replies = times(30, advise);
    await until(() => advices.length === 30 && host.calls === 9);
    t.equal(advices.filter(({ call }) => call.isQueued).length, 21);
    t.match(state(), { connections: 9, waiting: 21 });
    t.equal(await authorise(), 'APPR');
    host.opened.open();
    t.same(new Set(await Promise.all(replies)), new Set(['APPR']));
    t.equal(host.application.booked, 30);
  });

  t.test(`H11 ${scheme}: of 200 advices to a host that takes 50 connections, at most 10 are lost`, async (t) => {
    const host = await slowHost(t, { url, quirks: { maxConnections: 50 } });
    const { advise, authorise, advices, outcomes, state, clock } = await route(t, host, { listen });
    const replies = times(200, () => advise({ halfCloses: true }));
    await until(() => advices.length === 200 && host.calls + state().waiting + outcomes('lost') === 200);
    t.equal(state().adviceCap, 45);
    host.opened.open();
    await Promise.all(replies);
    t.ok(outcomes('lost') <= 10, `${outcomes('lost')} lost`);
    t.equal(outcomes('replied') + outcomes('lost'), 200);
    t.equal(await authorise(), 'APPR');
    clock.advance(60_000);
    t.equal(state().adviceCap, Infinity, 'the cap is forgotten after a minute');
  });

  t.test(`H11 ${scheme}: a dropped request gives up the oldest tenth of what no terminal waits for`, async (t) => {
    const host = await slowHost(t, { url, quirks: { maxConnections: 21 } });
    const { advise, authorise, advices, counts } = await route(t, host, { listen });
    void advise();
    await until(() => host.calls === 1);
    const leaving = new AbortController();
    const gone = [];
    for (let sent = 2; sent <= 21; sent++) {
      gone.push(advise({ signal: AbortSignal.any([leaving.signal]) }));
      await until(() => host.calls === sent);
    }
    leaving.abort();
    await until(() => advices.slice(1).every(({ call }) => !call.caller.isWaiting));
    await authorise();
    await until(() => advices[2].outcome);
    t.equal(counts.abandoned_exchanges, 2);
    t.same(
      advices.slice(0, 4).map(({ outcome }) => outcome),
      [undefined, 'lost', 'lost', undefined],
    );
  });

  t.test(`H3 ${scheme}: an advice has its connection before its claim, and lets it go after 200 ms`, async (t) => {
    const host = await startHost(t, undefined, { url });
    const proxy = await route(t, host, { listen });
    const synced = gate();
    proxy.sync = () => synced;
    const reply = proxy.advise();
    await until(() => proxy.advices[0]?.isReady && host.sockets.size === 1);
    proxy.clock.advance(200);
    await until(() => host.sockets.size === 0);
    t.equal(host.calls, 0);
    synced.open();
    t.equal(await reply, 'APPR');
  });

  t.test(`H3 ${scheme}: a connection that the host closes during the sync is made again`, async (t) => {
    const host = await startHost(t, undefined, { url });
    const proxy = await route(t, host, { listen });
    proxy.sync = async () => {
      await until(() => host.sockets.size === 1);
      await host.down();
      await until(() => proxy.state().connections === 0);
      await host.up();
    };
    t.equal(await proxy.advise(), 'APPR');
  });

  t.test(`H3 ${scheme}: an advice whose claim fails sends nothing, and gives its place back`, async (t) => {
    const host = await startHost(t, undefined, { url });
    const proxy = await route(t, host, { listen, maxConnections: 1 });
    proxy.sync = () => 'fails';
    await proxy.advise({ halfCloses: true });
    t.equal(proxy.advices[0].outcome, 'unsent');
    t.equal(proxy.state().connections, 0);
    t.equal(host.calls, 0);
  });

  t.test(`H12 ${scheme}: a standby serves while the primary is down, which is tried last for 5 s`, async (t) => {
    const [primary, standby] = [await startHost(t, undefined, { url }), await startHost(t, undefined, { url })];
    const { advise, authorise, clock, state } = await route(t, [primary, standby], { listen });
    await primary.down();
    t.equal(await advise(), 'APPR');
    t.equal(state().isUp, false);
    await primary.up();
    await authorise();
    t.equal(standby.calls, 2);
    clock.advance(5000);
    await authorise();
    t.equal(primary.calls, 1);
  });

  t.test(`H12 ${scheme}: a message that may have left goes to no other host`, async (t) => {
    const [primary, standby] = [await startHost(t, undefined, { url }), await startHost(t, undefined, { url })];
    const { advise, advices } = await route(t, [primary, standby], { listen });
    primary.next(() => 'drop');
    await advise();
    t.equal(advices[0].outcome, 'lost');
    t.equal(standby.calls, 0);
  });
}

t.test('H3 an advice is prepared ahead only on an open connection, which goes back unharmed', async (t) => {
  const host = await startHost(t);
  const { upstream, authorise } = await route(t, host);
  const prepare = () => {
    const call = upstream.call({ method: 'POST', path: '/', headers: [], body: Buffer.from('x') }, 'advice');
    return call.hasFreeConnection ? (call.admitted(), call) : undefined;
  };
  t.equal(prepare(), undefined);
  const [first, second] = await until(async () => {
    await authorise();
    const call = prepare();
    const connection = call?.link.connection;
    call?.end(false);
    const again = call && prepare();
    const pair = again && [connection, again.link.connection];
    again?.end(false);
    return pair;
  });
  t.equal(first, second);
});

t.test('H11 a request at the cap goes ahead of the advices that wait', async (t) => {
  const host = await startHost(t);
  const { advise, authorise, state } = await route(t, host, { maxConnections: 1 });
  const { arrived, release } = host.stallNext();
  const replies = [advise()];
  await arrived;
  replies.push(advise());
  await until(() => state().waiting === 1);
  replies.push(authorise());
  await until(() => state().waiting === 2);
  release();
  await Promise.all(replies);
  t.match(String(host.received[1].body), 'AuthstnReq');
});

t.test('H11 a request at the cap takes the place of an advice whose terminal has hung up', async (t) => {
  const host = await slowHost(t);
  const { advise, authorise, advices } = await route(t, host, { maxConnections: 1 });
  const leaving = new AbortController();
  void advise({ signal: leaving.signal });
  await until(() => host.calls === 1);
  leaving.abort();
  t.equal(await authorise(), 'APPR');
  t.equal(advices[0].outcome, 'lost');
});

t.test('H11 a refused connection gives up nothing', async (t) => {
  const server = createServer((socket) => socket.resume());
  const host = await listening(t, server);
  const { advise, authorise, advices, counts } = await route(t, host);
  const leaving = new AbortController();
  void advise({ signal: leaving.signal });
  await until(() => advices[0]?.call.contacted && host.sockets.size === 1);
  leaving.abort();
  await until(() => !advices[0].call.caller.isWaiting);
  server.close();
  t.equal(await authorise(), '502');
  t.equal(counts.abandoned_exchanges, undefined);
});

t.test("H11 an idle TCP terminal's connection to the host makes way, and is made again", async (t) => {
  const host = await frameHost(t, ({ text, send }) => send(approvalOf(text)));
  const { url, terminal, advise } = await route(t, host, { listen: 'tcp', maxConnections: 1 });
  const idle = await dialFrames(t, url);
  idle.send(terminal.begin()());
  await idle.has(1);
  t.equal(await advise(), 'APPR');
  idle.send(terminal.begin({ kind: 'authorisation' })());
  await t.resolves(idle.has(2));
});

for (const [title, messageOf] of [
  ['an authorisation', (terminal) => terminal.begin({ kind: 'authorisation' })()],
  ['what is streamed', () => 'not nexo'],
]) {
  t.test(`H11 the FIN after ${title} reaches an HTTP host, and the reply still comes`, async (t) => {
    const server = createServer({ allowHalfOpen: true }, (socket) =>
      socket.resume().on('end', () => socket.end(httpResponse('saw the FIN'))),
    );
    const { url, terminal } = await route(t, await listening(t, server));
    const line = await dial(t, url, { allowHalfOpen: true });
    line.socket.end(httpPost(messageOf(terminal)));
    await t.resolves(line.sees(/saw the FIN/));
  });
}

t.test("H11 when a request's terminal resets its connection, the host's closes", async (t) => {
  const arrived = gate();
  const host = await rawHost(t, arrived.open);
  const { url, terminal } = await route(t, host);
  const line = await dial(t, url);
  line.socket.write(httpPost(terminal.begin({ kind: 'authorisation' })()));
  await arrived;
  line.socket.resetAndDestroy();
  await t.resolves(until(() => host.sockets.size === 0));
});

t.test('H12 a host that has failed is never left out, and each failure is counted', async (t) => {
  const hosts = [await downHost(t), await downHost(t)];
  const { advise, advices, counts } = await route(t, hosts);
  await advise();
  t.equal(advices[0].outcome, 'unsent');
  t.equal(counts.failed_dials, 2);
  await hosts[1].up();
  t.equal(await advise(), 'APPR');
});

t.test('H3 H12 no advice is ready during a handshake that hangs, and the standby takes it', async (t) => {
  const hanging = await listening(t, createServer(), 'https');
  const standby = await startHost(t);
  const { advise, advices } = await route(t, [hanging, standby]);
  const reply = advise();
  await until(() => hanging.connections === 1);
  t.equal(advices[0].isReady, false);
  t.equal(await reply, 'APPR');
});

t.test('R3 the hosts change under a running route, and the advices that wait follow', async (t) => {
  const [old, fresh] = [await slowHost(t), await startHost(t)];
  const { advise, update, state } = await route(t, old, { maxConnections: 1 });
  const first = advise();
  await until(() => old.calls === 1);
  const second = advise();
  await until(() => state().waiting === 1);
  t.throws(() => update({ url: 'tcp://127.0.0.1:1' }), /expected only http or https/);
  update(fresh);
  t.equal(await second, 'APPR');
  old.opened.open();
  t.equal(await first, 'APPR');
});

t.test('H13 a draining route serves on with `Connection: close`, and waits only for what was in flight', async (t) => {
  const host = await startHost(t);
  const { running, drain, advise, url, terminal } = await route(t, host);
  const early = host.stallNext();
  void advise();
  await early.arrived;
  const drained = drain();
  const late = host.stallNext();
  const line = await dial(t, url);
  line.socket.write(httpPost(terminal.begin()()));
  await late.arrived;
  early.release();
  await until(() => !running.server.listening);
  t.equal(await advise(), 'Error');
  late.release();
  await Promise.all([drained, once(line.socket, 'close')]);
  t.match(line.text, /Connection: close.*APPR/s);
});

t.test('a snapshot has the connections of terminals, and when each certificate expires', async (t) => {
  const trusted = authority();
  const { certFile, keyFile } = trusted.issue();
  const { running } = await route(t, await downHost(t), {
    listen: 'https',
    tls: serverTls({ certFile, keyFile }),
    upstreamTls: clientTls({ caFile: trusted.caFile }),
  });
  const { certificates } = running;
  t.same(
    certificates.map(({ setting, expiresAtMs }) => [setting, expiresAtMs > Date.now()]),
    [
      ['tls.certFile', true],
      ['upstreamTls.caFile', true],
    ],
  );
  const plain = await route(t, await downHost(t));
  await dial(t, plain.url);
  await t.resolves(until(() => plain.running.terminals.connections.size === 1));
});
