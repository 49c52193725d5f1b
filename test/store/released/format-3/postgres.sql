

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA nexo_once;

CREATE FUNCTION nexo_once.commit_batch(replica uuid, its_epoch integer, ours text[], seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb, confirmed bigint DEFAULT 0, its_number bigint DEFAULT NULL::bigint, its_format integer DEFAULT 1, day_counts jsonb DEFAULT NULL::jsonb, batch_entries jsonb DEFAULT NULL::jsonb, batch_terminals jsonb DEFAULT NULL::jsonb, new_sale_marks jsonb DEFAULT NULL::jsonb) RETURNS integer[]
    LANGUAGE plpgsql
    AS $$
  DECLARE
    moment bigint := now_ms();
    stale integer[];
    claims boolean;
    is_whole boolean;
  BEGIN
    PERFORM pg_advisory_xact_lock(1853386498, hashtext(replica::text));
    IF EXISTS (SELECT FROM replicas WHERE id = replica AND epoch > its_epoch) THEN
      RAISE 'the replica has given up this commit';
    END IF;
    PERFORM pg_advisory_xact_lock_shared(1853386499, 0);
    PERFORM pg_advisory_xact_lock(1853386500, number) FROM (
      SELECT DISTINCT lock_of(decode(key, 'hex')) AS number
      FROM jsonb_to_recordset(seen) AS s (keys text[]), unnest(keys) AS key ORDER BY number
    ) AS sorted;

    -- Each statement from here on sees what was committed before the locks were granted.
    stale := ARRAY(
      SELECT change FROM jsonb_to_recordset(seen) AS s (change integer, keys text[], version bigint[])
      WHERE version <> (
        SELECT ARRAY[count(*), coalesce(sum(revision), 0), coalesce(max(attempt), 0)] FROM entries
        WHERE key = ANY (ARRAY(SELECT decode(hex, 'hex') FROM unnest(keys) AS hex))
      )
    );

    PERFORM notice_loss(replica, confirmed);
    IF its_number IS NOT NULL THEN INSERT INTO commits VALUES (replica, its_number); END IF;

    IF writes IS NOT NULL THEN
      WITH w AS (
        SELECT * FROM jsonb_to_recordset(writes) AS w (
          change integer, id bigint, key text, revision integer, attempt bigint, state text, listed integer, sent_at bigint, expires_at bigint, fingerprint text, credential text, code text, made boolean, poll text, retransmission_time text, late_original text, resolutions text, limit_from integer, kept text,
          summary jsonb, sold_on bigint, is_repeat integer, sealed_from integer, sealed_length integer, drops_response boolean
        ) WHERE change <> ALL (stale)
      ), written AS (
        -- An upsert rather than a join, whose plan would depend on the size that the table had when it was made.
        INSERT INTO entries AS e (
          id, key, revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, kept, changed_on, arrived_on, owner, sold_on, is_repeat, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency, merchant, type, capture, auth_code, host_tx_id, original_ref, original_time, original_host_tx_id, completion_number, merchant_name
        )
        SELECT id, decode(key, 'hex'), revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, kept, moment, moment, CASE WHEN state IN ('sent', 'waiting') THEN replica END,
          sold_on, is_repeat,
          -- An index cannot take a text of any length.
          left(summary ->> 'poi', 600), left(summary ->> 'initiator', 600), left(summary ->> 'function', 600), left(summary ->> 'xchgId', 600), left(summary ->> 'txRef', 600), left(summary ->> 'txTime', 600), left(summary ->> 'amount', 600), left(summary ->> 'currency', 600), left(summary ->> 'merchant', 600), left(summary ->> 'type', 600), left(summary ->> 'capture', 600), left(summary ->> 'authCode', 600), left(summary ->> 'hostTxId', 600), left(summary ->> 'originalRef', 600), left(summary ->> 'originalTime', 600), left(summary ->> 'originalHostTxId', 600), left(summary ->> 'completionNumber', 600), left(summary ->> 'merchantName', 600)
        FROM w
        ON CONFLICT (id) DO UPDATE SET key = excluded.key, changed_on = moment,
          retried_on = CASE WHEN e.attempt = excluded.attempt THEN e.retried_on ELSE moment END,
          host_tx_id = coalesce(excluded.host_tx_id, e.host_tx_id),
          revision = excluded.revision, attempt = excluded.attempt, state = excluded.state, listed = excluded.listed, sent_at = excluded.sent_at, expires_at = excluded.expires_at, fingerprint = excluded.fingerprint, credential = excluded.credential, code = excluded.code, made = excluded.made, poll = excluded.poll, retransmission_time = excluded.retransmission_time, late_original = excluded.late_original, resolutions = excluded.resolutions, limit_from = excluded.limit_from, kept = CASE WHEN its_format < 3 THEN e.kept ELSE excluded.kept END,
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
      INSERT INTO nexo_once.tallies AS known (id, heard_at, retransmissions, stopped, would_stop, extra_forwards)
      SELECT id, CASE WHEN retransmissions > 0 THEN moment ELSE 0 END, coalesce("retransmissions", 0), coalesce("stopped", 0), coalesce("wouldStop", 0), coalesce("extraForwards", 0)
      FROM jsonb_to_recordset(tallies) AS t (id bigint, "retransmissions" integer, "stopped" integer, "wouldStop" integer, "extraForwards" integer)
      WHERE (SELECT true FROM entries WHERE id = t.id) ORDER BY id
      ON CONFLICT (id) DO UPDATE SET heard_at = greatest(known.heard_at, excluded.heard_at),
        retransmissions = known.retransmissions + excluded.retransmissions, stopped = known.stopped + excluded.stopped, would_stop = known.would_stop + excluded.would_stop, extra_forwards = known.extra_forwards + excluded.extra_forwards;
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
      IF its_format <> 3 THEN
        RAISE 'a newer release has upgraded the store; replace this replica';
      ELSIF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND leased_until > clock_timestamp()) THEN
        RAISE 'the lease of this replica has expired';
      ELSIF NOT keys_fit(ours) THEN
        RAISE 'another replica writes under a store key that this one lacks';
      END IF;
    END IF;
    RETURN stale;
  END $$;

