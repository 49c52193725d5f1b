import { join } from 'node:path';
import t from 'tap';
import { checkForServing } from '#src/config/consistency';
import { loadSettings } from '#src/config/load';

function routesIn(t, content, sources) {
  const file = join(t.testdir({ 'settings.yaml': content }), 'settings.yaml');
  return checkForServing(loadSettings({ file, ...sources }).settings);
}

const PLAIN = '{listen: "http://a:1", upstream: "http://b:2"}';

t.test('H12 a list of hosts, however it is written', async (t) => {
  const hostsOf = (...given) => routesIn(t, ...given)[0].upstream.map(String);
  const both = ['http://a:1/', 'http://b:2/'];
  t.same(hostsOf('upstream: [http://a:1, http://b:2]'), both);
  t.same(hostsOf('upstream:\n- http://a:1\n- http://b:2'), both);
  for (const upstream of ['http://a:1,http://b:2', 'http://a:1, http://b:2', '[http://a:1, http://b:2]'])
    t.same(hostsOf('# none', { flags: { upstream } }), both);
  t.same(hostsOf('listen: tcp://a:1\nupstream: http://b/one,two'), ['http://b/one,two'], 'a comma in a path stays');
});

t.test('R3 a route takes the general settings that fit it, unless it has its own', async (t) => {
  const routes = routesIn(
    t,
    `upstreamConnections: 50
tls: {certFile: all.crt, keyFile: all.key}
routes:
  - {listen: "https://a:1", upstream: "http://b:1"}
  - {listen: "tls://a:2", upstream: "tcp://b:2", upstreamConnections: 5, tls: {certFile: own.crt, keyFile: own.key}}
  - {listen: "tcp://a:3", upstream: "tcp://b:2"}`,
    { environment: { NEXO_ONCE_LISTEN: 'http://0.0.0.0:8080' } },
  );
  t.same(
    routes.map(({ upstreamConnections, tls }) => [upstreamConnections, tls.certFile]),
    [
      [50, join(t.testdirName, 'all.crt')],
      [5, join(t.testdirName, 'own.crt')],
      [50, undefined],
    ],
  );
});

t.test('R3 a wrong mixture is named', async (t) => {
  for (const [content, message] of [
    [`routes: [${PLAIN}]\nupstream: http://b:2`, /^upstream: expected none beside routes/],
    [`routes: [${PLAIN}]\nlisten: http://a:2`, /^listen: expected none beside routes/],
    ['listen: http://0.0.0.0:8080\nupstream: http://localhost:8080', /^listen: the same address as upstream/],
    ['routes: [{listen: "tcp://a:1", upstream: "tcp://a:1"}]', /^routes.0.listen: the same address/],
    ['routes: []', /^routes: expected at least one route/],
    [`routes: ${PLAIN}`, /^routes: expected a list of routes/],
    ['routes: [{listen: "http://a:1"}]', /^routes.0.upstream: expected/],
    ['routes: [{listen: "http://a:1", upstream: "http://b:2", mode: observe}]', /^routes.0.mode: unknown setting/],
    [
      `routes: [${PLAIN}, {listen: "tcp://a:1", upstream: "tcp://b:3"}]`,
      /^routes.1.listen: expected an address that no/,
    ],
    [
      `routes: [${PLAIN}, {listen: "tls://a:2", upstream: "tcp://b:3"}]`,
      /^routes.1.tls: expected certFile and keyFile/,
    ],
    [`routes: [${PLAIN}]\ntls: {certFile: a, keyFile: b}`, /^tls: no route uses it/],
    [`routes: [${PLAIN}]\nupstreamTls: {caFile: a}`, /^upstreamTls: no route uses it/],
    ['upstream: [http://a:1, tcp://b:2]', /^upstream: expected hosts that are all http or https, or all tcp or tls/],
    ['upstream: [http://a:1, http://a:1]', /^upstream: expected each host once/],
    ['upstream: [http://a:1, b:2]', /^upstream: expected a URL/],
    ['upstream: []', /^upstream: expected a URL/],
    ['upstream: http://a:1\nupstreamConnections: 0', /^upstreamConnections: expected a whole number from 1/],
  ]) {
    t.throws(() => routesIn(t, content), { message });
  }
});
