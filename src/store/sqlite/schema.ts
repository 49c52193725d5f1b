import { dirname } from 'node:path';
import type { Database } from 'better-sqlite3';
import { damagedStore, newerStore } from '../faults.ts';
import { DELIVERY_INDEXES, SALE_INDEXES, TRAIL_INDEX } from '../sql.ts';

/** "nxo1": tells this product's files from other SQLite files. */
const APPLICATION_ID = 0x6e786f31;

/** Step N brings a store from version N to N + 1. Never change a released step: add one. */
export const MIGRATIONS: readonly string[] = [
  `
  PRAGMA application_id = ${APPLICATION_ID};

  -- Times named *_on are dates. Those named *_at are on the store's own clock.
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    key BLOB,
    revision INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    state TEXT NOT NULL,
    listed INTEGER NOT NULL,
    sent_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    fingerprint TEXT,
    credential TEXT,
    code TEXT,
    made INTEGER NOT NULL,
    poll TEXT,
    heard_at INTEGER NOT NULL DEFAULT 0,
    changed_on INTEGER NOT NULL,
    arrived_on INTEGER NOT NULL,
    retransmissions INTEGER NOT NULL DEFAULT 0,
    poi TEXT,
    initiator TEXT,
    function TEXT,
    xchg_id TEXT,
    tx_ref TEXT,
    tx_time TEXT,
    amount TEXT,
    currency TEXT
  ) STRICT;
  CREATE INDEX entries_by_key ON entries (key);
  CREATE INDEX entries_listed ON entries (id, listed, arrived_on) WHERE listed <> 0;
  CREATE INDEX entries_in_flight ON entries (id) WHERE state = 'sent';

  -- Apart from the entries, which outlive them, so that rows are appended and never grow.
  CREATE TABLE responses (id INTEGER PRIMARY KEY, expires_at INTEGER NOT NULL, sealed BLOB NOT NULL) STRICT;

  CREATE TABLE advice_marks (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, expires_at INTEGER NOT NULL) STRICT;
  CREATE TABLE request_marks (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, expires_at INTEGER NOT NULL) STRICT;

  CREATE TABLE audit (
    entry_id INTEGER NOT NULL,
    noted_on INTEGER NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    reason TEXT NOT NULL
  ) STRICT;
  CREATE INDEX audit_by_entry ON audit (entry_id);

  CREATE TABLE sequences (name TEXT PRIMARY KEY, last INTEGER NOT NULL) STRICT;

  CREATE TABLE store_keys (fingerprint TEXT PRIMARY KEY) STRICT;

  -- One row: a reading of the store's clock with the date at that moment, and an id that is never used again.
  CREATE TABLE progress (read_at INTEGER NOT NULL, read_on INTEGER NOT NULL, last_id INTEGER NOT NULL) STRICT;
  INSERT INTO progress VALUES (0, 0, 0);
  `,
  `
  -- None has a default, so no row is rewritten, and a counter is null where it is not known.
  ALTER TABLE entries ADD retransmission_time TEXT;
  ALTER TABLE entries ADD late_original TEXT;
  ALTER TABLE entries ADD resolutions TEXT;
  ALTER TABLE entries ADD merchant TEXT;
  ALTER TABLE entries ADD stopped INTEGER;
  ALTER TABLE entries ADD would_stop INTEGER;
  ALTER TABLE entries ADD extra_forwards INTEGER;

  DROP INDEX entries_in_flight;
  CREATE INDEX entries_in_flight ON entries (id) WHERE state IN ('sent', 'waiting');
  -- Ids are looked for without their leading zeros, in any letter case.
  CREATE INDEX entries_by_poi ON entries (upper(ltrim(poi, '0')), arrived_on);
  CREATE INDEX entries_by_reference ON entries (upper(ltrim(tx_ref, '0')), upper(ltrim(poi, '0')));
  CREATE INDEX entries_by_arrival ON entries (arrived_on);
  -- It has all that a report reads.
  CREATE INDEX entries_repeated
    ON entries (arrived_on, currency, amount, poi, state, retransmissions, stopped, would_stop, extra_forwards)
    WHERE retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0;

  CREATE TABLE losses (id INTEGER PRIMARY KEY, lost_at INTEGER NOT NULL, lost_on INTEGER NOT NULL, cause TEXT NOT NULL) STRICT;

  -- Commits that must not be lost, which the note beside the store also counts.
  ALTER TABLE progress ADD commits INTEGER NOT NULL DEFAULT 0;
  UPDATE progress SET last_id = max(last_id, ifnull((SELECT max(id) FROM entries), 0));

  -- The trail that outlives entries. Each record's hash covers the one before.
  CREATE TABLE audit_trail (
    id INTEGER PRIMARY KEY,
    noted_on INTEGER NOT NULL,
    noted_at INTEGER NOT NULL,
    action TEXT NOT NULL,
    who TEXT NOT NULL,
    claimed TEXT,
    reason TEXT NOT NULL,
    entry_id INTEGER,
    details TEXT NOT NULL,
    hash TEXT NOT NULL
  ) STRICT;

  -- One row: the trail's two ends, and its key, sealed.
  CREATE TABLE audit_head (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, head TEXT NOT NULL, mac TEXT NOT NULL) STRICT;

  -- For what leaves no entry, such as the rejections that observe mode would have made.
  CREATE TABLE daily_counts (day TEXT, name TEXT, count INTEGER NOT NULL, PRIMARY KEY (day, name)) STRICT;
  `,
  `
  ALTER TABLE entries ADD limit_from INTEGER;
  ALTER TABLE entries ADD is_repeat INTEGER;
  ALTER TABLE entries ADD sold_on INTEGER;
  ALTER TABLE entries ADD retried_on INTEGER;
  ALTER TABLE entries ADD type TEXT;
  ALTER TABLE entries ADD capture TEXT;
  ALTER TABLE entries ADD auth_code TEXT;
  ALTER TABLE entries ADD host_tx_id TEXT;
  ALTER TABLE entries ADD original_ref TEXT;
  ALTER TABLE entries ADD original_time TEXT;
  ALTER TABLE entries ADD original_host_tx_id TEXT;
  ALTER TABLE entries ADD completion_number TEXT;
  ALTER TABLE entries ADD merchant_name TEXT;
  ALTER TABLE entries ADD kept TEXT;

  DROP INDEX entries_by_reference;
  DROP INDEX entries_repeated;
  ${SALE_INDEXES}
  -- In the order in which the worklist is added up, so that no scrape sorts it in memory.
  CREATE INDEX entries_listed_alike ON entries (listed, type, function, currency, amount, arrived_on) WHERE listed <> 0;
  CREATE INDEX entries_repeated ON entries (
    arrived_on, currency, amount, poi, state, code, type, function, capture, retransmissions, stopped, would_stop,
    extra_forwards
  ) WHERE retransmissions > 0 OR stopped > 0 OR would_stop > 0 OR extra_forwards > 0;

  ALTER TABLE losses ADD ended_at INTEGER;

  -- One row: store keys that have left the key file, sealed. Format 2 had them in the audit trail's head.
  CREATE TABLE retired_keys (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, sealed TEXT NOT NULL) STRICT;
  INSERT INTO retired_keys VALUES (1, 1, coalesce((SELECT head FROM audit_head WHERE head NOT LIKE '%"keptKeys":{}%'), 'none'));

  -- What a batch, or a file of the host's, said of an entry's sale.
  CREATE TABLE sale_events (
    entry_id INTEGER NOT NULL,
    source TEXT NOT NULL,
    type TEXT NOT NULL,
    result TEXT NOT NULL,
    doubles INTEGER NOT NULL,
    fit INTEGER NOT NULL,
    seen_on INTEGER NOT NULL,
    PRIMARY KEY (entry_id, source, type, result)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX sale_events_doubling ON sale_events (seen_on) WHERE doubles;

  CREATE TABLE last_batches (poi TEXT PRIMARY KEY, read_at INTEGER NOT NULL) STRICT;
  CREATE INDEX last_batches_to_sweep ON last_batches (read_at);

  CREATE TABLE jobs (name TEXT PRIMARY KEY, succeeded_on INTEGER NOT NULL) STRICT;

  -- The last transmission of a listed advice. SQLite moves a row's first page about, and leaves traces of it behind.
  -- The padding puts the sealed bytes on later pages, which stay where they are until they are wiped.
  CREATE TABLE kept_advices (id INTEGER PRIMARY KEY, padding BLOB NOT NULL, sealed BLOB NOT NULL) STRICT;
  -- How many have been erased, which tells the proxy to empty the write-ahead log.
  ALTER TABLE progress ADD erasures INTEGER NOT NULL DEFAULT 0;

  CREATE TABLE sale_marks (source TEXT, name TEXT, seen_at INTEGER NOT NULL, PRIMARY KEY (source, name)) STRICT, WITHOUT ROWID;

  CREATE TABLE heartbeat (
    id INTEGER PRIMARY KEY,
    seen_at INTEGER NOT NULL,
    seen_on INTEGER NOT NULL,
    mode TEXT NOT NULL,
    after_ms INTEGER NOT NULL,
    observes INTEGER NOT NULL
  ) STRICT;
  ${DELIVERY_INDEXES}
  ${TRAIL_INDEX}
  `,
];

/** The file's format. Throws if this release must not touch it. */
export function formatOf(database: Database, migrations = MIGRATIONS): number {
  const version = Number(database.pragma('user_version', { simple: true }));
  if (version > migrations.length) throw newerStore(version, migrations.length);
  if (version === 0 || database.pragma('application_id', { simple: true }) !== APPLICATION_ID) {
    throw damagedStore('the file is empty, or is not a nexo-once store');
  }
  return version;
}

export function migrate(database: Database, from: number, migrations = MIGRATIONS): void {
  if (from === migrations.length) return;
  // Building an index sorts on disk, and a container may have no other folder to write in.
  if (from > 0) database.pragma(`temp_store_directory = '${dirname(database.name).replaceAll("'", "''")}'`);
  database
    .transaction(() => {
      for (const step of migrations.slice(from)) database.exec(step);
      database.pragma(`user_version = ${migrations.length}`);
    })
    .immediate();
}
