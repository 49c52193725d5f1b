import { COUNTERS } from '../../ledger/entry.ts';
import { SUMMARY_FIELDS } from '../../ledger/summary.ts';
import { MATCH_VERSION } from '../backend.ts';
import { LAST_LOSS, LOSS_CAUSES, extendLoss, idAfterLoss } from '../loss.ts';
import { ENTRY_FIELDS, ENTRY_TYPES, IS_IN_FLIGHT, MAY_BE_HELD, READ_COLUMNS, listOf } from '../sql.ts';

/** The first halves of the store's advisory locks. A transaction takes them in this order. */
const FIRST_LOCK = 0x6e786f00;

export const Lock = {
  migration: FIRST_LOCK,
  sweep: FIRST_LOCK + 1,
  /** Held by a replica's commit, so that the replica can wait out one that it gave up. */
  replica: FIRST_LOCK + 2,
  /** Shared by commits, and exclusive for a change of the store keys. */
  keyRegister: FIRST_LOCK + 3,
  match: FIRST_LOCK + 4,
} as const;

/** Matches share this many locks, a power of two, so that no batch can overflow the server's lock table. */
const MATCH_LOCKS = 4096;

/**
 * The store's functions, which each migration replaces: a change here needs a new step, if only an empty one.
 * Each call is a whole transaction, so a replica that stops between calls holds no lock.
 */

const BASICS = `
  CREATE OR REPLACE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

  CREATE OR REPLACE FUNCTION used_bytes() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT coalesce(sum(bytes), 0)::bigint FROM usage $$;

  CREATE OR REPLACE FUNCTION lock_of(key bytea) RETURNS integer LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtext(encode(key, 'hex')) & ${MATCH_LOCKS - 1} $$;

  CREATE OR REPLACE FUNCTION holds_under(tag text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
      SELECT FROM entries WHERE substr(key, length(key) - 1) = decode(tag, 'hex') AND expires_at > now_ms()
        AND ${MAY_BE_HELD}
    ) $$;

  -- Whether a replica with these keys, newest first, sees all that others write, and they all that it writes.
  CREATE OR REPLACE FUNCTION keys_fit(ours text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
  BEGIN
    RETURN (SELECT coalesce(bool_and(fingerprint = ANY (ours)) AND bool_or(fingerprint = ours[1]), false) FROM store_keys);
  END $$;
`;

const LOSS = `
  CREATE OR REPLACE FUNCTION record_loss(why text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO losses (lost_at, lost_on, cause) VALUES (now_ms(), now_ms(), why);
    SELECT setval('ids', greatest(nextval('ids'), ${idAfterLoss('now_ms()')}));
  $$;

  CREATE OR REPLACE FUNCTION notice_loss(replica uuid, confirmed bigint) RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    IF confirmed = 0 OR EXISTS (SELECT FROM commits WHERE replica_id = replica AND number >= confirmed) THEN RETURN; END IF;
    INSERT INTO commits VALUES (replica, confirmed) ON CONFLICT DO NOTHING;
    IF FOUND THEN PERFORM record_loss('${LOSS_CAUSES.wentBack}'); END IF;
  END $$;
`;

const READ = `
  CREATE OR REPLACE FUNCTION read_batch(
    replica uuid, confirmed bigint, match_keys text[], mark_keys text[], of_requests boolean[], new_ids integer, ours text[]
  ) RETURNS json LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM notice_loss(replica, confirmed);
    RETURN (SELECT to_json(reading) FROM (SELECT
      now_ms() AS "nowMs",
      ours IS NULL OR keys_fit(ours) AS "keysFit",
      (SELECT to_json(loss) FROM (${LAST_LOSS}) AS loss) AS "lastLoss",
      ARRAY(SELECT nextval('ids') FROM generate_series(1, new_ids)) AS ids,
      (SELECT json_agg(entry) FROM unnest(match_keys) AS hex, LATERAL (
        SELECT ${READ_COLUMNS}, hex AS key, (SELECT encode(sealed, 'hex') FROM responses WHERE id = entries.id) AS response
        -- Not a join, whose plan for small tables would read all of a large one.
        FROM (SELECT *, coalesce((SELECT heard_at FROM tallies WHERE id = entries.id), 0) AS heard_at FROM entries) AS entries
        WHERE key = decode(hex, 'hex') OFFSET 0
      ) AS entry) AS entries,
      (SELECT json_agg(position - 1) FROM unnest(mark_keys, of_requests) WITH ORDINALITY AS m (hex, request, position)
       WHERE (SELECT expires_at FROM marks WHERE key = decode(hex, 'hex') AND of_request = request) > (SELECT now_ms())
      ) AS marked
    ) AS reading);
  END $$;
`;

