import type { Clock } from '../../runtime/clock.ts';
import { type Backend, closingOnFailure, keysInUse } from '../backend.ts';
import { StoreFault, absentStore, olderStore } from '../faults.ts';
import { readKeyFile } from '../key-file.ts';
import { StoreKeyring } from '../keyring.ts';
import { LOSS_CAUSES } from '../loss.ts';
import type { Inspection, Opener, ProxyStart, ProxyStore } from '../opener.ts';
import { PostgresBackend, type PostgresOptions } from './backend.ts';
import { Connection, HOT_PATH, LONG_QUERY, type Profile } from './connection.ts';
import { MIGRATIONS, formatOf, migrate } from './schema.ts';

const absence = (): StoreFault => absentStore('the database', 'store.url');

const UNWRITABLE = `SELECT current_setting('transaction_read_only') = 'on' OR NOT bool_and(has_table_privilege('entries', action))
  AS unwritable FROM unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) AS action`;

export class PostgresOpener implements Opener {
  constructor(
    private readonly location: PostgresOptions & { keyFile: string | undefined },
    private readonly clock: Clock,
  ) {}

  async forProxy({ mayMake, onWait }: ProxyStart): Promise<ProxyStore> {
    const { keyring, format } = await this.verified();
    if (format === 0 && !mayMake) throw absence();
    if (format < MIGRATIONS.length) {
      if (format > 0) onWait?.('upgrade');
      await this.withConnection(LONG_QUERY, ({ query }) => migrate(query));
    }
    const backend = await new PostgresBackend(this.location, this.clock).open();
    await closingOnFailure(backend, backend.register(keyring.fingerprints));
    return { backend, keyring };
  }

  async verifiedKeys(): Promise<StoreKeyring> {
    return (await this.verified()).keyring;
  }

  /** A command never upgrades a store, since replicas of the older release may be using it. */
  async forCommand(): Promise<Backend> {
    const format = await this.withConnection(HOT_PATH, ({ query }) => formatOf(query));
    if (format === 0) throw absence();
    if (format < MIGRATIONS.length) throw olderStore();
    return new PostgresBackend(this.location, this.clock).open();
  }

  async init(afterLoss: boolean): Promise<boolean> {
    const { keyring, format } = await this.verified();
    const makes = format === 0;
    if (!makes && !afterLoss) return false;
    // One transaction, so that no replica finds the store without the mark of its loss.
    await this.withConnection(LONG_QUERY, (connection) =>
      connection.transaction(async (query) => {
        await migrate(query);
        const firstKey =
          'INSERT INTO store_keys SELECT $1 WHERE NOT EXISTS (SELECT FROM store_keys) ON CONFLICT DO NOTHING';
        await query(firstKey, [keyring.fingerprints[0]]);
        if (afterLoss) await query('SELECT record_loss($1)', [LOSS_CAUSES.declared]);
      }),
    );
    return makes;
  }

  async inspect(observes: boolean): Promise<Inspection> {
    const { format } = await this.verified();
    if (format === 0 && !observes) throw absence();
    if (format === 0) return { text: 'none yet; the first start makes the schema nexo_once in the database' };
    const { unwritable } = await this.withConnection(HOT_PATH, (connection) =>
      connection.row<{ unwritable: boolean }>(UNWRITABLE),
    );
    if (unwritable)
      throw new StoreFault('unwritable', 'this role cannot write the store; connect to the primary, as its owner');
    const text = 'the PostgreSQL store answers, and the store key fits';
    if (format < MIGRATIONS.length) return { text, isOlder: true };
    return { text, backend: await new PostgresBackend(this.location, this.clock).open() };
  }

  /** The keys, and the store's format or zero. Throws unless the keys open all that it holds. */
  private async verified(): Promise<{ keyring: StoreKeyring; format: number }> {
    const { keyFile } = this.location;
    if (keyFile === undefined)
      throw new StoreFault('key', 'store.url needs store.keyFile, with the same keys for every replica');
    const keyring = new StoreKeyring(await readKeyFile(keyFile));
    return this.withConnection(HOT_PATH, async (connection) => {
      const format = await formatOf(connection.query);
      const holdsUnder = async (tag: string): Promise<boolean> =>
        (await connection.row<{ holds: boolean }>('SELECT holds_under($1) AS holds', [tag])).holds;
      if (format > 0) await keyring.verify(await keysInUse({ select: connection.query }), holdsUnder);
      return { keyring, format };
    });
  }

  private withConnection<T>(profile: Profile, work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = new Connection(this.location.url, profile);
    return work(connection).finally(() => connection.close());
  }
}
