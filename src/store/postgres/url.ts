/** Reads `store.url` as libpq does. No error quotes a value, since a slip can put the password anywhere. */

export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  port: number;
  /** Dialled in place of `host`. */
  address: string | undefined;
}

/** One way to connect: with no TLS, or with TLS and this much of the certificate checked. */
export type Security = 'plain' | 'unchecked' | 'authority' | 'authority_and_name';

export interface Database {
  servers: Server[];
  /** In the order in which they are tried. */
  securities: Security[];
  options: Options;
}

const ANY = undefined;
const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

/** The options that are taken, with their values. The last two are those of the `pg` driver. */
const TAKEN = {
  host: ANY,
  hostaddr: ANY,
  port: ANY,
  dbname: ANY,
  user: ANY,
  password: ANY,
  options: ANY,
  application_name: ANY,
  // The store is written, so no standby will do.
  target_session_attrs: ['any', 'read-write', 'primary'],
  sslmode: ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'],
  sslrootcert: ANY,
  sslcrl: ANY,
  sslcert: ANY,
  sslkey: ANY,
  sslpassword: ANY,
  sslnegotiation: ['postgres', 'direct'],
  ssl_min_protocol_version: TLS_VERSIONS,
  ssl_max_protocol_version: TLS_VERSIONS,
  channel_binding: ['disable', 'prefer', 'require'],
  gssencmode: ['disable', 'prefer'],
  ssl: ['true', '1', '0'],
  uselibpqcompat: ['true', 'false'],
};
type Name = keyof typeof TAKEN;
type Options = Partial<Record<Name, string>>;

/** The proxy has time-outs of its own, and the rest change nothing for one primary. */
const WITHOUT_EFFECT =
  /^(?:connect_timeout|keepalives\w*|tcp_user_timeout|client_encoding|fallback_application_name|sslcompression|sslsni|load_balance_hosts)$/;

const CURES: Record<string, string> = {
  service: "write the service's options out",
  passfile: 'name that file in PGPASSFILE',
  sslcrldir: 'name one file with sslcrl',
};

/** The driver reads those of the user, the password and the database itself. */
const VARIABLES: Options = {
  host: 'PGHOST',
  port: 'PGPORT',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
};

const ENCODE = 'in a password, write / as %2F, @ as %40 and % as %25';

export function parseDatabaseUrl(text: string, environment: NodeJS.ProcessEnv = process.env): Database {
  const isUrl = /^postgres(?:ql)?:\/\//i.test(text);
  const options: Options = {};
  let mayBePassword = isUrl && /[?&].*(?:@|password=)/s.test(text);
  for (const [name, value] of isUrl ? pairsOfUrl(text) : pairsOfWords(text)) {
    if (Object.hasOwn(TAKEN, name)) options[name as Name] = TAKEN[name as Name] ? value : value || undefined;
    else if (!WITHOUT_EFFECT.test(name)) throw notTaken(name, mayBePassword);
    mayBePassword ||= !isUrl && name.endsWith('password');
  }
  // What names TLS and no mode gets the full check.
  if (options.sslrootcert || options.sslcrl || options.sslcert || options.ssl || options.sslnegotiation === 'direct')
    options.sslmode ??= options.ssl === '0' ? 'disable' : 'verify-full';
  for (const [name, variable] of Object.entries(VARIABLES))
    options[name as Name] ??= environment[variable] || undefined;
  for (const [name, values] of Object.entries<string[] | undefined>(TAKEN)) {
    const value = options[name as Name];
    if (values && value !== undefined && !values.includes(value))
      throw new Error(`expected ${name} to be one of ${values.join(', ')}`);
  }
  return { servers: serversOf(options), securities: securitiesOf(options), options };
}

function notTaken(name: string, mayBePassword: boolean): Error {
  if (Object.hasOwn(CURES, name)) return new Error(`the option ${name} is not supported; ${CURES[name]}`);
  const which = mayBePassword || !/^\w{1,40}$/.test(name) ? 'an option' : `the option ${name}`;
  return new Error(`${which} is not supported; expected only ${Object.keys(TAKEN).join(', ')}`);
}

