import { StoreError, newerStore } from '../faults.ts';
import { DELIVERY_INDEXES, SALE_INDEXES, TRAIL_INDEX } from '../sql.ts';
import type { Query } from './connection.ts';
import { Lock, routinesOf } from './routines.ts';

/** Times are milliseconds since 1970 by the database's clock. */
const FORMAT_1 = `
  CREATE SEQUENCE ids;

  CREATE TABLE entries (
    id bigint PRIMARY KEY,
    attempt bigint NOT NULL,
    sent_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    heard_at bigint NOT NULL DEFAULT 0,
    changed_on bigint NOT NULL,
    arrived_on bigint NOT NULL,
    retransmissions bigint NOT NULL DEFAULT 0,
    revision integer NOT NULL,
    listed integer NOT NULL,
    made boolean NOT NULL,
    -- The replica whose try this is, while it is in flight.
    owner uuid,
    key bytea,
    state text NOT NULL,
    fingerprint text,
    credential text,
    code text,
    poll text,
    poi text COLLATE "C",
    initiator text,
    function text,
    xchg_id text,
    tx_ref text COLLATE "C",
    tx_time text,
    amount text,
    currency text
  );
  CREATE INDEX entries_by_key ON entries (key);
  -- Without the id, or a plan made for a small table may scan these to find one.
  CREATE INDEX entries_by_poi ON entries (poi);
  CREATE INDEX entries_by_reference ON entries (tx_ref);
  CREATE INDEX entries_listed ON entries (id) INCLUDE (listed, arrived_on) WHERE listed <> 0;
  CREATE INDEX entries_in_flight ON entries (sent_at) WHERE state = 'sent';
  CREATE INDEX entries_to_sweep ON entries (expires_at) WHERE listed = 0 AND state <> 'sent';
  -- The last two bytes of a key name the store key.
  CREATE INDEX entries_by_store_key ON entries (substr(key, length(key) - 1), expires_at);

  CREATE TABLE responses (id bigint PRIMARY KEY, expires_at bigint NOT NULL, sealed bytea NOT NULL);
  -- Encrypted bytes do not compress.
  ALTER TABLE responses ALTER sealed SET STORAGE EXTERNAL;
  CREATE INDEX responses_to_sweep ON responses (expires_at);

  CREATE TABLE marks (expires_at bigint NOT NULL, of_request boolean, key bytea, PRIMARY KEY (key, of_request));
  CREATE INDEX request_marks_to_sweep ON marks (expires_at) WHERE of_request;
  CREATE INDEX advice_marks_to_sweep ON marks (expires_at) WHERE NOT of_request;

  CREATE TABLE audit (
    position bigint GENERATED ALWAYS AS IDENTITY,
    entry_id bigint,
    noted_on bigint NOT NULL,
    action text NOT NULL,
    who text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (entry_id, position)
  );

  CREATE TABLE sequences (name text PRIMARY KEY, last bigint NOT NULL);

  -- The keys that entries may have been written under. A replica must have them all.
  CREATE TABLE store_keys (fingerprint text PRIMARY KEY);

  CREATE TABLE replicas (
    id uuid PRIMARY KEY,
    -- Commits of an earlier epoch were given up by the replica, and are refused.
    epoch integer NOT NULL,
    writes_under text NOT NULL,
    leased_until timestamptz NOT NULL
  ) WITH (vacuum_truncate = off);

  -- Files do not shrink when rows are deleted, so the room in use is the sum of these amounts.
  -- They are appended, so that commits do not queue for one row, and the sweep folds them.
  CREATE TABLE usage (bytes bigint NOT NULL) WITH (vacuum_truncate = off);

  CREATE FUNCTION count_rows() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO nexo_once.usage SELECT count(*) * TG_ARGV[0]::integer FROM changed HAVING count(*) > 0;
    RETURN NULL;
  END $$;

  CREATE FUNCTION count_responses() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO nexo_once.usage SELECT sum(length(sealed) + 200) * TG_ARGV[0]::integer FROM changed HAVING count(*) > 0;
    RETURN NULL;
  END $$;

  -- The sizes are those of a usual row with its index entries.
  CREATE TRIGGER added AFTER INSERT ON entries REFERENCING NEW TABLE changed EXECUTE FUNCTION count_rows('700');
  CREATE TRIGGER deleted AFTER DELETE ON entries REFERENCING OLD TABLE changed EXECUTE FUNCTION count_rows('-700');
  CREATE TRIGGER added AFTER INSERT ON marks REFERENCING NEW TABLE changed EXECUTE FUNCTION count_rows('140');
  CREATE TRIGGER deleted AFTER DELETE ON marks REFERENCING OLD TABLE changed EXECUTE FUNCTION count_rows('-140');
  CREATE TRIGGER added AFTER INSERT ON responses REFERENCING NEW TABLE changed EXECUTE FUNCTION count_responses('1');
  CREATE TRIGGER deleted AFTER DELETE ON responses REFERENCING OLD TABLE changed EXECUTE FUNCTION count_responses('-1');
`;