const RENEW = `
  -- Whether a key that is not among ours still matters.
  CREATE OR REPLACE FUNCTION needs_other_key(ours text[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (
      SELECT FROM store_keys WHERE fingerprint <> ALL (ours) AND (
        holds_under(left(fingerprint, 4))
        OR EXISTS (SELECT FROM replicas WHERE writes_under = fingerprint AND leased_until > clock_timestamp())
      )
    ) $$;

  CREATE OR REPLACE FUNCTION renew(replica uuid, new_epoch integer, ours text[], lease_ms float8, confirmed bigint DEFAULT 0)
  RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    IF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND epoch >= new_epoch) THEN
      PERFORM pg_advisory_xact_lock(${Lock.replica}, hashtext(replica::text));
    END IF;
    -- Asked twice, since the lock holds up every commit.
    IF NOT keys_fit(ours) AND NOT needs_other_key(ours) THEN
      PERFORM pg_advisory_xact_lock(${Lock.keyRegister}, 0);
      IF NOT needs_other_key(ours) THEN
        DELETE FROM store_keys WHERE fingerprint <> ALL (ours);
        INSERT INTO store_keys VALUES (ours[1]) ON CONFLICT DO NOTHING;
      END IF;
    END IF;
    PERFORM notice_loss(replica, confirmed);
    IF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND leased_until > clock_timestamp()) THEN
      ${extendLoss('now_ms()', 'now_ms()')};
    END IF;
    DELETE FROM commits WHERE replica_id = replica AND number < confirmed;
    INSERT INTO replicas VALUES (replica, new_epoch, ours[1], clock_timestamp() + lease_ms * interval '1 millisecond')
      ON CONFLICT (id) DO UPDATE SET epoch = greatest(replicas.epoch, new_epoch), leased_until = excluded.leased_until;
    RETURN keys_fit(ours);
  END $$;
`;

/** A replica of an earlier format, which may still finish its tries, knows nothing of kept advices. */
const KEPT = 'CASE WHEN its_format < 3 THEN e.kept ELSE excluded.kept END';

