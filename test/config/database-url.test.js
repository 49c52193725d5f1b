import fc from 'fast-check';
import t from 'tap';
import { loadSettings } from '#src/config/load';
import { describeSettings } from '#src/cli/commands/check';
import { parseDatabaseUrl } from '#src/store/postgres/url';

const load = (url) => loadSettings({ flags: { 'store.url': url } });

t.test('the hosts and ports are read as libpq reads them', async (t) => {
  for (const [url, expected, environment = {}] of [
    ['postgresql://a', 'a 5432'],
    ['postgres://u:p@a:1,b,[::1]:3/db', 'a 1, b 5432, ::1 3'],
    ['postgres:///db?host=a,b&port=7', 'a 7, b 7'],
    ['postgres://a:7?user=me@corp&password=p@ss', 'a 7'],
    ['postgres://u@%2Frun%2Fpg:7/db', '/run/pg 7'],
    ['postgres://u@/db?host=/run/pg', '/run/pg 5432'],
    ['postgres:///db', '/var/run/postgresql 5432, localhost 5432'],
    ['postgres:///db', 'a 7', { PGHOST: 'a', PGPORT: '7' }],
    ["host = a,b\tport='1,2' connect_timeout=10 keepalives_idle=5", 'a 1, b 2'],
  ]) {
    const { servers } = parseDatabaseUrl(url, environment);
    t.equal(servers.map(({ host, port }) => `${host} ${port}`).join(', '), expected, url);
  }
});

t.test('any password can be written in either form, and is never printed', async (t) => {
  const character = fc.constantFrom(...'ab0 /@:?#&=%+,\'"\\[]é'.split(''));
  const property = fc.property(fc.string({ unit: character }), (middle) => {
    const password = `SECRET${middle}SECRET`;
    return [
      `postgres://u:${encodeURIComponent(password)}@h/db`,
      `postgres://u:${password.replace(/[/@%]/g, encodeURIComponent)}@h/db?sslmode=require`,
      `postgres://u@h/db?password=${password.replace(/[&%]/g, encodeURIComponent)}`,
      `password='${password.replace(/['\\]/g, '\\$&')}' host=h user=u`,
    ].every((url) => {
      const { options } = parseDatabaseUrl(url, {});
      const isRead = options.password === password && options.host === 'h' && options.user === 'u';
      return isRead && !describeSettings(load(url)).includes('SECRET');
    });
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 200 }));
  t.match(parseDatabaseUrl('postgres://me@corp:p@s%s@h/db').options, { user: 'me@corp', password: 'p@s%s', host: 'h' });
});

t.test('what cannot work is refused with its cure, and with no part of the password', async (t) => {
  for (const [url, message] of [
    ['mysql://u:SECRET@h/db', /expected a URL such as/],
    ['jdbc:postgresql://h/db?password=SECRET', /expected a URL such as/],
    ["host=h password='SECRET", /expected a URL such as/],
    ['host=h password=my SECRET', /pairs such as/],
    ['host=h password=my SECRET=1', /an option is not supported/],
    ['postgres://u:12/SECRET@h/db', /write \/ as %2F/],
    ['postgres://u:a@b?SECRET=c@h/db', /an option is not supported/],
    ['postgres://u:SECRET%ff@h/db', /% as %25/],
    ['postgres://u:SECRET/db', /expected a port/],
    ['postgres://u:SECRET@h/db?sslmod=require', /the option sslmod is not supported; expected only .*sslmode/],
    ['postgres://h/db?sslmode=required', /sslmode to be one of disable, allow/],
    ['postgres://h/db?sslmode=', /sslmode to be one of/],
    ['postgres://h/db?sslmode=verify-ca&uselibpqcompat=true', /expected sslrootcert/],
    ['postgres://h/db?target_session_attrs=standby', /one of any, read-write, primary/],
    ['postgres://h/db?gssencmode=require', /gssencmode to be one of/],
    ['postgres://h/db?require_auth=gss', /require_auth is not supported/],
    ['service=nexo', /write the service's options out/],
    ['host=a,b,c port=1,2', /as many values of port/],
  ]) {
    t.throws(() => load(url), { message }, url);
    t.throws(() => load(url), { message: /^store\.url: (?!.*SECRET)/ });
  }
});

t.test('a file for checking the certificate is never ignored for want of a mode', async (t) => {
  for (const option of ['sslrootcert', 'sslcrl'])
    t.same(parseDatabaseUrl(`postgres://h/db?${option}=file`, {}).securities, ['authority_and_name']);
});
