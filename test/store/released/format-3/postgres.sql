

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
    completion_number text
);

CREATE SEQUENCE nexo_once.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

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

INSERT INTO nexo_once.audit_head VALUES (1, 8, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"6d4a4fe1bb96542698e625f824efddb61be6c6ce8d553ecef5dd03c6e34acefbe85b0313a59f54650202d6e318e05d7541b38f32f7f656bbdbfbeba7"},"firstId":1,"hashBeforeFirst":"","lastId":8,"lastHash":"635d760dc4b081945b9d5fdb817cba5b9c1e6f777436c446d771c6b2845f5d3e","loggedId":8,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:37073/","protocol":"qospay","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#5e8b83c52f99","nothingToReverse":"","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"1000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', '835aed75a1271840f2ee7c889b22d6233ddd3dec50935cc4b3fa32074c3ca575');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1798911394919, 'init', 'root', NULL, 'init made the store', NULL, '{}', '6682e30c01d3c554a3dcc19886d1f08e27b60f3c60f3222a12f9f1486903a725');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1798911394990, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '177e04f6659edf970a105bbef8d373f561883f7936a49f575e7fe4b3a27a890e');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:45449/","to":"http://127.0.0.1:36011/"}', '699656285fc6eed323b2e9ac9c7562612b460e6c8fd1f408621cf1778af9aaba');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#41c46a09c656","to":"#5e8b83c52f99"}', 'b55ad25f09dd343ccc2a12835af74e5dd6b77b0f7ddd63ffca641378947a5b74');
INSERT INTO nexo_once.audit_trail VALUES (5, 1798911395339, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', '1316f78fbe435efa16594b1ccb8a8bac5b9b16fb77ad825074f6cf8c97955620');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:36011/","to":"http://127.0.0.1:37073/"}', '6c6a0172d78e2b634aae88454f036ebb791e7f184b7d5dccad1abf4aa45500bb');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', 'cdd0bb59a3d94e2b35db18c33b1a892ac56402e4ccee9c250fd0e986ea8f34c2');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', '635d760dc4b081945b9d5fdb817cba5b9c1e6f777436c446d771c6b2845f5d3e');

INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 1);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 2);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 3);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 4);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 5);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 6);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 7);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 8);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 9);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 10);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 11);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 12);
INSERT INTO nexo_once.commits VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 13);
INSERT INTO nexo_once.commits VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 1);
INSERT INTO nexo_once.commits VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 2);
INSERT INTO nexo_once.commits VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 3);
INSERT INTO nexo_once.commits VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 4);
INSERT INTO nexo_once.commits VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 5);

INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_2', 1);
INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_6', 1);