const commitOf = (format: number): string => `
  -- Gives the numbers of the changes that are stale, and makes the others.
  CREATE OR REPLACE FUNCTION commit_batch(
    replica uuid, its_epoch integer, ours text[],
    seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb,
    confirmed bigint DEFAULT 0, its_number bigint DEFAULT NULL, its_format integer DEFAULT 1,
    day_counts jsonb DEFAULT NULL, batch_entries jsonb DEFAULT NULL, batch_terminals jsonb DEFAULT NULL,
    new_sale_marks jsonb DEFAULT NULL
  ) RETURNS integer[] LANGUAGE plpgsql AS $$
  DECLARE
    moment bigint := now_ms();
    stale integer[];
    claims boolean;
    is_whole boolean;
  BEGIN
    PERFORM pg_advisory_xact_lock(${Lock.replica}, hashtext(replica::text));
    IF EXISTS (SELECT FROM replicas WHERE id = replica AND epoch > its_epoch) THEN
      RAISE 'the replica has given up this commit';
    END IF;
    PERFORM pg_advisory_xact_lock_shared(${Lock.keyRegister}, 0);
    PERFORM pg_advisory_xact_lock(${Lock.match}, number) FROM (
      SELECT DISTINCT lock_of(decode(key, 'hex')) AS number
      FROM jsonb_to_recordset(seen) AS s (keys text[]), unnest(keys) AS key ORDER BY number
    ) AS sorted;

    -- Each statement from here on sees what was committed before the locks were granted.
    stale := ARRAY(
      SELECT change FROM jsonb_to_recordset(seen) AS s (change integer, keys text[], version bigint[])
      WHERE version <> (
        SELECT ARRAY[${MATCH_VERSION}] FROM entries
        WHERE key = ANY (ARRAY(SELECT decode(hex, 'hex') FROM unnest(keys) AS hex))
      )
    );

    PERFORM notice_loss(replica, confirmed);
    IF its_number IS NOT NULL THEN INSERT INTO commits VALUES (replica, its_number); END IF;

    IF writes IS NOT NULL THEN
      WITH w AS (
        SELECT * FROM jsonb_to_recordset(writes) AS w (
          change integer, id bigint, key text, ${listOf(ENTRY_FIELDS, (column, field) => `${column} ${ENTRY_TYPES[field]}`)},
          summary jsonb, sold_on bigint, is_repeat integer, sealed_from integer, sealed_length integer, drops_response boolean
        ) WHERE change <> ALL (stale)
      ), written AS (
        -- An upsert rather than a join, whose plan would depend on the size that the table had when it was made.
        INSERT INTO entries AS e (
          id, key, ${listOf(ENTRY_FIELDS)}, changed_on, arrived_on, owner, sold_on, is_repeat, ${listOf(SUMMARY_FIELDS)}
        )
        SELECT id, decode(key, 'hex'), ${listOf(ENTRY_FIELDS)}, moment, moment, CASE WHEN ${IS_IN_FLIGHT} THEN replica END,
          sold_on, is_repeat,
          -- An index cannot take a text of any length.
          ${listOf(SUMMARY_FIELDS, (_, field) => `left(summary ->> '${field}', 600)`)}
        FROM w
        ON CONFLICT (id) DO UPDATE SET key = excluded.key, changed_on = moment,
          retried_on = CASE WHEN e.attempt = excluded.attempt THEN e.retried_on ELSE moment END,
          host_tx_id = coalesce(excluded.host_tx_id, e.host_tx_id),
          ${listOf(ENTRY_FIELDS, (column) => `${column} = ${column === 'kept' ? KEPT : `excluded.${column}`}`)},
          owner = CASE WHEN (e.state, e.attempt) = (excluded.state, excluded.attempt) THEN e.owner ELSE excluded.owner END
        WHERE e.revision = excluded.revision - 1
        RETURNING owner
      ), responded AS (
        INSERT INTO responses
        SELECT id, expires_at, substr(sealed_bytes, sealed_from, sealed_length) FROM w WHERE sealed_from IS NOT NULL
        ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, sealed = excluded.sealed
      ), dropped AS (
        DELETE FROM responses WHERE id = ANY (ARRAY(SELECT id FROM w WHERE drops_response))
      )
      SELECT bool_or(owner = replica), count(*) = (SELECT count(*) FROM w) INTO claims, is_whole FROM written;
      -- A crash can set the sequence back, behind an id that was drawn and not yet used.
      IF NOT is_whole THEN RAISE 'the id of a new entry is taken'; END IF;
    END IF;

    IF writes @> '[{"changes_kept": true}]' THEN
      WITH k AS (
        SELECT * FROM jsonb_to_recordset(writes) AS k (
          change integer, added_id bigint, added_from integer, added_length integer, erased bigint[]
        ) WHERE change <> ALL (stale)
      ), added AS (
        INSERT INTO kept_advices SELECT added_id, substr(sealed_bytes, added_from, added_length) FROM k
        WHERE added_id <> ALL (coalesce(erased, '{}')) AND added_id IS NOT NULL
      )
      DELETE FROM kept_advices WHERE id = ANY (ARRAY(SELECT unnest(erased) FROM k));
    END IF;

    IF notes IS NOT NULL THEN
      INSERT INTO audit (entry_id, noted_on, action, who, reason)
      SELECT id, moment, action, by, reason
      FROM jsonb_to_recordset(notes) AS n (change integer, id bigint, action text, by text, reason text)
      WHERE change <> ALL (stale);
    END IF;

    -- Sorted, as the marks are, so that two commits never wait for each other's rows.
    IF tallies IS NOT NULL THEN
      INSERT INTO nexo_once.tallies AS known (id, heard_at, ${listOf(COUNTERS)})
      SELECT id, CASE WHEN retransmissions > 0 THEN moment ELSE 0 END, ${listOf(COUNTERS, (_, field) => `coalesce("${field}", 0)`)}
      FROM jsonb_to_recordset(tallies) AS t (id bigint, ${listOf(COUNTERS, (_, field) => `"${field}" integer`)})
      WHERE (SELECT true FROM entries WHERE id = t.id) ORDER BY id
      ON CONFLICT (id) DO UPDATE SET heard_at = greatest(known.heard_at, excluded.heard_at),
        ${listOf(COUNTERS, (column) => `${column} = known.${column} + excluded.${column}`)};
    END IF;

    -- A mark is taken away by letting it expire, so that one sorted statement takes all the row locks.
    IF new_marks IS NOT NULL THEN
      INSERT INTO marks
      SELECT coalesce(expires_at, moment), of_request, decode(key, 'hex')
      FROM jsonb_to_recordset(new_marks) AS m (key text, of_request boolean, expires_at bigint) ORDER BY 3, 2
      ON CONFLICT (key, of_request) DO UPDATE SET expires_at = excluded.expires_at;
    END IF;

    IF day_counts IS NOT NULL THEN
      INSERT INTO daily_counts
      SELECT to_char(to_timestamp(moment / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD'), name, count
      FROM jsonb_to_recordset(day_counts) AS d (name text, count bigint) ORDER BY name
      ON CONFLICT (day, name) DO UPDATE SET count = daily_counts.count + excluded.count;
    END IF;

    IF batch_entries IS NOT NULL THEN
      INSERT INTO sale_events AS known
      SELECT "entryId", 'batch', type, result, bool_or(doubles), max(fit), max("seenOn")
      FROM jsonb_to_recordset(batch_entries) AS b ("entryId" bigint, type text, result text, doubles boolean, fit integer, "seenOn" bigint)
      WHERE (SELECT true FROM entries WHERE id = "entryId") GROUP BY 1, 3, 4 ORDER BY 1, 3, 4
      ON CONFLICT (entry_id, source, type, result)
      DO UPDATE SET seen_on = excluded.seen_on, doubles = known.doubles OR excluded.doubles, fit = greatest(known.fit, excluded.fit);
    END IF;

    IF batch_terminals IS NOT NULL THEN
      INSERT INTO last_batches AS known
      SELECT poi, max("beganAt") FROM jsonb_to_recordset(batch_terminals) AS b (poi text, "beganAt" bigint) GROUP BY 1 ORDER BY 1
      ON CONFLICT (poi) DO UPDATE SET read_at = greatest(known.read_at, excluded.read_at);
    END IF;

    IF new_sale_marks IS NOT NULL THEN
      WITH m AS (SELECT * FROM jsonb_to_recordset(new_sale_marks) AS m (source text, name text, "seenAt" bigint)),
      removed AS (
        DELETE FROM sale_marks WHERE source = 'unread_batch' AND name = ANY (ARRAY(SELECT name FROM m WHERE "seenAt" IS NULL))
      )
      INSERT INTO sale_marks AS known SELECT * FROM m WHERE "seenAt" IS NOT NULL ORDER BY 1, 2
      ON CONFLICT (source, name) DO UPDATE SET seen_at = greatest(known.seen_at, excluded.seen_at);
    END IF;

    IF claims THEN
      -- An older replica misreads newer entries. It may finish its tries, but start none.
      IF its_format <> ${format} THEN
        RAISE 'a newer release has upgraded the store; replace this replica';
      ELSIF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND leased_until > clock_timestamp()) THEN
        RAISE 'the lease of this replica has expired';
      ELSIF NOT keys_fit(ours) THEN
        RAISE 'another replica writes under a store key that this one lacks';
      END IF;
    END IF;
    RETURN stale;
  END $$;
`;

