import pLimit from 'p-limit';
import type pg from 'pg';
import { systemClock, within } from '../../runtime/clock.ts';
import { StoreError } from '../faults.ts';
import { NO_TLS, clientFor, safeMessageOf, withCure } from './client.ts';
import { type Database, type Server, parseDatabaseUrl } from './url.ts';

const CONNECT_MS = 2000;
/** After a failed attempt, calls fail at once for this long, so that traffic does not become a storm of connections. */
const RECONNECT_PAUSE_MS = 200;
const GOODBYE_MS = 500;

const IS_STANDBY = "SELECT current_setting('transaction_read_only') = 'on' AS is";

/** Which of a URL's servers answered last, so that not every connection waits for a silent one. */
const lastServer = new Map<string, number>();

/** How a connection is used. */
export interface Profile {
  /** For one call, with its wait for earlier calls and for the connection. */
  deadlineMs: number;
  /** Of the server, for each call. */
  settings: string[];
}

/** On the path of messages. A plan made while a table was small must still use its index when it has grown. */
export const HOT_PATH: Profile = {
  deadlineMs: 4000,
  settings: [
    'plan_cache_mode = force_generic_plan',
    ...['seqscan', 'bitmapscan', 'hashjoin', 'mergejoin', 'material'].map((method) => `enable_${method} = off`),
  ],
};

/** For operators' searches, copies and migrations, which take as long as the store is large. */
export const LONG_QUERY: Profile = { deadlineMs: 86_400_000, settings: [] };

export type Value = string | number | boolean | Buffer | readonly string[] | null | undefined;
export type Query = <Row>(statement: string, values?: Value[]) => Promise<Row[]>;

/**
 * One connection, made when needed and dropped at any failure. Calls run in order, and throw only `StoreError`.
 * Each call is one message that brings its own settings, so nothing is kept in a session that a pooler may share.
 */
export class Connection {
  private client: pg.Client | undefined;
  private readonly inOrder = pLimit(1);
  private refusal: { error: unknown; untilMs: number } | undefined;
  private closed = false;
  private readonly preamble: string;

  constructor(
    private readonly url: string,
    private readonly profile: Profile,
  ) {
    this.preamble = preambleOf(profile);
  }

  readonly query: Query = (statement, values) => this.inTurn((client) => this.rowsOf(client, statement, values));

  /** For a statement that always gives one row. */
  async row<Row>(statement: string, values?: Value[]): Promise<Row> {
    const [row] = await this.query<Row>(statement, values);
    if (!row) throw new StoreError('PostgreSQL gave no result');
    return row;
  }

  /** Holds its locks between round trips, so it is not for replicas. */
  async transaction<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const pinned = await this.inTurn((client) =>
      client.query('BEGIN ISOLATION LEVEL READ COMMITTED').then(() => client),
    );
    const query: Query = (statement, values) =>
      // On a new connection, the rest would be committed without the start.
      this.inTurn((client) =>
        client === pinned
          ? this.rowsOf(client, statement, values)
          : Promise.reject(new Error('the connection was lost')),
      );
    try {
      const result = await work(query);
      await query('COMMIT');
      return result;
    } catch (error) {
      this.drop(pinned);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    const { client } = this;
    if (!client) return;
    await within(systemClock, GOODBYE_MS, client.end());
    this.drop(client);
  }

  private async rowsOf<Row>(client: pg.Client, statement: string, values: Value[] | undefined): Promise<Row[]> {
    const text = values
      ? statement.replace(/\$(\d+)/g, (_, number) => literalOf(values[Number(number) - 1]))
      : statement;
    const results = (await client.query(this.preamble + text)) as unknown as pg.QueryResult[];
    return results.at(-1)?.rows as Row[];
  }

  private inTurn<T>(call: (client: pg.Client) => Promise<T>): Promise<T> {
    const endsAt = systemClock.monotonicMs() + this.profile.deadlineMs;
    return this.inOrder(async () => {
      try {
        const client = this.client ?? (await this.connect(endsAt));
        return await this.bounded(client, endsAt, () => call(client));
      } catch (error) {
        throw new StoreError(`PostgreSQL: ${safeMessageOf(error)}`);
      }
    });
  }