INSERT INTO nexo_once.entries VALUES (34, 34, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', 'dULTqpFUQU7', NULL, 'PART', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (36, 36, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a405f411def8dda6bf34a0791dd839a266e', 'answered', 'dMadrGfsnMA', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '2', 'é1', '2027-01-15T12:00:00.003Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400003, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (38, 38, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 3, 0, true, NULL, '\x6b4a0a405ea63483cd97972d095c74083982266e', 'answered', 'lsXCzERa9rV', NULL, 'DECL', NULL, 'POI-0001', 'POI-0001', 'FCMV', '3', 'é2', '2027-01-15T12:00:00.006Z', '42.50', 'EUR', NULL, NULL, '[{"action":"processed","resolvedAt":1800014400000,"retransmissions":0,"lastAttempt":38,"state":"unknown","listed":1,"code":null,"made":false,"expiresAt":1800187200000}]', NULL, 0, NULL, NULL, 1800014400006, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (73, 73, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 1, false, NULL, '\x6b4a0a40b75108cfed1faa14dd56cb0acccd266e', 'unknown', 'x6hvP9ZDgbc', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '4', 'é3', '2027-01-15T12:00:00.009Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400009, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (75, 75, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40694f4775d7c88a923ccfc4f3c78d266e', 'answered', 'dULTqpFUQU7', '["cUJxiY9x9ur","verified","K1","1",[0,1,8]]', 'APPR', NULL, 'signed', 'signed', 'FCMV', '1', 'é4', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (77, 77, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 4, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', '/Y9CEAa07jc', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, 1, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (80, 80, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 1, 2, false, NULL, '\x6b4a0a40bf2023f35fedc11a01efec967d53266e', 'over_limit', 'PGimJ8/TNMl', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '6', 'TX000006', '2027-01-15T12:00:00.016Z', '42.50', 'EUR', '2027-01-15T12:00:00.017Z', NULL, NULL, NULL, 0, NULL, NULL, 1800014400016, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (114, 114, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x00000000c9f0b0e7d7c1b7b461e3976ded5a266e', 'answered', '00000000a4d94ff66bd391081f9e0967', '0000000052d637134de085fbd9451696', NULL, NULL, NULL, NULL, 'collections', NULL, 'paid', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405032,"leftMs":1794968,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('9a7ac9cf-df1a-497e-b7d1-a85524baf00a', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 17:36:35.002099+00');
INSERT INTO nexo_once.replicas VALUES ('f9a30487-f7e0-47b1-961a-2f9b6cbc56e7', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 17:36:35.468499+00');
INSERT INTO nexo_once.replicas VALUES ('f9ebfe2b-913c-4fe6-bd05-0e8cdb1086e5', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 17:36:35.729298+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\xa3918d5a04e19a2ae2a3f3f4a29548838a994e58ddd2bbb3a2ce8a6c705f1ea8a60edbf870da12887a8e8d2a3b79a3db5bbd7d3ae769950aca03c811b67738becde6960039213a8e5c173971a62196488ba0f9e037c0d2de067cce5a461c87a1953479032dc7a0f718feb38fdec6b947b5b23874f771d25f0975c13748dd287e00d5c7de499eebd289a1532d0931d9fa5da659fd0279062e29a8f6bc052f10d3a1');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\x8748a265ca6959f4649f71f3fb96b0e5dabd3e7e92c6f5d35b36c56c416103cbc62dfd3f4a204be17844c92213de60f7960e044fee5926047afa0ded73294192952bda2bd7c26228b159eee429b23049cde6fb31f9b859298143c21880558d211de3a5e8c1d89d5109225ffc089dee286f649a6bae9d002efbe5bc921938f95095e644c34dece4f4b732c2a8d76c7770c08775ccf9858d75c048578b');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\xd72de60cf2d9c3f424c803fcb9c662964dc39a0489b50fce4d0f4ab37fc2137261eea9581c57a1eefabae76eed02c43985777895fc9ec6677cf96d8ed42d4371ada8b375acef640d1a6b3cd29112d5c98b08fa99ec7a2fc45d8ca2307f1f97a34e76f5da8ac7af75e9212410297f2502cc40e38ada2f6d3b1ac80b3c9ad100934eb3a98bd1be23ca26caf75a8de774f0f5a7abf615ff3e6fe9e49387c7b4');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\x2aacbdc6c65bd36470ca2e7ddca609f23349c3a5f3bb5ce5d580fd739ddcb068b39c762f30c758a2a3eec97d4bd944163e37be8b91e822355e926f4e3f07a626807ec70351f4852b6fd2b7d9cf093be769e7cc64afc8df3002b6be724e1e6dd054ff54e9e25528a4a61ee9b585ff8122ad73e1e52808664862bdd24855a3e0109a878d54a8ef6386adb789a78b7de33e9b947131f530f015907d6b0e');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\xec87b3be74ef450f060ab14574f1215489def3f044205df8cb1ed438c3fa002041f08c7736a701649db72085bd7c38ff2f51039d611df7285dfb0bfc4c8c3258352023c2ce023d9518c5636f1cf8c2975e55afda56d6b7c38906f328aff63732208226cedcc013a6be5beedb243914d992c63a6cd968d491ca61a8ecc91f6a126cd4aeb1a58fa9d2903d33b2a7338dede3762c3517ccbfd8e3056e4cd814a13aff');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"68fd5822fd261b846c2f1c228f4aa1f6094aef19d0f5ca70e8dbddda67aadf5b3ac12a7c550be24640de13423178f26a7d019f4f3e81115f26ec2c52"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"5938b9c1d24be527b9c9ff14e51d300b4913dee4aeb191679657e3af65518ba1aa661ee4cdbe3962fc4af7f292b6e47930f6fdc6ed7e9a2815170447","removedOn":null}}}');

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (8372, 17);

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