CREATE FUNCTION nexo_once.commit_whole(replica uuid, its_epoch integer, ours text[], seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb, confirmed bigint, its_number bigint, its_format integer, new_revision bigint, new_head text, new_mac text, records jsonb, first_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION nexo_once.count_responses() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
  BEGIN
    INSERT INTO nexo_once.usage SELECT sum(length(sealed) + 200) * TG_ARGV[0]::integer FROM changed HAVING count(*) > 0;
    RETURN NULL;
  END $$;

CREATE FUNCTION nexo_once.count_rows() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
  BEGIN
    INSERT INTO nexo_once.usage SELECT count(*) * TG_ARGV[0]::integer FROM changed HAVING count(*) > 0;
    RETURN NULL;
  END $$;

CREATE FUNCTION nexo_once.holds_under(tag text) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT EXISTS (
      SELECT FROM entries WHERE substr(key, length(key) - 1) = decode(tag, 'hex') AND expires_at > now_ms()
        AND state IN ('sent', 'waiting', 'unknown', 'answered', 'answered_late')
    ) $$;

CREATE FUNCTION nexo_once.keys_fit(ours text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
  BEGIN
    RETURN (SELECT coalesce(bool_and(fingerprint = ANY (ours)) AND bool_or(fingerprint = ours[1]), false) FROM store_keys);
  END $$;

CREATE FUNCTION nexo_once.lock_of(key bytea) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtext(encode(key, 'hex')) & 4095 $$;

CREATE FUNCTION nexo_once.needs_other_key(ours text[]) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT EXISTS (
      SELECT FROM store_keys WHERE fingerprint <> ALL (ours) AND (
        holds_under(left(fingerprint, 4))
        OR EXISTS (SELECT FROM replicas WHERE writes_under = fingerprint AND leased_until > clock_timestamp())
      )
    ) $$;

CREATE FUNCTION nexo_once.notice_loss(replica uuid, confirmed bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
  BEGIN
    IF confirmed = 0 OR EXISTS (SELECT FROM commits WHERE replica_id = replica AND number >= confirmed) THEN RETURN; END IF;
    INSERT INTO commits VALUES (replica, confirmed) ON CONFLICT DO NOTHING;
    IF FOUND THEN PERFORM record_loss('the database went back behind a commit that a replica had seen, as after a failover or a restore'); END IF;
  END $$;

CREATE FUNCTION nexo_once.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

CREATE FUNCTION nexo_once.read_batch(replica uuid, confirmed bigint, match_keys text[], mark_keys text[], of_requests boolean[], new_ids integer, ours text[]) RETURNS json
    LANGUAGE plpgsql
    AS $$
  BEGIN
    PERFORM notice_loss(replica, confirmed);
    RETURN (SELECT to_json(reading) FROM (SELECT
      now_ms() AS "nowMs",
      ours IS NULL OR keys_fit(ours) AS "keysFit",
      (SELECT to_json(loss) FROM (SELECT lost_at AS "at", coalesce(ended_at, lost_at) AS "endedAt", lost_on AS "on", cause
  FROM losses ORDER BY id DESC LIMIT 1) AS loss) AS "lastLoss",
      ARRAY(SELECT nextval('ids') FROM generate_series(1, new_ids)) AS ids,
      (SELECT json_agg(entry) FROM unnest(match_keys) AS hex, LATERAL (
        SELECT entries.id AS "id", entries.revision AS "revision", entries.attempt AS "attempt", entries.state AS "state", entries.listed AS "listed", entries.sent_at AS "sentAt", entries.expires_at AS "expiresAt", entries.fingerprint AS "fingerprint", entries.credential AS "credential", entries.code AS "code", entries.made AS "made", entries.poll AS "poll", entries.retransmission_time AS "retransmissionTime", entries.late_original AS "lateOriginal", entries.resolutions AS "resolutions", entries.limit_from AS "limitFrom", entries.kept AS "kept", entries.heard_at AS "heardAt", entries.tx_time AS "txTime", entries.amount AS "amount", hex AS key, (SELECT encode(sealed, 'hex') FROM responses WHERE id = entries.id) AS response
        -- Not a join, whose plan for small tables would read all of a large one.
        FROM (SELECT *, coalesce((SELECT heard_at FROM tallies WHERE id = entries.id), 0) AS heard_at FROM entries) AS entries
        WHERE key = decode(hex, 'hex') OFFSET 0
      ) AS entry) AS entries,
      (SELECT json_agg(position - 1) FROM unnest(mark_keys, of_requests) WITH ORDINALITY AS m (hex, request, position)
       WHERE (SELECT expires_at FROM marks WHERE key = decode(hex, 'hex') AND of_request = request) > (SELECT now_ms())
      ) AS marked
    ) AS reading);
  END $$;

CREATE FUNCTION nexo_once.record_loss(why text) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO losses (lost_at, lost_on, cause) VALUES (now_ms(), now_ms(), why);
    SELECT setval('ids', greatest(nextval('ids'), CASE WHEN (now_ms() - 1735689600000) * 50 < 90000000000000 THEN (now_ms() - 1735689600000) * 50 ELSE 90000000000000 END));
  $$;

CREATE FUNCTION nexo_once.renew(replica uuid, new_epoch integer, ours text[], lease_ms double precision, confirmed bigint DEFAULT 0) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
  BEGIN
    IF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND epoch >= new_epoch) THEN
      PERFORM pg_advisory_xact_lock(1853386498, hashtext(replica::text));
    END IF;
    -- Asked twice, since the lock holds up every commit.
    IF NOT keys_fit(ours) AND NOT needs_other_key(ours) THEN
      PERFORM pg_advisory_xact_lock(1853386499, 0);
      IF NOT needs_other_key(ours) THEN
        DELETE FROM store_keys WHERE fingerprint <> ALL (ours);
        INSERT INTO store_keys VALUES (ours[1]) ON CONFLICT DO NOTHING;
      END IF;
    END IF;
    PERFORM notice_loss(replica, confirmed);
    IF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND leased_until > clock_timestamp()) THEN
      UPDATE losses SET ended_at = now_ms(), lost_on = CASE WHEN lost_on < now_ms() THEN now_ms() ELSE lost_on END
    WHERE lost_at >= coalesce((SELECT sent_at FROM entries ORDER BY id DESC LIMIT 1), 0);
    END IF;
    DELETE FROM commits WHERE replica_id = replica AND number < confirmed;
    INSERT INTO replicas VALUES (replica, new_epoch, ours[1], clock_timestamp() + lease_ms * interval '1 millisecond')
      ON CONFLICT (id) DO UPDATE SET epoch = greatest(replicas.epoch, new_epoch), leased_until = excluded.leased_until;
    RETURN keys_fit(ours);
  END $$;

CREATE FUNCTION nexo_once.sweep(summary_lifetime_ms bigint, evicts boolean, OUT lag_ms bigint, OUT dropped_marks integer, OUT used bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
  DECLARE
    step CONSTANT integer := 250;
    moment bigint := now_ms();
    due bigint[];
  BEGIN
    -- Plans that were made for small tables can read all of a large one.
    DISCARD PLANS;
    lag_ms := 0;
    dropped_marks := 0;
    IF NOT pg_try_advisory_xact_lock(1853386497, 0) THEN
      used := used_bytes();
      RETURN;
    END IF;

    -- With the match's lock, so that no entry goes between a commit's check of it and its write.
    due := ARRAY(
      SELECT id FROM (
        SELECT id, key FROM entries WHERE listed = 0 AND NOT state IN ('sent', 'waiting') AND expires_at <= moment - summary_lifetime_ms
        ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
      ) AS oldest WHERE key IS NULL OR pg_try_advisory_xact_lock(1853386500, lock_of(key))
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
        SELECT key FROM marks WHERE of_request AND expires_at <= CASE WHEN evicts THEN 9007199254740991 ELSE moment END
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
      (SELECT min(expires_at) FROM entries WHERE listed = 0 AND NOT state IN ('sent', 'waiting')) + summary_lifetime_ms,
      (SELECT min(expires_at) FROM responses),
      (SELECT min(expires_at) FROM marks WHERE of_request),
      (SELECT min(expires_at) FROM marks WHERE NOT of_request)
    ));
  END $$;

CREATE FUNCTION nexo_once.used_bytes() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ SELECT coalesce(sum(bytes), 0)::bigint FROM usage $$;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE nexo_once.audit (
    "position" bigint NOT NULL,
    entry_id bigint NOT NULL,
    noted_on bigint NOT NULL,
    action text NOT NULL,
    who text NOT NULL,
    reason text NOT NULL
);

CREATE TABLE nexo_once.audit_head (
    id integer NOT NULL,
    revision bigint NOT NULL,
    head text NOT NULL,
    mac text NOT NULL
);

ALTER TABLE nexo_once.audit ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME nexo_once.audit_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE nexo_once.audit_trail (
    id bigint NOT NULL,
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

CREATE TABLE nexo_once.commits (
    replica_id uuid NOT NULL,
    number bigint NOT NULL
)
WITH (vacuum_truncate=off);

CREATE TABLE nexo_once.daily_counts (
    day text NOT NULL,
    name text NOT NULL,
    count bigint NOT NULL
);

CREATE TABLE nexo_once.entries (
    id bigint NOT NULL,
    attempt bigint NOT NULL,
    sent_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    changed_on bigint NOT NULL,
    arrived_on bigint NOT NULL,
    revision integer NOT NULL,
    listed integer NOT NULL,
    made boolean NOT NULL,
    owner uuid,
    key bytea,
    state text NOT NULL,
    fingerprint text,
    credential text,
    code text,
    poll text,
    poi text COLLATE pg_catalog."C",
    initiator text,
    function text,
    xchg_id text,
    tx_ref text COLLATE pg_catalog."C",
    tx_time text,
    amount text,
    currency text,
    retransmission_time text,
    late_original text,
    resolutions text,
    merchant text,
    counted integer DEFAULT 0,
    limit_from integer,
    is_repeat integer,
    sold_on bigint,
    type text,
    capture text,
    auth_code text,
    host_tx_id text,
    original_ref text COLLATE pg_catalog."C",
    original_time text,
    original_host_tx_id text,
    completion_number text,
    merchant_name text,
    retried_on bigint,
    kept text
);

CREATE TABLE nexo_once.heartbeat (
    id integer NOT NULL,
    seen_at bigint NOT NULL,
    seen_on bigint NOT NULL,
    mode text NOT NULL,
    after_ms bigint NOT NULL,
    observes integer NOT NULL
);

CREATE SEQUENCE nexo_once.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE nexo_once.jobs (
    name text NOT NULL,
    succeeded_on bigint NOT NULL
);

CREATE TABLE nexo_once.kept_advices (
    id bigint NOT NULL,
    sealed bytea NOT NULL
);
ALTER TABLE ONLY nexo_once.kept_advices ALTER COLUMN sealed SET STORAGE EXTERNAL;

CREATE TABLE nexo_once.last_batches (
    poi text NOT NULL,
    read_at bigint NOT NULL
);

CREATE TABLE nexo_once.losses (
    id bigint NOT NULL,
    lost_at bigint NOT NULL,
    lost_on bigint NOT NULL,
    cause text NOT NULL,
    ended_at bigint
);

ALTER TABLE nexo_once.losses ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME nexo_once.losses_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE nexo_once.marks (
    expires_at bigint NOT NULL,
    of_request boolean NOT NULL,
    key bytea NOT NULL
);

CREATE TABLE nexo_once.replicas (
    id uuid NOT NULL,
    epoch integer NOT NULL,
    writes_under text NOT NULL,
    leased_until timestamp with time zone NOT NULL
)
WITH (vacuum_truncate=off);

CREATE TABLE nexo_once.responses (
    id bigint NOT NULL,
    expires_at bigint NOT NULL,
    sealed bytea NOT NULL
);
ALTER TABLE ONLY nexo_once.responses ALTER COLUMN sealed SET STORAGE EXTERNAL;

CREATE TABLE nexo_once.retired_keys (
    id integer NOT NULL,
    revision bigint NOT NULL,
    sealed text NOT NULL
);

CREATE TABLE nexo_once.sale_events (
    entry_id bigint NOT NULL,
    source text NOT NULL,
    type text NOT NULL,
    result text NOT NULL,
    doubles boolean NOT NULL,
    fit integer NOT NULL,
    seen_on bigint NOT NULL
);

CREATE TABLE nexo_once.sale_marks (
    source text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    seen_at bigint NOT NULL
);

CREATE TABLE nexo_once.schema_version (
    version integer NOT NULL
);

CREATE TABLE nexo_once.sequences (
    name text NOT NULL,
    last bigint NOT NULL
);

CREATE TABLE nexo_once.store_keys (
    fingerprint text NOT NULL
);

CREATE TABLE nexo_once.tallies (
    id bigint NOT NULL,
    heard_at bigint NOT NULL,
    retransmissions bigint NOT NULL,
    stopped integer NOT NULL,
    would_stop integer NOT NULL,
    extra_forwards integer NOT NULL
)
WITH (fillfactor='80');

CREATE TABLE nexo_once.usage (
    bytes bigint NOT NULL,
    id bigint NOT NULL
)
WITH (vacuum_truncate=off);

ALTER TABLE nexo_once.usage ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME nexo_once.usage_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

INSERT INTO nexo_once.audit OVERRIDING SYSTEM VALUE VALUES (1, 38, 1800014400000, 'processed', 'test', 'asked');

INSERT INTO nexo_once.audit_head VALUES (1, 10, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"1cab251a9431f3b3c59d187ee188a3269968ebf0e4e6e11039fe302c957a5d831e5344d9fcfe0631d6140cea765bad37c940d2818219d19d3c74f3f0"},"firstId":1,"hashBeforeFirst":"","lastId":12,"lastHash":"1d15234a42df13a234ef40bd5ed7e857f7124815ec66aff282914be6a59f6ebf","loggedId":12,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:26605/","protocol":"nexo","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#4954b431aabd","nothingToReverse":"","delivery":"manual","deliverAfter":"600000","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"30000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', '14d3c888d045a94a7fd64ea3e2df04415f7b905e2e30711100991360f1ac7163');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1799078633403, 'init', 'root', NULL, 'init made the store', NULL, '{}', 'f29f25f8b919352056efb7a56c44d635b7815219527b6d790db5230e60f2eae2');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1799078633459, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '05d906d291d677ad7910009b02cd8f604bd92085aefb76e25f0b99f685c320b4');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:26604/","to":"http://127.0.0.1:26605/"}', '3b07d14a27e566a3d70a206d3aeca42884a0cbb2ac0766c9924c95362b17ba56');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#8499bb8b5dd4","to":"#4954b431aabd"}', '5ce91b460d2c19a19e5dd24e9108a0897a634169f77a79dcc8a8c48692e610e8');
INSERT INTO nexo_once.audit_trail VALUES (5, 1799078633703, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', 'b3d3a6e7669b0a4c6ecc6523fbde7b5dd3a99fa9f74e7915835cd337a1d3b075');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:26605/","to":"http://127.0.0.1:26606/"}', '49f758b506f2155fa4fd15f28a641f54fc8c53641fe09750995cadde436129c8');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', 'd732a0c1a0a126d2b50d2ec8b5a7f194775da94853aeebc953114cdd1ef9c3f9');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', 'a21bce9955ac75d81bcc347093837c6a682c89ef97ec955d4df5c11b03aa199a');
INSERT INTO nexo_once.audit_trail VALUES (9, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:26606/","to":"http://127.0.0.1:26605/"}', '37384e2975c0bfa95529cfec3ae93300c18ed905b9f83039f0636bf5c5d42de7');
INSERT INTO nexo_once.audit_trail VALUES (10, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"qospay","to":"nexo"}', 'd9c33e79023ca4fb8b695aae013e8dc36574de2f48859fd22c302ea5a70640a4');
INSERT INTO nexo_once.audit_trail VALUES (11, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another delivery', NULL, '{"setting":"delivery","from":"off","to":"manual"}', 'd6e78a437b6c9a8e9534192f9d67458c255ebcfaca3d113918a40429e7b15bbe');
INSERT INTO nexo_once.audit_trail VALUES (12, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"1000","to":"30000"}', '1d15234a42df13a234ef40bd5ed7e857f7124815ec66aff282914be6a59f6ebf');

INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 1);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 2);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 3);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 4);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 5);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 6);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 7);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 8);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 9);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 10);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 11);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 12);
INSERT INTO nexo_once.commits VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 13);
INSERT INTO nexo_once.commits VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 1);
INSERT INTO nexo_once.commits VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 2);
INSERT INTO nexo_once.commits VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 3);
INSERT INTO nexo_once.commits VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 4);
INSERT INTO nexo_once.commits VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 5);
INSERT INTO nexo_once.commits VALUES ('4331bf51-8b4f-4c8d-9e68-d69468ada816', 1);
INSERT INTO nexo_once.commits VALUES ('4331bf51-8b4f-4c8d-9e68-d69468ada816', 2);

INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_2', 1);
INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_6', 1);

INSERT INTO nexo_once.entries VALUES (34, 34, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', 'dULTqpFUQU7', NULL, 'PART', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (36, 36, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a405f411def8dda6bf34a0791dd839a266e', 'answered', 'dMadrGfsnMA', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '2', 'é1', '2027-01-15T12:00:00.003Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400003, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (38, 38, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 3, 0, true, NULL, '\x6b4a0a405ea63483cd97972d095c74083982266e', 'answered', 'lsXCzERa9rV', NULL, 'DECL', NULL, 'POI-0001', 'POI-0001', 'FCMV', '3', 'é2', '2027-01-15T12:00:00.006Z', '42.50', 'EUR', NULL, NULL, '[{"action":"processed","resolvedAt":1800014400000,"retransmissions":0,"lastAttempt":38,"state":"unknown","listed":1,"code":null,"made":false,"expiresAt":1800187200000}]', NULL, 0, NULL, NULL, 1800014400006, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (73, 73, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 1, false, NULL, '\x6b4a0a40b75108cfed1faa14dd56cb0acccd266e', 'unknown', 'x6hvP9ZDgbc', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '4', 'é3', '2027-01-15T12:00:00.009Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400009, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (75, 75, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40694f4775d7c88a923ccfc4f3c78d266e', 'answered', 'dULTqpFUQU7', '["cUJxiY9x9ur","verified","K1","1",[0,1,8]]', 'APPR', NULL, 'signed', 'signed', 'FCMV', '1', 'é4', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (77, 77, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 4, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', '/Y9CEAa07jc', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, 1, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (80, 80, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 1, 2, false, NULL, '\x6b4a0a40bf2023f35fedc11a01efec967d53266e', 'over_limit', 'PGimJ8/TNMl', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '6', 'TX000006', '2027-01-15T12:00:00.016Z', '42.50', 'EUR', '2027-01-15T12:00:00.017Z', NULL, NULL, NULL, 0, NULL, NULL, 1800014400016, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (114, 114, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x00000000c9f0b0e7d7c1b7b461e3976ded5a266e', 'answered', '00000000a4d94ff66bd391081f9e0967', '0000000052d637134de085fbd9451696', NULL, NULL, NULL, NULL, 'collections', NULL, 'paid', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405078,"leftMs":1794922,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (153, 153, 1800014401000, 1800187201000, 1800014401000, 1800014401000, 2, 2, false, NULL, '\x6b4a0a414d569529f13348da70ca2acd5244266e', 'unsent', 'kSoUp/Y/TJF', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '7', 'kept', '2027-01-15T12:00:01.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014401000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"firstAt":1800014401000,"heardAt":1800014401000,"storeKey":"266ea0cde5a31a068c1ba332a5923d1f","isVerified":false,"receivedAt":1800014401000,"id":154,"bytes":5590}');

INSERT INTO nexo_once.heartbeat VALUES (2, 1800014400000, 1800014400000, 'off', 600000, 0);
INSERT INTO nexo_once.heartbeat VALUES (1, 1800014401000, 1800014401000, 'manual', 600000, 0);

INSERT INTO nexo_once.kept_advices VALUES (154, '\x9e4071ce9f04a0281243adfa2b6e9452d2fe509d3a782e0be42c92d90917464a99f2ee818ba7e72322ce4234224925fea47d3928cd9b45ef863f9595f2cde8e1c2b41e2890813f992be133495a19d26036727a12d71e38982cb27594130a46141147f277e8b890c428f5500fa10861f793593808c8e1dc9045fb2d996cb09dc87ac1663a13d64e7f2450a9db2a019022be6e381e66a1096e67483f6e3a4c9aed9b859fc60995788f5e9571782eb83258a72f9dd41870a3cfecbfbe5319143a63eab7149fa6cacab2136dfdc9e5c3c8e28185a62d6e27a1002a81c55c5b47badc74a4766f865bab8d9ecb94385e33bbe27af48cc0aabde1cf6cd4121cd87766b2f9cabd31594b92701e6848d6888cdaeaffc7cc9b23e286c3683b657c55691b0b335e6639f5da9210232c07e8766f389f82a1f0d4636ca7fc2831828df96596cf1d2ea096f2aaf034b353736f858c2481c072acc95b5cbcd019f3330fa31c88924290332043a7e23cf0124dc84b24ea9fd7b022ff169e0bb53f950856d2c4c7d0977bcc0cb4ddf6bb24eee0f53c878e85b1748d082ee92260209e2e19ee23e7e3fc2f718b7ab1a765c56c91b5cdd253cdfb60c632a5cd10dae0d6db2cdee2028dc339ed0eefad17379f57e32fca39b665ddabeafb9a3e0c787f03b98750d5aaa4d3b59b1ff3d360a9e806c7d5226e3c2937f3617ed1d0a19dbbb9e0a089aefa88f82c7c94fcd93f226a44b7355157098703aa8163a39e90500d14bf058defa5ff005859b1f6fd48beb20e6a330f434960e851e1bcb305674a93bde8f894918f5ddae9d27ffb91b9d086ce02f8fe74d84f7257fa662656446cf98d5fb92c4b3a71c4bdd4d93c85ca77c87f13212f282b4adf3ba9234e9fa392cb0c69369cf7c31aca2fc57ecbd06ec5964b37b3e5e2718c75ffc162c5d0ae40a8ccbc064843609db94712e6de0a3a16a79bdbab681d9f2df5f3889a6840da9cbac2655f986fec7c1e026d8ea4b3462af00b25f7c62b1f9f828ad9fdf6e8d77fe9ec9f72f7572f06725c5b3cec147df9834b79eda69d99bb63efc1bab174c784258c6f18d1694708ed144c1770a2f68d110ec0af72a0ef8861b44980eacc046b156e8600f9d4c0ee335b7e4596673a6d22f678a4299e1efd2850746654091cf5d37ab69f72d80202f8e17ee66116d3719f44fba22d9d06b14dd4fb97e895046b34ac6b601f914671b95308c4c1a855c51303a9ba2429c22932e33e3bfe67125da0dd662a5fcb750e68013097912943d40fa0dc89583171d5e9d50600701075603e14dae0bf8b2c3cb364cbf75a14ff2b540c365d30a2f4bfabef37aa83bb69fa360efb120e5b894ec0b40f535bf585541d9d7727154e199460c0ca40af63');

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('d877d891-031b-447b-b417-95f8da7a1d30', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 16:03:53.469316+00');
INSERT INTO nexo_once.replicas VALUES ('81d73baa-bc21-403a-9339-9ca4b854a473', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 16:03:53.78172+00');
INSERT INTO nexo_once.replicas VALUES ('1cc3377f-d9d4-4b29-90fa-34f66f442e69', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 16:03:53.943044+00');
INSERT INTO nexo_once.replicas VALUES ('4331bf51-8b4f-4c8d-9e68-d69468ada816', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 16:03:54.03558+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\x64c240b7d3cfced9c942d7fbb7302d31c908b7251c745414e80e5d3857d54194136f590fdd93b06d825e2163ae03cd77406813362be87eb6ef41b52301309493f23aa2757daeb023754972a33a7bd4ab9b08cc004dda2b5fc652564e9b8c3708a5f76ca964b14cfa41e2eb8be4325819ced59f27a37e93fe3af42c0ceefeaf1d8bd66f9d6d7f1b22555ad31dc794f1ef60625afc0abf7f1c00fb020b0ae2b121b75deca04bc83d0189b14c89b11bd0ff06e43b9aed0afd0019131cc0dc953c3031dffad69396a208753e82d0b91c8df6189ca5acc6f1f728cbb3892c637e33a8a276398f7bc16cd17cd2ca0e6de18d45c370172d2c7f1e9e5620c5c742ad00e25a01bc42342b761afa4778d0529093a853921efa53c8d850c9b7c4473e7e0fd4916dda4b4d1fd6844826eef2edc1c00ee2dd0554a53344dbb4a90727e38c713b68eb20af176cb9e359ed053645a52f1f9086a2809aba1485d6b7006df37bd8b8a211c6bc019aed6e383965566f3568b9a5295461793b437a0cea8c5f1798378a457f056d6fcce8eaf6bc942af6b3ea0a649435fda66b7d312d7ca5228d82a105466ecd1b7a16ba07444c7503d769a9649143126de92b80dd13716f454f24951f0fec4d1c5ac73024eb0ed951bb0ba284a318af228041900fa2f326909bfb89ca13834e596c5f7b84fc71ed480bd9096438af41e168eb8b239f7bea0c73f8ec48fedb7414e71e5c511a4cac3540fc9df6dcfd7f142beccced7ec93b48761f68310590be70bd7031facf4f696106b50ea0cfb502b4b266264139ef55e5494ec7');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\x4c8e68f9b5b239803c4d7bcca73e06082df84563418a1e5bbca79eab57302296b7ee432fcc0e0180b2ea04994f6bdd28ef905f477608ee4f21d9ea69f5c23f2a15a1fd46b136bc9bab9dd05068744c84a87342a3f6050dfb6845224f1cd6aeea7a3160948a679e7d6bd68ad46de7742769987aa456a0f9ad86b927254a88a2faa07d0db20810307f891263b40cd17e73f4c3b17ccac5b73421cc6b0bf9764ee372e011673b83a8432e072107cedcbdea44fc63dcbafb4870e3b633f7a4be3de7919906da635a123b009ea525980630d0e45994bd5c94d2c0c6c838cc316cfa0454c2a7aca950e948c4c5733825905f7f4b55db4796100f125084bd46a3b0677b3cc2891ea74ce60b60c50a4456b1868094f2c2cf7e913c8040eb88dbc39a72b323cbbd97bf869768ff8037e96d957d0336afd0e862d0b763b8278ed763adafb0387aae130703217fd2796ee119f6ae074258629d5aea49f8faa37161888ef150028d4026b249e03feba0c498cf982262f8d2094b760cebda0d23e90af83e1ed37e137e93faccf929c19e29c1ccd9c3578a060493293c59302cc74961a41bc257f86816cf67ef11c53c87337b64afe24a7c69f402225e408538a3dcff6466f0ac41ab07a6cd6083f160f3284b1469cd0b160c879006d95c59d80060cee0966349104768ab3ee84b3c5daed7f12f5c81794b30610f9be8774dcf581df1671dfbc7d5f0b87d0dfd3b36a4ca48389462c2493c0bcffe2031186afcf708830ae847e85119ff90fecd0e70ef31a9d70245dbe6aa8f35f41eaa12e1f03eb740dc54a0');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\x8bc6f469d17defa62fe288afcfe6f7bef11da0ffc15ffcf6491011add82fae5e96df86f3c795acdd48455d28d0b9ce1afeae6dd5e4ece4086d01d410f63f3651a67724c5233dd42643bd7942b1545facca98f9ddf795b12bb4eee6afc8c6612d8f93adc3b38e29f16844f1d3d89a333ba2759fc6f86b8be570f88c022117251077fbbae9372188c705a11ca85cc82d68aba5d28d412fd25afd8c2103d4dc919b58ad97f0d1f435ba7d0f645dd52172128d5ace1be8935a4c0550056b1c8af415a4e79f12c975e06ece2f8ed42bf1bfcf350c61adad39b5a6064cacdf3c431340d6aab4e8977473c63f86698d22d4aa77c458219b7b6baf5a14d1bf7736ec70e0d3432c2e329647a9ae0a9c0a4c14fad054f0bbc23c58d6f164617441135910ca93ef485a54f990544e2672a8105546d304ead0ca947c7bd61d4ccc11429635ffb5de5f188648258c83e84aa513930cf3511c082985d631ce69d47c1f931c0cecd0effc4f79e7ab54a5be58a5904c803f2535ea8b174b9fa509fb86d5802edbc3b13acc8be40afdf88e54cb89807f61adc646a76ab98cbf839e50c49becc30949ffeb6627ad35c0c50777ec90adde70d31d8ccb302bc12e90b52015b38d136b83dbd4ded6e3bb9ffa2cb4a2c3e70b18d8900dcc8232cbe7192a01deda83e7dfab157b1122ce2b1f0995b32003df594f40b0446bf7df260cd55636436b6a43b7c4657d1beaff0359e3abd9a6c83b1f976d511896ed988258f9ed5b13c7f2736ababd39fa2cbd616e219a42a5f194ff19b81499b209d81c36b111049f');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\x9ca75a315ae21902c1941397bad3c9562be45fa737f7a7a017e46f10677b106f22c1dcf6a2726d84e1f586e63a7036bacf062d9cd0236b30440734f1f419432e3ae7fd8487c5328098a0b4f6a7e854e85c1f082dad7762eb69d1a2e8e3bcd97775c1569ccd88ebc72f98b740ca84a77de79c61975cb77883c77a76347c4837b5825fad2770cf0f87452d29f6b2eff9c9b9f3201d82b51d479dd5e422361b9128eb7452a0ab5ad113d489fb624ac88e70c4c1f071a580b5b9a5034cced4096f2a43ba46ae9979f3577ce4e4e34390fa88018c894140492fe1eebc3ae86a962570ff8c8c2da3b68451f00a76a4564bc50bfc006948d7feaae56ec0648ba84d89ab2b18831695a9eba76904814174babcc73a7bccdbbfe56876a05ef4fdea83c970446bc7c0d3cf43604e757b8b7e5ff172ff6a86c726a40e15e0f2cce333ce4ea48f60dee4ad5d53ee77225309b29725ec5e2d8a982ff05dae78494fbd1768d56e356a7f08231d03145ee3b2b90491c385c8f13fa6fbaf68c4e7f1a523d6aabba0e8ff7d514e8dbcdd1cb834bb337745c783afcb8876822b144cddf843d03d3a04b68fe4bdd2a819e923b6fe0f0f2f8aa5193e22919caa542883a26885860ec00c8f806180fcc2046071402e821c0c65882da5f5b83871542fccc33d4d30047e4b53db9f3a5ffe5a71a764794d7f4dd3ffa061e77b365b68294faeb9494329d6b259cec0b962d8affd85ff6a40a7bd61307420747ddafc032490ec780d85caefc2ebd89a08a73280295a2f8191563fa20e678ce0cea88613e67049df31bdba98');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\x54571fccd850cb634a7d0190278c201ba5c0836d6dedf39b0cd5c1f5b282c0ae8d6fdf41a0743301271644aca28326d65b384604a2f051ff7ff10e45a9c99d702f352403cf40f1143655ce7d74ab3a69d8c187d52517dd047956e04499ab2c9cf40290527d7dd0f204c4518c28a66db64c161aecfc1f320b4781a72ad646ba21dbae27585d6870fddc7e43cfa948c56de2d384b357ecb1c5db52e23690a5f2508779dad2caea93fd5fe8b66a1b6204750f');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"f45f572c23ebb7da201f3b6fc7455d15ab69b08c2a40c9c47a8c7b30feadd6a0708b2c7c5b89642dd3fa9bf1113e22c2b704effe18db1c5bf284fb8a"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"4b1e5222f7c5327a8f53c347ca3f596b553a7a4fb1d22329dac49005a910bb4809751e89f47f920c04c1ab692ceae8fe09585c243f136e2de30b7f08","removedOn":null}}}');

INSERT INTO nexo_once.sale_marks VALUES ('gap', '', 1800014400999);

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (10053, 17);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (220, 18);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (700, 19);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (1182, 20);

SELECT pg_catalog.setval('nexo_once.audit_position_seq', 1, true);

SELECT pg_catalog.setval('nexo_once.ids', 154, true);

SELECT pg_catalog.setval('nexo_once.losses_id_seq', 1, false);

SELECT pg_catalog.setval('nexo_once.usage_id_seq', 20, true);

ALTER TABLE ONLY nexo_once.audit_head
    ADD CONSTRAINT audit_head_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (entry_id, "position");

ALTER TABLE ONLY nexo_once.audit_trail
    ADD CONSTRAINT audit_trail_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.commits
    ADD CONSTRAINT commits_pkey PRIMARY KEY (replica_id, number);

ALTER TABLE ONLY nexo_once.daily_counts
    ADD CONSTRAINT daily_counts_pkey PRIMARY KEY (day, name);

ALTER TABLE ONLY nexo_once.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.heartbeat
    ADD CONSTRAINT heartbeat_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);

ALTER TABLE ONLY nexo_once.kept_advices
    ADD CONSTRAINT kept_advices_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.last_batches
    ADD CONSTRAINT last_batches_pkey PRIMARY KEY (poi);

ALTER TABLE ONLY nexo_once.losses
    ADD CONSTRAINT losses_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (key, of_request);

ALTER TABLE ONLY nexo_once.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.retired_keys
    ADD CONSTRAINT retired_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.sale_events
    ADD CONSTRAINT sale_events_pkey PRIMARY KEY (entry_id, source, type, result);

ALTER TABLE ONLY nexo_once.sale_marks
    ADD CONSTRAINT sale_marks_pkey PRIMARY KEY (source, name);

ALTER TABLE ONLY nexo_once.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (version);

ALTER TABLE ONLY nexo_once.sequences
    ADD CONSTRAINT sequences_pkey PRIMARY KEY (name);

ALTER TABLE ONLY nexo_once.store_keys
    ADD CONSTRAINT store_keys_pkey PRIMARY KEY (fingerprint);

ALTER TABLE ONLY nexo_once.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (id);

CREATE INDEX advice_marks_to_sweep ON nexo_once.marks USING btree (expires_at) WHERE (NOT of_request);

CREATE INDEX audit_trail_by_entry ON nexo_once.audit_trail USING btree (entry_id);

CREATE INDEX entries_by_arrival ON nexo_once.entries USING btree (arrived_on);

CREATE INDEX entries_by_host_tx_id ON nexo_once.entries USING btree (host_tx_id, upper(ltrim(poi, '0'::text))) WHERE (host_tx_id IS NOT NULL);

CREATE INDEX entries_by_key ON nexo_once.entries USING btree (key);

CREATE INDEX entries_by_original ON nexo_once.entries USING btree (upper(ltrim(original_ref, '0'::text)), upper(ltrim(poi, '0'::text)), original_time) WHERE (original_ref IS NOT NULL);

CREATE INDEX entries_by_original_host_tx_id ON nexo_once.entries USING btree (original_host_tx_id, upper(ltrim(poi, '0'::text))) WHERE (original_host_tx_id IS NOT NULL);

CREATE INDEX entries_by_poi ON nexo_once.entries USING btree (upper(ltrim(poi, '0'::text)), arrived_on);

CREATE INDEX entries_by_reference ON nexo_once.entries USING btree (upper(ltrim(tx_ref, '0'::text)), upper(ltrim(poi, '0'::text)), COALESCE(sold_on, (0)::bigint));

CREATE INDEX entries_by_store_key ON nexo_once.entries USING btree (substr(key, (length(key) - 1)), expires_at);

CREATE INDEX entries_delivered ON nexo_once.entries USING btree (COALESCE(retried_on, arrived_on)) WHERE (fingerprint = 'delivery'::text);

CREATE INDEX entries_in_flight ON nexo_once.entries USING btree (sent_at) WHERE (state = ANY (ARRAY['sent'::text, 'waiting'::text]));

CREATE INDEX entries_kept ON nexo_once.entries USING btree (id) WHERE (kept IS NOT NULL);

CREATE INDEX entries_listed ON nexo_once.entries USING btree (id) INCLUDE (listed, arrived_on) WHERE (listed <> 0);

CREATE INDEX entries_retried ON nexo_once.entries USING btree (retried_on) WHERE (retried_on IS NOT NULL);

CREATE INDEX entries_to_sweep ON nexo_once.entries USING btree (expires_at) WHERE ((listed = 0) AND (NOT (state = ANY (ARRAY['sent'::text, 'waiting'::text]))));

CREATE INDEX entries_tried_again ON nexo_once.entries USING btree (arrived_on) WHERE (is_repeat = 1);

CREATE INDEX last_batches_to_sweep ON nexo_once.last_batches USING btree (read_at);

CREATE INDEX request_marks_to_sweep ON nexo_once.marks USING btree (expires_at) WHERE of_request;

CREATE INDEX responses_to_sweep ON nexo_once.responses USING btree (expires_at);

CREATE INDEX sale_events_doubling ON nexo_once.sale_events USING btree (seen_on) WHERE doubles;

CREATE INDEX sale_marks_to_sweep ON nexo_once.sale_marks USING btree (seen_at);

CREATE TRIGGER added AFTER INSERT ON nexo_once.entries REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('700');

CREATE TRIGGER added AFTER INSERT ON nexo_once.kept_advices REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('1');

CREATE TRIGGER added AFTER INSERT ON nexo_once.marks REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('140');

CREATE TRIGGER added AFTER INSERT ON nexo_once.responses REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('1');

CREATE TRIGGER added AFTER INSERT ON nexo_once.sale_marks REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('220');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.entries REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-700');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.kept_advices REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('-1');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.marks REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-140');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.responses REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('-1');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.sale_marks REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-220');