  private async connect(callEndsAt: number): Promise<pg.Client> {
    if (this.refusal && systemClock.monotonicMs() < this.refusal.untilMs) throw this.refusal.error;
    const database = parseDatabaseUrl(this.url);
    const { servers } = database;
    const first = lastServer.get(this.url) ?? 0;
    const causes = [];
    for (const [tried, server] of [...servers.slice(first), ...servers.slice(0, first)].entries()) {
      const nowMs = systemClock.monotonicMs();
      const endsAt = nowMs + Math.min(CONNECT_MS, (callEndsAt - nowMs) / (servers.length - tried));
      try {
        const client = await this.connectTo(database, server, endsAt);
        lastServer.set(this.url, servers.indexOf(server));
        return client;
      } catch (error) {
        causes.push((servers.length > 1 ? `host ${servers.indexOf(server) + 1}: ` : '') + safeMessageOf(error));
      }
    }
    const error = new Error(causes.join('; '));
    this.refusal = { error, untilMs: systemClock.monotonicMs() + RECONNECT_PAUSE_MS };
    throw error;
  }

  private async connectTo(database: Database, server: Server, endsAt: number): Promise<pg.Client> {
    const { servers, securities, options } = database;
    const needsPrimary = servers.length > 1 || (options.target_session_attrs ?? 'any') !== 'any';
    const causes = new Set<string>();
    for (const security of server.host.startsWith('/') && !server.address ? (['plain'] as const) : securities) {
      if (this.closed) throw new Error('the store is closed');
      const client = clientFor(database, server, security);
      // A lost connection is an event even when no call is under way, and can be several.
      client.on('error', () => this.drop(client));
      this.client = client;
      try {
        return await this.bounded(client, endsAt, async () => {
          await client.connect();
          if (needsPrimary && (await client.query<{ is: boolean }>(IS_STANDBY)).rows[0]?.is)
            throw new Error('the server is read-only; name the primary in store.url');
          return client;
        });
      } catch (error) {
        if (securities.length === 1 || safeMessageOf(error) !== NO_TLS) causes.add(withCure(error));
        if (systemClock.monotonicMs() >= endsAt) break;
      }
    }
    throw new Error([...causes].join('; '));
  }

  /** The `query_timeout` of `pg` would leave the connection waiting behind the call that it gave up. */
  private async bounded<T>(client: pg.Client, endsAt: number, call: () => Promise<T>): Promise<T> {
    try {
      const leftMs = endsAt - systemClock.monotonicMs();
      const answered = async (): Promise<{ result: T }> => ({ result: await call() });
      const settled = leftMs > 0 && (await within(systemClock, leftMs, answered()));
      if (!settled) throw new Error('no answer in time');
      return settled.result;
    } catch (error) {
      // Whatever failed, the address may lead to another server by now.
      this.drop(client);
      throw error;
    }
  }

  private drop(client: pg.Client): void {
    if (this.client === client) this.client = undefined;
    client.connection.stream.destroy();
  }
}

/** Overrides, until the transaction ends, each default of the server that the store's promises depend on. */
function preambleOf({ deadlineMs, settings }: Profile): string {
  const all = ['search_path = nexo_once', 'jit = off', `statement_timeout = ${deadlineMs * 0.75}`, ...settings];
  return `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${all.map((setting) => `SET LOCAL ${setting};`).join(' ')}
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply';`;
}

/** A message of several statements cannot have parameters. */
function literalOf(value: Value): string {
  if (value === null || value === undefined) return 'NULL';
  if (Buffer.isBuffer(value)) return `decode('${value.toString('hex')}', 'hex')`;
  if (typeof value === 'object') return `ARRAY[${value.map(literalOf).join()}]::text[]`;
  // What `pg.escapeLiteral` does, without its loop over each character of a batch. NUL would end the message.
  return `E'${String(value).replace(/['\\]/g, '$&$&').replaceAll('\0', '\uFFFD')}'`;
}
