import t from 'tap';
import { freePort } from '../rig/port.js';
import { startProvider } from './provider.js';
import { Visitor, backOffice, startFor } from './rig.js';

async function withProvider(t, { flags, ...options } = {}) {
  const office = await backOffice(t);
  const listen = `127.0.0.1:${await freePort()}`;
  const provider = await startProvider(t, `http://${listen}`, options);
  const web = await startFor(t, { ...office.proxy.flags, 'console.listen': listen, ...provider.flags, ...flags });
  /** Goes as far as the address to which the provider sends the browser back. */
  const begin = async (account, path = '/') => {
    const user = new Visitor(web.origin);
    const prompt = await user.get(path).then(({ path: at }) => at);
    const resume = (await user.send(`${prompt}?account=${account}`)).headers.location;
    return { user, callback: (await user.send(resume)).headers.location };
  };
  const signIn = async (account, path) => {
    const { user, callback } = await begin(account, path);
    return Object.assign(user, { landing: await user.get(callback) });
  };
  return { ...office, web, provider, begin, signIn };
}

t.test('a member of resolverGroup resolves, under the signed-in name', async (t) => {
  const { signIn, unknown, web } = await withProvider(t);
  const { id } = await unknown('A');
  const user = await signIn('resolver', '/worklist?kind=unknown');
  t.equal(user.landing.path, '/worklist?kind=unknown', 'the user lands where they were going');
  t.match((await user.resolve('processed', id)).words, '1 entry resolved as processed');
  t.match((await user.get('/audit')).rows[0], 'Test Resolver (resolver@example.com)');
  t.equal(web.link, `${web.origin}/`, 'there is no link that signs in');
});

t.test('everyone else can only read', async (t) => {
  const { signIn, unknown, user: resolver } = await withProvider(t);
  const { id } = await unknown('A', '5.00');
  const { hidden } = await resolver.get(`/resolve?action=processed&id=${id}`);
  const reader = await signIn('reader');
  for (const path of ['/worklist', `/advices/${id}`]) {
    const page = await reader.get(path);
    t.equal(page.status, 200, path);
    t.notMatch(page.words, 'Mark as', 'with no button');
  }
  t.match(await reader.post('/resolve/confirm', { ...hidden, reason: 'x' }), { status: 403, words: 'back-office' });
  const columns = await reader.upload('poi,txRef,amount\nPOI-0001,A,5.00\n');
  const findings = await reader.post(columns.path, { poi: 'poi', txRef: 'txRef', amount: 'amount' });
  t.match(findings.rows, ['A Booked'], 'comparing changes nothing, so a reader may');
  t.equal((await reader.post(`${findings.path}/apply`, { reason: 'x' })).status, 403);
  t.equal((await reader.get('/worklist')).rows.length, 1);
});

t.test('claims', async (t) => {
  for (const [name, account, options, expected] of [
    ['in the ID token', 'resolver', { inIdToken: true }, /Test Resolver \(resolver@example.com\).*Can resolve/],
    ['at a path', 'nested', { flags: { 'console.oidc.groupsClaim': 'realm_access.roles' } }, /nested.*Can resolve/],
    ['no resolverGroup', 'resolver', { flags: { 'console.oidc.resolverGroup': undefined } }, /Read only/],
    ['an unverified address is not the name', 'unverified', {}, /Test Reader \(unverified\).*Read only/],
  ]) {
    const { signIn } = await withProvider(t, options);
    t.match((await signIn(account)).landing.html, expected, name);
  }
});

t.test("the provider's answer counts only in the browser that asked, and once", async (t) => {
  const { begin, web } = await withProvider(t);
  const [first, second] = [await begin('resolver'), await begin('reader')];
  const cookies = new Map(first.user.cookies);
  t.equal((await new Visitor(web.origin).send(first.callback)).status, 401, 'not in a new browser');
  t.equal((await second.user.send(first.callback)).status, 401, 'nor in one that began its own');
  t.equal((await first.user.send(first.callback)).status, 303);
  t.equal((await Object.assign(new Visitor(web.origin), { cookies }).send(first.callback)).status, 401, 'nor again');
});

t.test('a refusal, and a provider that is down, each get a page that says so', async (t) => {
  const { signIn, provider, web } = await withProvider(t);
  t.match((await signIn('nobody')).landing, { status: 401, words: 'access_denied' });
  const user = await signIn('reader');
  provider.stop();
  t.match(await new Visitor(web.origin).get('/'), { status: 502, words: 'cannot be reached' });
  t.equal((await user.get('/')).status, 200, 'sessions go on');
});
