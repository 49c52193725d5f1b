// The built program, started as the README starts it, on messages that other people wrote.
import { once } from 'node:events';
import { request } from 'node:https';
import { text as textOf } from 'node:stream/consumers';
import t from 'tap';
import { authority } from '../rig/certificates.js';
import { cli, serve } from '../rig/process.js';
import { folder, startHost } from '../rig/proxy.js';
import { samplesOf, withCounter } from './material.js';

const trusted = authority();
const own = trusted.issue();

/** Sends in the smallest TLS records, as an embedded terminal may, so that a sample arrives in several pieces. */
async function postInSmallRecords(url, message) {
  const call = request(url, { method: 'POST', ca: trusted.ca, agent: false });
  call.on('socket', (socket) => socket.setMaxSendFragment(512)).end(message);
  const [response] = await once(call, 'response');
  return textOf(response);
}

const TRANSPORTS = {
  https: {
    flags: ['--tls-cert-file', own.certFile, '--tls-key-file', own.keyFile, '--upstream-tls-ca-file', trusted.caFile],
    tls: { cert: own.cert, key: own.key },
    send: (proxy, message) => postInSmallRecords(proxy.url, message),
  },
  tcp: { flags: [], send: async (proxy, message) => (await proxy.send(message)).text },
};

const [advices, requests] = [samplesOf('AccptrCmpltnAdvc'), samplesOf('AccptrAuthstnReq')];
const afterHeader = (response) => response.split('</Hdr>')[1];

for (const [scheme, { flags, tls, send }] of Object.entries(TRANSPORTS)) {
  t.test(`the samples over ${scheme}, on Node ${process.versions.node}`, async (t) => {
    const place = `${scheme}://127.0.0.1:0`;
    const host = await startHost(t, undefined, { url: place, tls });
    const dataDir = folder();
    const start = () => serve(t, ['--upstream', host.url, '--listen', place, '--data-dir', dataDir, ...flags]);

    const first = await start();
    for (const { name, text } of requests) {
      t.match(await send(first, text), '<Rspn>APPR<', `${name} passes`);
      t.match(await send(first, text), '<RjctRsn>DPMG<', 'and its copy is a duplicate');
    }
    const responses = new Map();
    for (const { name, text } of advices) {
      responses.set(name, await send(first, text));
      t.match(responses.get(name), /[<:]Rspn>APPR</, `${name} is answered`);
    }
    await first.end('SIGKILL');

    const second = await start();
    for (const { name, text } of advices) {
      const replay = await send(second, withCounter(text));
      t.equal(afterHeader(replay), afterHeader(responses.get(name)), `${name} is replayed after a kill`);
    }
    t.same(
      host.received.map(({ body }) => String(body)),
      [...requests, ...advices].map(({ text }) => text),
      'the host got each once, byte for byte',
    );
    t.match(await cli(['unresolved', 'list', '--json', '--data-dir', dataDir]), { status: 0, stdout: /^\[\s*\]$/m });
    t.equal(await second.end('SIGTERM'), 0);
  });
}