const COMMIT_WHOLE = `
  -- Makes the write to the audit trail and every change, or else nothing. It begins with the parameters of commit_batch.
  CREATE OR REPLACE FUNCTION commit_whole(
    replica uuid, its_epoch integer, ours text[],
    seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb,
    confirmed bigint, its_number bigint, its_format integer,
    new_revision bigint, new_head text, new_mac text, records jsonb, first_id bigint
  ) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO audit_head VALUES (1, new_revision, new_head, new_mac) ON CONFLICT (id)
    DO UPDATE SET revision = new_revision, head = new_head, mac = new_mac WHERE audit_head.revision = new_revision - 1;
    IF NOT FOUND THEN RETURN false; END IF;
    INSERT INTO audit_trail SELECT id, "on", now_ms(), action, "user", by, reason, "entryId", details, hash
    FROM jsonb_to_recordset(records) AS r (
      id bigint, "on" bigint, action text, "user" text, by text, reason text, "entryId" bigint, details text, hash text
    );
    DELETE FROM audit_trail WHERE id < first_id;
    -- Last, since other commits wait for the locks that it takes.
    IF seen IS NOT NULL AND cardinality(commit_batch(
      replica, its_epoch, ours, seen, writes, sealed_bytes, notes, new_marks, tallies, confirmed, its_number, its_format
    )) > 0 THEN
      RAISE SQLSTATE 'NX001';
    END IF;
    RETURN true;
  EXCEPTION WHEN SQLSTATE 'NX001' THEN
    RETURN false;
  END $$;
`;

