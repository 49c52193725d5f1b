import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import t from 'tap';
import { post } from '#src/simulator/client';
import { freePort } from '../rig/port.js';
import { folder, until } from '../rig/proxy.js';
import { HTTP_HOSTS, HTTP_TERMINALS, httpReply, httpRequest } from '../rig/quirks.js';
import { route } from '../rig/route.js';
import { SEEDED } from '../rig/trees.js';
import { listening } from '../rig/wire.js';

// Whatever works through a plain nginx must work through the proxy (I7).

const NGINX = '/usr/sbin/nginx';
const skip = !existsSync(NGINX) && 'nginx is not installed';

async function nginxBefore(t, host) {
  const [home, port] = [folder(), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${home};`);
  writeFileSync(
    join(home, 'nginx.conf'),
    `daemon off; master_process off; pid ${home}/pid; error_log ${home}/log; events {}
     http { access_log off; ${paths.join(' ')} server { listen 127.0.0.1:${port};
       location / { proxy_pass ${host.url}; proxy_ignore_client_abort on; } } }`,
  );
  const child = spawn(NGINX, ['-p', home, '-c', 'nginx.conf', '-e', join(home, 'log')], { stdio: 'ignore' });
  t.teardown(() => child.kill());
  const url = `http://127.0.0.1:${port}`;
  await until(() => post(url, 'x').catch(() => false));
  return url;
}

/** Each message as drawn, and then with one odd character put in or taken out before its body. */
function variants(messages, body) {
  const edits = fc.tuple(
    messages,
    fc.nat(),
    fc.constantFrom(' ', '\t', '\r', '\n', '0', ':', ';', ',', '\x01', '\xe9', ''),
  );
  return fc.sample(edits, { ...SEEDED, numRuns: SEEDED.numRuns * 2 }).flatMap(([message, place, character], index) => {
    const at = place % message.indexOf(body.slice(0, 7));
    return index % 6 ? message.slice(0, at) + character + message.slice(character ? at : at + 1) : message;
  });
}

function sendRaw(url, bytes) {
  return text(connect(Number(new URL(url).port), '127.0.0.1').end(bytes, 'latin1')).catch(() => '');
}

const AUTHORISATION = '<Document><AccptrAuthstnReq/></Document>';

t.test('I7 a request that nginx passes on reaches the host', { skip }, async (t) => {
  const server = createHttpServer({ insecureHTTPParser: true, requireHostHeader: false }, (request, response) =>
    text(request).then(
      (body) => response.end(`got ${body}.`),
      () => {},
    ),
  );
  const host = await listening(t, Object.assign(server, { httpAllowHalfOpen: true }));
  const [judge, { url }] = [await nginxBefore(t, host), await route(t, host)];
  for (const body of [AUTHORISATION, 'anything else']) {
    const works = async (through, bytes) => (await sendRaw(through, bytes)).includes(`got ${body}.`);
    const requests = HTTP_TERMINALS.map((quirks) => httpRequest(quirks, body));
    const [accepted, failing] = [[], []];
    for (const bytes of variants(requests, body)) if (await works(judge, bytes)) accepted.push(bytes);
    for (const bytes of accepted) if (!(await works(url, bytes))) failing.push(JSON.stringify(bytes));
    t.ok(accepted.length > 200, `nginx took ${accepted.length}`);
    t.same(failing, []);
  }
});

t.test('I7 a reply that nginx passes on reaches the terminal', { skip }, async (t) => {
  let reply = 'HTTP/1.0 200 OK\r\n\r\n';
  const host = await listening(
    t,
    createServer((socket) => socket.once('data', () => socket.end(reply, 'latin1'))),
  );
  const [judge, { url }] = [await nginxBefore(t, host), await route(t, host)];
  const body = '<Document>the reply</Document>';
  const works = async (through, request) => {
    const received = await sendRaw(through, `POST / HTTP/1.0\r\nContent-Length: ${request.length}\r\n\r\n${request}`);
    return /^HTTP\/1.1 200/.test(received) && received.slice(received.indexOf('\r\n\r\n') + 4) === body;
  };
  const failing = [];
  let accepted = 0;
  const replies = HTTP_HOSTS.map((quirks) => httpReply({ ...quirks, interim: '' }, body));
  for (reply of variants(replies, body)) {
    // Of two lengths that differ, nginx guesses. A wrong guess could cut a response short.
    const lengths = [...reply.matchAll(/Content-Length: *(\d+)/g)].map(([, digits]) => Number(digits));
    if (new Set(lengths).size > 1 || !(await works(judge, 'x'))) continue;
    accepted += 1;
    if (!(await works(url, AUTHORISATION)) || !(await works(url, 'x'))) failing.push(JSON.stringify(reply));
  }
  t.ok(accepted > 100, `nginx took ${accepted}`);
  t.same(failing, []);
});