/** `new URL` takes neither several hosts, nor a password with `#` or `?`. */
function pairsOfUrl(url: string): [string, string][] {
  // With no database before the options, an @ in one of them would end a password.
  const text = url.replace(new RegExp(`^(\\w+://[^/?@]*)(?=\\?(?:${Object.keys(TAKEN).join('|')})=)`), '$1/');
  const [, user = '', password = '', hosts = '', dbname = '', query = ''] =
    /^\w+:\/\/(?:([^:/]*?)(?::([^/@]*(?:@[^/?@]*)*))?@(?![^/?]*@))?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?$/s.exec(text) ??
    [];
  if (dbname.includes('@')) throw new Error(`expected no @ after the host; ${ENCODE}`);
  const places = hosts.split(',').map((place) => /^(?:\[(.*)\]|([^:]*))(?::(.*))?$/s.exec(place) ?? []);
  const host = places.map(([, inBrackets, name]) => inBrackets ?? name).join();
  const port = places.map((parts) => parts[3]).join();
  const pairs = Object.entries({ user, password, host, port: /^,*$/.test(port) ? '' : port, dbname });
  for (const pair of query.split('&').filter(Boolean)) {
    const [, name, value = ''] = /^([^=]*)=(.*)$/s.exec(pair) ?? [];
    if (name === undefined) throw new Error(`expected name=value for each option after the ?; ${ENCODE}`);
    pairs.push([name, value]);
  }
  return pairs.map(([name, value]) => [name, decoded(value)]);
}

function decoded(text: string): string {
  try {
    return text.replace(/(?:%[\da-f]{2})+/gi, decodeURIComponent);
  } catch {
    throw new Error(`expected UTF-8 in what is percent-encoded; ${ENCODE}`);
  }
}

function pairsOfWords(text: string): [string, string][] {
  const pairs = [...text.matchAll(/(\w+)\s*=\s*(?:'((?:\\.|[^\\'])*)'|(?!')((?:\\.|[^\\\s])*))\s*/gsy)];
  if (pairs.map(([whole]) => whole).join('') !== text)
    throw new Error(
      "expected a URL such as postgres://user@host:5432/database, or pairs such as host=db password='a b'",
    );
  return pairs.map(([, name = '', quoted, bare = '']) => [name, (quoted ?? bare).replace(/\\(.)/gs, '$1')]);
}

function serversOf({ host, hostaddr, port = '' }: Options): Server[] {
  const hosts = (host ?? hostaddr ?? '/var/run/postgresql,localhost').split(',');
  const [ports, addresses] = [port.split(','), hostaddr?.split(',')];
  if ((ports.length > 1 && ports.length !== hosts.length) || (addresses && addresses.length !== hosts.length))
    throw new Error('expected as many values of port and hostaddr as there are hosts, or one port for all');
  return hosts.map((name, index) => {
    const given = (ports[index] ?? ports[0]) || '5432';
    if (!/^\d+$/.test(given) || Number(given) < 1 || Number(given) > 65_535)
      throw new Error(`expected a port from 1 to 65535; ${ENCODE}`);
    return { host: name || 'localhost', port: Number(given), address: addresses?.[index] || undefined };
  });
}

/** Any mode that allows TLS checks the whole certificate, unless the URL asks for libpq's weaker meanings. */
function securitiesOf({ sslmode, sslrootcert, uselibpqcompat }: Options): Security[] {
  if (sslmode === 'disable') return ['plain'];
  if (sslmode === 'no-verify') return ['unchecked'];
  if (sslmode === 'verify-full' || sslrootcert === 'system' || (sslmode && uselibpqcompat !== 'true'))
    return ['authority_and_name'];
  if (sslmode === 'verify-ca' && !sslrootcert) throw new Error('expected sslrootcert=FILE with sslmode=verify-ca');
  const tls = sslrootcert ? 'authority' : 'unchecked';
  return sslmode === 'allow' ? ['plain', tls] : sslmode === 'prefer' || !sslmode ? [tls, 'plain'] : [tls];
}