const SWEEP = `
  -- It skips what is locked, so it cannot deadlock with a commit. It waits only for a tally, before it takes any mark.
  CREATE OR REPLACE FUNCTION sweep(
    summary_lifetime_ms bigint, evicts boolean, OUT lag_ms bigint, OUT dropped_marks integer, OUT used bigint
  ) LANGUAGE plpgsql AS $$
  DECLARE
    step CONSTANT integer := 250;
    moment bigint := now_ms();
    due bigint[];
  BEGIN
    -- Plans that were made for small tables can read all of a large one.
    DISCARD PLANS;
    lag_ms := 0;
    dropped_marks := 0;
    IF NOT pg_try_advisory_xact_lock(${Lock.sweep}, 0) THEN
      used := used_bytes();
      RETURN;
    END IF;

    -- With the match's lock, so that no entry goes between a commit's check of it and its write.
    due := ARRAY(
      SELECT id FROM (
        SELECT id, key FROM entries WHERE listed = 0 AND NOT ${IS_IN_FLIGHT} AND expires_at <= moment - summary_lifetime_ms
        ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
      ) AS oldest WHERE key IS NULL OR pg_try_advisory_xact_lock(${Lock.match}, lock_of(key))
    );
    DELETE FROM entries WHERE id = ANY (due);
    DELETE FROM audit WHERE entry_id = ANY (due);
    DELETE FROM tallies WHERE id = ANY (due);
    DELETE FROM sale_events WHERE (entry_id, source, type, result) IN (
      SELECT entry_id, source, type, result FROM sale_events WHERE entry_id = ANY (due) FOR UPDATE SKIP LOCKED
    );
    DELETE FROM last_batches WHERE poi = ANY (ARRAY(
      SELECT poi FROM last_batches WHERE read_at <= moment - summary_lifetime_ms LIMIT step FOR UPDATE SKIP LOCKED
    ));

    DELETE FROM responses WHERE id = ANY (ARRAY(
      SELECT id FROM responses WHERE expires_at <= moment ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
    ));
    DELETE FROM marks WHERE NOT of_request AND key = ANY (ARRAY(
      SELECT key FROM marks WHERE NOT of_request AND expires_at <= moment
      ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
    ));
    WITH deleted AS (
      DELETE FROM marks WHERE of_request AND key = ANY (ARRAY(
        SELECT key FROM marks WHERE of_request AND expires_at <= CASE WHEN evicts THEN ${Number.MAX_SAFE_INTEGER} ELSE moment END
        ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
      )) RETURNING expires_at
    )
    SELECT count(*) INTO dropped_marks FROM deleted WHERE expires_at > moment;

    -- Not sooner, or a replica that was only cut off would take the absence of its commits for a loss.
    WITH gone AS (
      DELETE FROM replicas WHERE id = ANY (ARRAY(
        SELECT id FROM replicas WHERE leased_until < clock_timestamp() - interval '30 days' FOR UPDATE SKIP LOCKED
      )) RETURNING id
    )
    DELETE FROM commits WHERE replica_id = ANY (ARRAY(SELECT id FROM gone));
    IF (SELECT count(*) FROM usage) > 1 THEN
      WITH folded AS (DELETE FROM usage RETURNING bytes) INSERT INTO usage SELECT sum(bytes) FROM folded;
    END IF;
    used := used_bytes();

    lag_ms := greatest(CASE dropped_marks WHEN step THEN 1 ELSE 0 END, moment + 1 - least(
      (SELECT min(expires_at) FROM entries WHERE listed = 0 AND NOT ${IS_IN_FLIGHT}) + summary_lifetime_ms,
      (SELECT min(expires_at) FROM responses),
      (SELECT min(expires_at) FROM marks WHERE of_request),
      (SELECT min(expires_at) FROM marks WHERE NOT of_request)
    ));
  END $$;
`;

export const routinesOf = (format: number): string =>
  BASICS + LOSS + READ + RENEW + commitOf(format) + COMMIT_WHOLE + SWEEP;
