import { readFileSync } from 'node:fs';
import type { ConnectionOptions, SecureVersion } from 'node:tls';
import pg from 'pg';
import { causeOf } from '../../runtime/cause.ts';
import type { Database, Security, Server } from './url.ts';

/** Well below the minutes after which firewalls and load balancers forget an idle connection. */
const KEEP_ALIVE_MS = 15_000;

export const NO_TLS = 'The server does not support SSL connections';
const AS_PSQL = 'or add uselibpqcompat=true to check no more than psql does in this sslmode';

/** By an error's code or message. */
const CURES: [RegExp, string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(?:VERIFY_LEAF|GET_ISSUER)/,
    `name the server's authority with sslrootcert=FILE in store.url, ${AS_PSQL}`,
  ],
  [/ALTNAME_INVALID/, `use a host name that the certificate has in store.url, ${AS_PSQL}`],
  [new RegExp(NO_TLS), 'turn ssl on at the server, or write sslmode=disable in store.url'],
  [/pg_hba.*(?:no encryption|SSL off)/, 'add such an entry, or if the server wants TLS, see sslmode in store.url'],
  [/requires a valid client certificate/, 'name one with sslcert=FILE and sslkey=FILE in store.url'],
  [/client password must be/, 'give the password in store.url or in PGPASSWORD'],
  [/BAD_DECRYPT|INTERRUPTED_OR_CANCELLED|BAD_PASSWORD/, 'give the password of sslkey as sslpassword in store.url'],
];

/** The driver's client for one server of `store.url`, not yet connected. */
export function clientFor({ options }: Database, server: Server, security: Security): pg.Client {
  const ssl = security !== 'plain' && tlsOf(options, server, security);
  const client = new pg.Client({
    host: server.address ?? server.host,
    port: server.port,
    user: options.user,
    password: options.password,
    database: options.dbname,
    options: options.options,
    application_name: options.application_name,
    fallback_application_name: 'nexo-once',
    ssl,
    sslnegotiation: ssl ? (options.sslnegotiation as 'direct' | undefined) : 'postgres',
    enableChannelBinding: Boolean(ssl) && (options.channel_binding ?? 'disable') !== 'disable',
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
  });
  // Ids and times are safe integers, which `pg` would give as text.
  client.setTypeParser(pg.types.builtins.INT8, Number);
  if (options.channel_binding === 'require') requireChannelBinding(client);
  return client;
}

/** Only the message is kept: an error's other fields can quote rows or the URL. */
export function safeMessageOf(error: unknown): string {
  return causeOf(error instanceof AggregateError ? error.errors[0] : error);
}

export function withCure(error: unknown): string {
  const cause = safeMessageOf(error);
  const cure = CURES.find(([pattern]) => pattern.test(`${(error as NodeJS.ErrnoException).code} ${cause}`))?.[1];
  return cure ? `${cause}; ${cure}` : cause;
}

/** The files are read for each connection, so renewed ones need no restart. */
function tlsOf(options: Database['options'], { host, address }: Server, security: Security): ConnectionOptions {
  const read = (name: 'sslrootcert' | 'sslcrl' | 'sslcert' | 'sslkey'): Buffer | undefined => {
    const file = options[name];
    try {
      return file === undefined || file === 'system' ? undefined : readFileSync(file);
    } catch (error) {
      throw new Error(`the file in ${name} cannot be read (${causeOf(error)}); correct store.url`, { cause: error });
    }
  };
  return {
    ca: read('sslrootcert'),
    crl: read('sslcrl'),
    cert: read('sslcert'),
    key: read('sslkey'),
    passphrase: options.sslpassword,
    minVersion: options.ssl_min_protocol_version as SecureVersion | undefined,
    maxVersion: options.ssl_max_protocol_version as SecureVersion | undefined,
    rejectUnauthorized: security !== 'unchecked',
    ...(address && { host }),
    ...(security === 'authority' && { checkServerIdentity: () => undefined }),
  };
}

/** The driver only prefers it, and would give the password to a server that asks for it another way. */
function requireChannelBinding({ connection, ssl }: pg.Client): void {
  let isOffered = false;
  let isProven = false;
  connection.prependListener('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
    isOffered = ssl && mechanisms.includes('SCRAM-SHA-256-PLUS');
  });
  connection.prependListener('authenticationSASLFinal', () => (isProven = isOffered));
  for (const step of ['SASLContinue', 'CleartextPassword', 'MD5Password', 'Ok'])
    connection.prependListener(`authentication${step}`, () => {
      if (step === 'SASLContinue' ? isOffered : isProven) return;
      connection.emit('error', new Error('channel_binding=require in store.url needs TLS and a SCRAM password'));
      connection.stream.destroy();
    });
}