const FORMAT_2 = `
  -- A publication refuses to update or delete the rows of a table that has no key.
  ALTER TABLE schema_version ADD PRIMARY KEY (version);
  ALTER TABLE usage ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;

  -- None has a default, so no row is rewritten, and a counter is null where it is not known.
  ALTER TABLE entries ADD retransmission_time text, ADD late_original text, ADD resolutions text, ADD merchant text,
    ADD stopped integer, ADD would_stop integer, ADD extra_forwards integer;

  DROP INDEX entries_in_flight, entries_to_sweep, entries_by_poi, entries_by_reference;
  -- Ids are looked for without their leading zeros, in any letter case.
  CREATE INDEX entries_by_poi ON entries (upper(ltrim(poi, '0')), arrived_on);
  CREATE INDEX entries_by_reference ON entries (upper(ltrim(tx_ref, '0')), upper(ltrim(poi, '0')));
  CREATE INDEX entries_in_flight ON entries (sent_at) WHERE state IN ('sent', 'waiting');
  CREATE INDEX entries_to_sweep ON entries (expires_at) WHERE listed = 0 AND NOT state IN ('sent', 'waiting');
  CREATE INDEX entries_by_arrival ON entries (arrived_on);
  CREATE INDEX entries_repeated ON entries (arrived_on)
    INCLUDE (currency, amount, poi, state, retransmissions, stopped, would_stop)
    WHERE retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0;

  CREATE TABLE losses (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    lost_at bigint NOT NULL,
    lost_on bigint NOT NULL,
    cause text NOT NULL
  );

  -- Each replica numbers its commits, and so notices a database that has lost one.
  -- They are appended: a row that each commit updated would be slow to find during a long dump.
  CREATE TABLE commits (replica_id uuid, number bigint, PRIMARY KEY (replica_id, number)) WITH (vacuum_truncate = off);

  -- The trail that outlives entries. Each record's hash covers the one before.
  CREATE TABLE audit_trail (
    id bigint PRIMARY KEY,
    noted_on bigint NOT NULL,
    noted_at bigint NOT NULL,
    action text NOT NULL,
    who text NOT NULL,
    claimed text,
    reason text NOT NULL,
    entry_id bigint,
    details text NOT NULL,
    hash text NOT NULL
  );

  -- One row: the trail's two ends, and its key, sealed.
  CREATE TABLE audit_head (id integer PRIMARY KEY, revision bigint NOT NULL, head text NOT NULL, mac text NOT NULL);

  -- For what leaves no entry, such as the rejections that observe mode would have made.
  CREATE TABLE daily_counts (day text, name text, count bigint NOT NULL, PRIMARY KEY (day, name));

  -- Their parameters change.
  DROP FUNCTION IF EXISTS commit_batch, renew;
`;

