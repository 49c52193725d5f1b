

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

CREATE FUNCTION nexo_once.commit_batch(replica uuid, its_epoch integer, ours text[], seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb, confirmed bigint DEFAULT 0, its_number bigint DEFAULT NULL::bigint, its_format integer DEFAULT 1, day_counts jsonb DEFAULT NULL::jsonb, batch_entries jsonb DEFAULT NULL::jsonb, batch_terminals jsonb DEFAULT NULL::jsonb) RETURNS integer[]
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
          change integer, id bigint, key text, revision integer, attempt bigint, state text, listed integer, sent_at bigint, expires_at bigint, fingerprint text, credential text, code text, made boolean, poll text, retransmission_time text, late_original text, resolutions text, limit_from integer,
          summary jsonb, sold_on bigint, is_repeat integer, sealed_from integer, sealed_length integer, drops_response boolean
        ) WHERE change <> ALL (stale)
      ), written AS (
        -- An upsert rather than a join, whose plan would depend on the size that the table had when it was made.
        INSERT INTO entries AS e (
          id, key, revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, changed_on, arrived_on, owner, sold_on, is_repeat, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency, merchant, type, capture, auth_code, host_tx_id, original_ref, original_time, original_host_tx_id, completion_number
        )
        SELECT id, decode(key, 'hex'), revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, moment, moment, CASE WHEN state IN ('sent', 'waiting') THEN replica END,
          sold_on, is_repeat,
          -- An index cannot take a text of any length.
          left(summary ->> 'poi', 600), left(summary ->> 'initiator', 600), left(summary ->> 'function', 600), left(summary ->> 'xchgId', 600), left(summary ->> 'txRef', 600), left(summary ->> 'txTime', 600), left(summary ->> 'amount', 600), left(summary ->> 'currency', 600), left(summary ->> 'merchant', 600), left(summary ->> 'type', 600), left(summary ->> 'capture', 600), left(summary ->> 'authCode', 600), left(summary ->> 'hostTxId', 600), left(summary ->> 'originalRef', 600), left(summary ->> 'originalTime', 600), left(summary ->> 'originalHostTxId', 600), left(summary ->> 'completionNumber', 600)
        FROM w
        ON CONFLICT (id) DO UPDATE SET key = excluded.key, changed_on = moment,
          retried_on = CASE WHEN e.attempt = excluded.attempt THEN e.retried_on ELSE moment END,
          host_tx_id = coalesce(excluded.host_tx_id, e.host_tx_id),
          revision = excluded.revision, attempt = excluded.attempt, state = excluded.state, listed = excluded.listed, sent_at = excluded.sent_at, expires_at = excluded.expires_at, fingerprint = excluded.fingerprint, credential = excluded.credential, code = excluded.code, made = excluded.made, poll = excluded.poll, retransmission_time = excluded.retransmission_time, late_original = excluded.late_original, resolutions = excluded.resolutions, limit_from = excluded.limit_from,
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
      SELECT "entryId", 'batch', type, result, bool_or(doubles), moment
      FROM jsonb_to_recordset(batch_entries) AS b ("entryId" bigint, type text, result text, doubles boolean)
      WHERE (SELECT true FROM entries WHERE id = "entryId") GROUP BY 1, 3, 4 ORDER BY 1, 3, 4
      ON CONFLICT (entry_id, source, type, result) DO UPDATE SET seen_on = moment, doubles = known.doubles OR excluded.doubles;
    END IF;

    IF batch_terminals IS NOT NULL THEN
      INSERT INTO last_batches SELECT DISTINCT poi, moment FROM jsonb_to_recordset(batch_terminals) AS b (poi text) ORDER BY 1
      ON CONFLICT (poi) DO UPDATE SET read_at = moment;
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
        SELECT entries.id AS "id", entries.revision AS "revision", entries.attempt AS "attempt", entries.state AS "state", entries.listed AS "listed", entries.sent_at AS "sentAt", entries.expires_at AS "expiresAt", entries.fingerprint AS "fingerprint", entries.credential AS "credential", entries.code AS "code", entries.made AS "made", entries.poll AS "poll", entries.retransmission_time AS "retransmissionTime", entries.late_original AS "lateOriginal", entries.resolutions AS "resolutions", entries.limit_from AS "limitFrom", entries.heard_at AS "heardAt", entries.tx_time AS "txTime", entries.amount AS "amount", hex AS key, (SELECT encode(sealed, 'hex') FROM responses WHERE id = entries.id) AS response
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
    retried_on bigint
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
    kept_at bigint NOT NULL,
    due_at bigint,
    held_back text,
    store_key text NOT NULL,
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
    seen_on bigint NOT NULL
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

INSERT INTO nexo_once.audit_head VALUES (1, 8, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"d63fd93d1de416614042c6379f768f862550febb67491fb40e10080e911d0bfa1e8303b9a44cbccbe352e8a3d8f1261bd99bdd7176f65495fbe6857a"},"firstId":1,"hashBeforeFirst":"","lastId":8,"lastHash":"2f47d21c2dbeeba1fd49cc7b3de30c07cae5c1748f9531cfe81279e58ad6ce09","loggedId":8,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:34597/","protocol":"qospay","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#2672e8a78383","nothingToReverse":"","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"1000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', 'aed4bd1392abfcc6c0dc4728365a7575ae68bea23fdd4e44854ad6d2c1a8ff3c');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1798942950176, 'init', 'root', NULL, 'init made the store', NULL, '{}', 'ac59bcfe60e2935e1193c27a958f5525f4b3e7e50eae486b8e1134a62c617314');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1798942950231, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '612d53bd605e318e386faef15d15fb9f2bb911abfa2ebda28f3df1e2f3344ef3');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:33725/","to":"http://127.0.0.1:38251/"}', 'ed66761d676b0d8c71723ea6fb89444adb5e6341a489c06c11ce3cc7a57e87f9');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#6b6895363a3f","to":"#2672e8a78383"}', 'adb56ebc51545eb3a31111a820c72b0cef54198119e3353c298a213d11e4cc23');
INSERT INTO nexo_once.audit_trail VALUES (5, 1798942950492, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', 'f761575ae23a492e80bd9e36955f69aa4a91f5e1690715f4c81ae6dde05f065d');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:38251/","to":"http://127.0.0.1:34597/"}', 'ab1996c374c49c5208e9a4e0dbe00662a75808275ca0c01ffc085a73f5105302');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', 'ee3c7d4cbbfb5f4c803449d14eb92a092dfd17827e168c99f2272ce894ebf1f8');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', '2f47d21c2dbeeba1fd49cc7b3de30c07cae5c1748f9531cfe81279e58ad6ce09');

INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 1);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 2);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 3);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 4);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 5);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 6);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 7);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 8);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 9);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 10);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 11);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 12);
INSERT INTO nexo_once.commits VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 13);
INSERT INTO nexo_once.commits VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 1);
INSERT INTO nexo_once.commits VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 2);
INSERT INTO nexo_once.commits VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 3);
INSERT INTO nexo_once.commits VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 4);
INSERT INTO nexo_once.commits VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 5);

INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_2', 1);
INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_6', 1);

INSERT INTO nexo_once.entries VALUES (34, 34, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', 'dULTqpFUQU7', NULL, 'PART', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (36, 36, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a405f411def8dda6bf34a0791dd839a266e', 'answered', 'dMadrGfsnMA', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '2', 'é1', '2027-01-15T12:00:00.003Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400003, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (38, 38, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 3, 0, true, NULL, '\x6b4a0a405ea63483cd97972d095c74083982266e', 'answered', 'lsXCzERa9rV', NULL, 'DECL', NULL, 'POI-0001', 'POI-0001', 'FCMV', '3', 'é2', '2027-01-15T12:00:00.006Z', '42.50', 'EUR', NULL, NULL, '[{"action":"processed","resolvedAt":1800014400000,"retransmissions":0,"lastAttempt":38,"state":"unknown","listed":1,"code":null,"made":false,"expiresAt":1800187200000}]', NULL, 0, NULL, NULL, 1800014400006, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (73, 73, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 1, false, NULL, '\x6b4a0a40b75108cfed1faa14dd56cb0acccd266e', 'unknown', 'x6hvP9ZDgbc', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '4', 'é3', '2027-01-15T12:00:00.009Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400009, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (75, 75, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40694f4775d7c88a923ccfc4f3c78d266e', 'answered', 'dULTqpFUQU7', '["cUJxiY9x9ur","verified","K1","1",[0,1,8]]', 'APPR', NULL, 'signed', 'signed', 'FCMV', '1', 'é4', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (77, 77, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 4, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', '/Y9CEAa07jc', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, 1, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (80, 80, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 1, 2, false, NULL, '\x6b4a0a40bf2023f35fedc11a01efec967d53266e', 'over_limit', 'PGimJ8/TNMl', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '6', 'TX000006', '2027-01-15T12:00:00.016Z', '42.50', 'EUR', '2027-01-15T12:00:00.017Z', NULL, NULL, NULL, 0, NULL, NULL, 1800014400016, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (114, 114, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x00000000c9f0b0e7d7c1b7b461e3976ded5a266e', 'answered', '00000000a4d94ff66bd391081f9e0967', '0000000052d637134de085fbd9451696', NULL, NULL, NULL, NULL, 'collections', NULL, 'paid', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405019,"leftMs":1794981,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('20531ce0-293d-47e4-839d-087b2c0cd9ce', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-02 02:22:30.241896+00');
INSERT INTO nexo_once.replicas VALUES ('0cd19e37-3120-4d13-af67-7ad42ab94535', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-02 02:22:30.573891+00');
INSERT INTO nexo_once.replicas VALUES ('6b4b2734-9ddf-4f1a-aa4b-f4e5ee36ae7a', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-02 02:22:30.747071+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\x32b4cb8b4d51c370925425a589b72c5029156f643d438f5dd442c3cc076f4f378fbb21f4fa8f77924ab0deeeaa703b571ff7aec1495a10bc6b085773cbd351c69446e44c6c89fd2e47ee5f33e1752c18a67ea9879b0bed828b5784a4efb3bc72098bdb8ee233b3a8d3f97f367c12e21d9f9d9ce2fa5943aac9799245b7dc8580c1787c16ffa06d17231603bce1b23d6ddc65a80a00846955fd6399fb2d411520ca');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\x735506fe233ea6dd18b947cf4b668cce00302e4c745af5427ede36b6d81261f35d774db9d7fc309d0f0b99a873df604012416e600044801cb50222c93e4e2bb12c5a38a6739a10b911c8b20b76687d3e43daef85bbe049e0b786a5466f19ba515259c889dadf8ba15876c0da22766cc466736d9558007088601e7946b7caa631fd258e590cd66e8910474843460ade2dd6ce34431e29050c22');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\xf86cbc1b8b85bcdd8e751031bcb7892a95924f2ce4f7fe70660a67fd5eb25c8148dddd605aea39f53e4eff4e140cd16e1de2dd0eb0bc009e02a1c453db95263cf4a54575eaca3c6b5f78ced9ad32cfd3d4eacb6bb155c657565b297dc0e566518b13da93f00b327532a5359f2776a055ac661ad255bad823b1ac76cadcf764264b5131166edec6abbcc88ff9a6e83f116b8c04716173164efe451c133b29b6');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\xc548d939d3286e9568a3d1e94a9570b8e01148d192dd00e54c8661f225fe0701e6453b6eb1236ed40ea231d3e91febc3caca0b38b62a8319d7721c0e45cabf277036a3dcfb717bdd39ecafedbdf9afc754dcb1997e013addeb55c655ed55a7d4710ddfe39af4f1887de280113f8a2846375d86c69d76fa90684d8cb14be7645d962448a9028db1917eb61071dda6c6b00da62a51cbe6faaaf9831fe0');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\x74979e5358dc2e6380218451534d5ed6d85d9e80c9849cbccccf8c0bfea7fe7c8931c763f514dec5bd8e881c75149a7d570aaeff26ab11fd1f1729bed9a13092a683ec21558770f74488e2453cf954b85b2e5bbe5671cdfdeaa1ca8b640b9f0cdbf9df75619840aa203eea5468005dbcd10ba26c377ea1899379e5b302e271074178126c9baa2da14e8f241332e2678132aefbeabcbd7b851786317641a0794cb0');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"93a17be97aa01de6ab22c24bb9f28f9a6d6cdb86201be27811c2b04bf2aac7ee413b22cbd085fc805b6963154c663a1916c26fc7305b07fbed09ac2a"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"77055de6176622af0f1fe99e09365ef697299b1430498f60514224755485102e9391bcb9c26717e44e70e0693aa78e5dad980d9169d33e42cc02704c","removedOn":null}}}');

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (8370, 17);

SELECT pg_catalog.setval('nexo_once.audit_position_seq', 1, true);

SELECT pg_catalog.setval('nexo_once.ids', 119, true);

SELECT pg_catalog.setval('nexo_once.losses_id_seq', 1, false);

SELECT pg_catalog.setval('nexo_once.usage_id_seq', 17, true);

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

CREATE INDEX entries_by_arrival ON nexo_once.entries USING btree (arrived_on);

CREATE INDEX entries_by_host_tx_id ON nexo_once.entries USING btree (host_tx_id, upper(ltrim(poi, '0'::text))) WHERE (host_tx_id IS NOT NULL);

CREATE INDEX entries_by_key ON nexo_once.entries USING btree (key);

CREATE INDEX entries_by_original ON nexo_once.entries USING btree (upper(ltrim(original_ref, '0'::text)), upper(ltrim(poi, '0'::text)), original_time) WHERE (original_ref IS NOT NULL);

CREATE INDEX entries_by_original_host_tx_id ON nexo_once.entries USING btree (original_host_tx_id, upper(ltrim(poi, '0'::text))) WHERE (original_host_tx_id IS NOT NULL);

CREATE INDEX entries_by_poi ON nexo_once.entries USING btree (upper(ltrim(poi, '0'::text)), arrived_on);

CREATE INDEX entries_by_reference ON nexo_once.entries USING btree (upper(ltrim(tx_ref, '0'::text)), upper(ltrim(poi, '0'::text)), COALESCE(sold_on, (0)::bigint));

CREATE INDEX entries_by_store_key ON nexo_once.entries USING btree (substr(key, (length(key) - 1)), expires_at);

CREATE INDEX entries_in_flight ON nexo_once.entries USING btree (sent_at) WHERE (state = ANY (ARRAY['sent'::text, 'waiting'::text]));

CREATE INDEX entries_listed ON nexo_once.entries USING btree (id) INCLUDE (listed, arrived_on) WHERE (listed <> 0);

CREATE INDEX entries_retried ON nexo_once.entries USING btree (retried_on) WHERE (retried_on IS NOT NULL);

CREATE INDEX entries_to_sweep ON nexo_once.entries USING btree (expires_at) WHERE ((listed = 0) AND (NOT (state = ANY (ARRAY['sent'::text, 'waiting'::text]))));

CREATE INDEX entries_tried_again ON nexo_once.entries USING btree (arrived_on) WHERE (is_repeat = 1);

CREATE INDEX last_batches_to_sweep ON nexo_once.last_batches USING btree (read_at);

CREATE INDEX request_marks_to_sweep ON nexo_once.marks USING btree (expires_at) WHERE of_request;

CREATE INDEX responses_to_sweep ON nexo_once.responses USING btree (expires_at);

CREATE INDEX sale_events_doubling ON nexo_once.sale_events USING btree (seen_on) WHERE doubles;

CREATE TRIGGER added AFTER INSERT ON nexo_once.entries REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('700');

CREATE TRIGGER added AFTER INSERT ON nexo_once.marks REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('140');

CREATE TRIGGER added AFTER INSERT ON nexo_once.responses REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('1');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.entries REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-700');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.marks REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-140');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.responses REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('-1');

