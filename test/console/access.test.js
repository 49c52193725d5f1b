import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { post } from '#src/simulator/client';
import { HOUR, MINUTE } from '../rig/clock.js';
import { freePort } from '../rig/port.js';
import { BIN, cli } from '../rig/process.js';
import { folder, until } from '../rig/proxy.js';
import { Visitor, backOffice, startFor } from './rig.js';

const PAGES = [
  '/',
  '/worklist',
  '/worklist.csv',
  '/search',
  '/search.csv',
  '/advices/1',
  '/reconcile',
  '/audit',
  '/audit.csv',
];
const PROVIDER = { 'console.oidc.issuer': 'https://127.0.0.1:1', 'console.oidc.clientId': 'console' };

t.test('the command prints a link that signs in, and ends at SIGTERM', async (t) => {
  const dataDir = folder();
  await cli(['init', '--data-dir', dataDir]);
  const args = [BIN, 'console', '--data-dir', dataDir, '--console-listen', '127.0.0.1:0'];
  const child = spawn(process.execPath, args, { env: {} });
  t.teardown(() => void child.kill('SIGKILL'));
  let said = '';
  child.stdout.on('data', (text) => (said += text));
  const [link] = await until(() => /http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{43}(?=\n)/.exec(said));
  const user = new Visitor(new URL(link).origin);
  t.match((await user.get(link)).words, 'No advices in the last 7 days');
  t.match((await user.upload('txRef,amount\nA,1\n')).words, 'The first rows', 'an open file does not delay the end');
  child.kill('SIGTERM');
  t.same(await once(child, 'exit'), [0, null]);
});

t.test('nothing is shown without a session', async (t) => {
  const { web, unknown } = await backOffice(t);
  await unknown('SECRET-REF');
  const stranger = new Visitor(web.origin);
  for (const path of [...PAGES, '/?token=', '/?token=wrong', `${web.link}x`, '/resolve?action=processed&id=1']) {
    const page = await stranger.get(path);
    t.same([page.status, page.html.includes('SECRET-REF')], [401, false], path);
  }
  t.equal((await stranger.post('/resolve/confirm', { action: 'processed', id: 1, reason: 'x' })).status, 401);
  t.equal((await stranger.upload('a,b')).status, 401);
});

t.test('the token becomes a cookie, and leaves the address', async (t) => {
  const web = await startFor(t, { dataDir: folder() });
  const { headers } = await new Visitor(web.origin).send(web.link);
  const token = new URL(web.link).searchParams.get('token');
  t.equal(headers.location, '/');
  t.match(headers['set-cookie'][0], /; HttpOnly; SameSite=Lax$/);
  t.notMatch(headers['set-cookie'][0] + JSON.stringify(web.lines), token, 'neither the cookie nor the log has it');
  t.not((await startFor(t, { dataDir: folder() })).link.split('=')[1], token, 'each start has its own');
});

t.test('sessions end', async (t) => {
  const web = await startFor(t, { dataDir: folder() });
  const status = async (user) => (await user.get('/reconcile')).status;

  const idle = await web.signIn();
  web.clock.advance(HOUR);
  t.equal(await status(idle), 401, 'after an idle hour');

  const busy = await web.signIn();
  const seen = [];
  for (let step = 0; step < 10; step++) seen.push((web.clock.advance(48 * MINUTE), await status(busy)));
  t.same(seen, [...Array(9).fill(200), 401], 'after eight hours, however busy');

  const leaving = await web.signIn();
  const copy = Object.assign(new Visitor(web.origin), { cookies: new Map(leaving.cookies) });
  t.match((await leaving.post('/sign-out')).words, 'You are signed out');
  t.equal(await status(copy), 401, 'at signing out, even for a copy of the cookie');
});

t.test('a form from elsewhere changes nothing', async (t) => {
  const { user, unknown } = await backOffice(t);
  const { id } = await unknown('A');
  const form = { ...(await user.get(`/resolve?action=processed&id=${id}`)).hidden, reason: 'x' };
  for (const headers of [
    {},
    { Origin: 'null' },
    { Origin: 'https://other.example', 'Sec-Fetch-Site': 'cross-site' },
    { Origin: 'http://127.0.0.1:1', 'Sec-Fetch-Site': 'same-site' },
  ])
    t.equal((await user.post('/resolve/confirm', form, headers)).status, 403, JSON.stringify(headers));
  t.equal((await user.post('/resolve/confirm', form, { 'Content-Type': 'application/json' })).status, 400);
  t.equal((await user.get(`/resolve/confirm?${new URLSearchParams(form)}`)).status, 404, 'nor does a link');
  t.equal((await user.get('/worklist')).rows.length, 1);
});