const FORMAT_3 = `
  ALTER TABLE entries ADD limit_from integer, ADD is_repeat integer, ADD sold_on bigint, ADD type text, ADD capture text,
    ADD auth_code text, ADD host_tx_id text, ADD original_ref text COLLATE "C", ADD original_time text,
    ADD original_host_tx_id text, ADD completion_number text, ADD merchant_name text, ADD retried_on bigint,
    ADD kept text;
  DROP INDEX entries_by_reference;
  ${SALE_INDEXES}

  -- Apart from the entries, where each count would rewrite a wide row and all of its index entries.
  CREATE TABLE tallies (
    id bigint PRIMARY KEY,
    heard_at bigint NOT NULL,
    retransmissions bigint NOT NULL,
    stopped integer NOT NULL,
    would_stop integer NOT NULL,
    extra_forwards integer NOT NULL
  ) WITH (fillfactor = 80);
  INSERT INTO tallies
  SELECT id, heard_at, retransmissions, coalesce(stopped, 0), coalesce(would_stop, 0), coalesce(extra_forwards, 0)
  FROM entries WHERE retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0;
  DROP INDEX entries_repeated;
  ALTER TABLE entries DROP heard_at, DROP retransmissions, DROP would_stop, DROP extra_forwards, ALTER stopped SET DEFAULT 0;
  -- Null for an entry of format 1, whose counts are not known. Using the old column rewrites no row.
  ALTER TABLE entries RENAME stopped TO counted;

  ALTER TABLE losses ADD ended_at bigint;

  -- One row: store keys that have left the key file, sealed. Format 2 had them in the audit trail's head.
  CREATE TABLE retired_keys (id integer PRIMARY KEY, revision bigint NOT NULL, sealed text NOT NULL);
  INSERT INTO retired_keys VALUES (1, 1, coalesce((SELECT head FROM audit_head WHERE head NOT LIKE '%"keptKeys":{}%'), 'none'));

  -- What a batch, or a file of the host's, said of an entry's sale.
  CREATE TABLE sale_events (
    entry_id bigint,
    source text,
    type text,
    result text,
    doubles boolean NOT NULL,
    fit integer NOT NULL,
    seen_on bigint NOT NULL,
    PRIMARY KEY (entry_id, source, type, result)
  );
  CREATE INDEX sale_events_doubling ON sale_events (seen_on) WHERE doubles;

  CREATE TABLE last_batches (poi text PRIMARY KEY, read_at bigint NOT NULL);
  CREATE INDEX last_batches_to_sweep ON last_batches (read_at);

  CREATE TABLE jobs (name text PRIMARY KEY, succeeded_on bigint NOT NULL);

  -- The last transmission of a listed advice.
  CREATE TABLE kept_advices (id bigint PRIMARY KEY, sealed bytea NOT NULL);
  ALTER TABLE kept_advices ALTER sealed SET STORAGE EXTERNAL;
  CREATE TRIGGER added AFTER INSERT ON kept_advices REFERENCING NEW TABLE changed EXECUTE FUNCTION count_responses('1');
  CREATE TRIGGER deleted AFTER DELETE ON kept_advices REFERENCING OLD TABLE changed EXECUTE FUNCTION count_responses('-1');

  CREATE TABLE sale_marks (source text, name text COLLATE "C", seen_at bigint NOT NULL, PRIMARY KEY (source, name));
  CREATE TRIGGER added AFTER INSERT ON sale_marks REFERENCING NEW TABLE changed EXECUTE FUNCTION count_rows('220');
  CREATE TRIGGER deleted AFTER DELETE ON sale_marks REFERENCING OLD TABLE changed EXECUTE FUNCTION count_rows('-220');

  CREATE TABLE heartbeat (
    id integer PRIMARY KEY,
    seen_at bigint NOT NULL,
    seen_on bigint NOT NULL,
    mode text NOT NULL,
    after_ms bigint NOT NULL,
    observes integer NOT NULL
  );
  ${DELIVERY_INDEXES}
  ${TRAIL_INDEX}

  -- Its parameters change.
  DROP FUNCTION IF EXISTS commit_batch;
`;

/** Step N brings a store from version N to N + 1. Never change a released step: add one. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3];

const HAS_STORE = "EXISTS (SELECT FROM pg_tables WHERE schemaname = 'nexo_once' AND tablename = 'schema_version')";

/** The store's format, or zero if there is no store. Throws if this release must not touch it. */
export async function formatOf(query: Query, migrations = MIGRATIONS): Promise<number> {
  const [database] = await query<{ hasStore: boolean; encoding: string }>(
    `SELECT ${HAS_STORE} AS "hasStore", current_setting('server_encoding') AS encoding`,
  );
  if (database?.encoding !== 'UTF8')
    throw new StoreError(`the database's encoding is ${database?.encoding}; make one with UTF8`);
  if (!database.hasStore) return 0;
  const [{ version } = { version: 0 }] = await query<{ version: number }>('SELECT version FROM schema_version');
  if (version > migrations.length) throw newerStore(version, migrations.length);
  return version;
}

/**
 * Makes or upgrades the store. It is one statement under a lock: of replicas that start together one takes the steps,
 * and the others find them taken.
 */
export async function migrate(query: Query, migrations = MIGRATIONS): Promise<void> {
  const latest = migrations.length;
  if ((await formatOf(query, migrations)) === latest) return;
  const steps = migrations.map((step, from) => `IF format <= ${from} THEN EXECUTE $step$ ${step} $step$; END IF;`);
  await query(`DO $migration$ DECLARE format integer; BEGIN
    PERFORM pg_advisory_xact_lock(${Lock.migration}, 0);
    -- IF NOT EXISTS would need the right to make a schema even when there is one.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'nexo_once') THEN CREATE SCHEMA nexo_once; END IF;
    IF NOT ${HAS_STORE} THEN CREATE TABLE nexo_once.schema_version AS SELECT 0 AS version; END IF;
    format := (SELECT version FROM nexo_once.schema_version);
    IF format >= ${latest} THEN RETURN; END IF;
    -- Running replicas wait outside the tables, where they cannot deadlock with the steps.
    PERFORM pg_advisory_xact_lock(${Lock.sweep}, 0), pg_advisory_xact_lock(${Lock.keyRegister}, 0);
    ${steps.join('\n')}
    EXECUTE $step$ ${routinesOf(latest)} $step$;
    UPDATE nexo_once.schema_version SET version = ${latest};
  END $migration$`);
  // A newer release may have come first.
  await formatOf(query, migrations);
}