t.test("only the console's own host names are answered", async (t) => {
  const web = await startFor(t, { dataDir: folder() });
  const status = async (Host) => (await new Visitor(web.origin).send(web.link, { headers: { Host } })).status;
  for (const name of ['other.example', '127.0.0.1.other.example', 'localhost.other.example'])
    t.equal(await status(name), 421, name);
  t.equal(await status('localhost:8000'), 303, 'a tunnel may have another port');
});

t.test('no page sends a user on to another site', async (t) => {
  const user = await (await startFor(t, { dataDir: folder() })).signIn();
  const headers = { Origin: user.origin, 'Content-Type': 'application/x-www-form-urlencoded' };
  for (const back of [
    '//other.example',
    '/\\other.example',
    'https://other.example',
    '/\t/other.example',
    'javascript:1',
  ]) {
    const body = String(new URLSearchParams({ zone: 'UTC', back }));
    t.equal((await user.send('/time-zone', { method: 'POST', body, headers })).headers.location, '/', back);
  }
});

t.test('every page has a strict policy, and is not cached', async (t) => {
  const { user, unknown } = await backOffice(t);
  await unknown('A');
  const policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; " +
    "base-uri 'none'; frame-ancestors 'none'";
  const expected = {
    'content-security-policy': policy,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  for (const path of [...PAGES, '/nowhere', '/signed-out']) t.has((await user.get(path)).headers, expected, path);
});

t.test('a form is bounded', async (t) => {
  const user = await (await startFor(t, { dataDir: folder() })).signIn();
  t.equal((await user.post('/resolve/confirm', { reason: 'x'.repeat(300_000) })).status, 413);
});

t.test('settings that would let a network in, or cannot work, stop the start', async (t) => {
  for (const [flags, message] of [
    [{ 'console.listen': '0.0.0.0:0' }, /^console\.listen: .* needs OpenID Connect/],
    [{ 'console.listen': '[::]:0' }, /^console\.listen: .* needs OpenID Connect/],
    [{ 'console.url': 'https://console.example' }, /^console\.url: .* needs OpenID Connect/],
    [{ 'console.oidc.resolverGroup': 'back-office' }, /^console\.oidc\.issuer: needed/],
    [{ 'console.oidc.issuer': 'https://127.0.0.1:1' }, /^console\.oidc\.clientId: needed/],
    [
      { ...PROVIDER, 'console.oidc.issuer': 'http://provider.example' },
      /^console\.oidc\.issuer: expected an https URL/,
    ],
    [{ ...PROVIDER, 'console.oidc.clientSecretFile': join(folder(), 'absent') }, /cannot be read \(ENOENT\)/],
  ])
    await t.rejects(startFor(t, Object.assign({ dataDir: folder() }, flags)), message, JSON.stringify(flags));
});

t.test('behind console.url with https, cookies are secure and forms must come from there', async (t) => {
  const listen = `127.0.0.1:${await freePort()}`;
  const web = await startFor(t, { dataDir: folder(), 'console.listen': listen, 'console.url': 'https://localhost' });
  const user = new Visitor(`http://${listen}`);
  t.match((await user.send(`/${new URL(web.link).search}`)).headers['set-cookie'][0], /^__Host-.*; Secure/);
  t.equal((await user.post('/sign-out')).status, 403);
  t.equal((await user.post('/sign-out', {}, { Origin: 'https://localhost' })).status, 200);
});

t.test('the styles and the script need no session', async (t) => {
  const web = await startFor(t, { dataDir: folder() });
  const paths = (await new Visitor(web.origin).get('/')).html.match(/\/assets\/[^"]+/g);
  const answers = await Promise.all([...new Set(paths)].map((path) => post(web.origin + path, '', { method: 'GET' })));
  t.same(
    answers.map(({ status }) => status),
    [200, 200, 200],
  );
});

t.test('`serve` loads nothing of the console', async (t) => {
  const loaded = new Set([BIN, join(dirname(BIN), 'commands/serve.js')]);
  const packages = new Set();
  for (const file of loaded) {
    // Each command's own code is loaded only when it runs.
    const imports = /(?:from |import\()['"](?!\.\/commands\/)([^'"]+)['"]/g;
    for (const [, name] of readFileSync(file, 'utf8').matchAll(imports))
      if (name.startsWith('.')) loaded.add(join(dirname(file), name));
      else packages.add(name);
  }
  t.ok(packages.has('better-sqlite3'), 'the walk reaches the store');
  t.notMatch([...packages].join(), /hono|openid/);
  t.notMatch([...loaded].map((file) => file.slice(dirname(dirname(BIN)).length)).join(), '/console/');
});
