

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
          host_tx_id = coalesce(e.host_tx_id, excluded.host_tx_id),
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

INSERT INTO nexo_once.audit_head VALUES (1, 8, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"b2262124d848a57a2c9abae6920617a376358209be717815462df797377d42cb4f0a543003023794a3f53d28330bf942f6e1b8ad86f353ac12409dab"},"firstId":1,"hashBeforeFirst":"","lastId":8,"lastHash":"38945a99a15ae4203d95857d79b1bc86bddaadb9eb7db83f1a76281864c9216f","loggedId":8,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:33727/","protocol":"qospay","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#bc41eb5365cf","nothingToReverse":"","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"1000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', '4c3d8975177944cbf634dc183aff29803a1f99b2fe11a9e1806612ebf7015316');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1798906346842, 'init', 'root', NULL, 'init made the store', NULL, '{}', '01c53bfe3f582f3f1cea7e6964bb154510d11ce58a0c5ade37c48f4c281db32a');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1798906346943, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '0f6923096f9ed66d623c31769401a7e14076ae14885000aaec23c8e05ba2f016');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:43807/","to":"http://127.0.0.1:45395/"}', '507ee462514aa6813da8a07e635b21210c60396afb618a2bfe95b9f7beab199d');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#590db4dc225d","to":"#bc41eb5365cf"}', 'ee23d24177d7855c17562c3cc17cdc886107a35bd2da77313a4ab3a39f6f864b');
INSERT INTO nexo_once.audit_trail VALUES (5, 1798906347351, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', 'c5f37bab22015d1e94479cda9d66e5217d17f934c0e9ecf91e9a6631f7af0a01');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:45395/","to":"http://127.0.0.1:33727/"}', '5e7bddbd24a57d8dc8403c43308027c0a6c1835f425ea376e14920f120cd61fe');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', '30e257e0edc8f96080dff3588d59e3d3441d83cb0d85be688baf02fa31cb6e71');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', '38945a99a15ae4203d95857d79b1bc86bddaadb9eb7db83f1a76281864c9216f');

INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 1);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 2);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 3);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 4);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 5);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 6);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 7);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 8);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 9);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 10);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 11);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 12);
INSERT INTO nexo_once.commits VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 13);
INSERT INTO nexo_once.commits VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 1);
INSERT INTO nexo_once.commits VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 2);
INSERT INTO nexo_once.commits VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 3);
INSERT INTO nexo_once.commits VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 4);
INSERT INTO nexo_once.commits VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 5);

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
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405341,"leftMs":1794659,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('46667ba7-3a59-4ced-91d5-3decf516508e', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 16:12:26.96109+00');
INSERT INTO nexo_once.replicas VALUES ('ec2368a6-1477-4234-8d9a-4f10e6f52c23', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 16:12:27.472325+00');
INSERT INTO nexo_once.replicas VALUES ('2ee51a2f-ee82-488f-9319-c2b0361ee3f1', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-01 16:12:27.745115+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\x6e93fd91a441d0be7f854fecf18b8abdd977089b58c4baca54a90483e855f09a8acacef831a7109ac81d3d94c8905161bcfc71e5c2527f75a43c5ca5456ae97c4ce1ae9497245781fe31bc121d48489edf9742c1310ea7f62ccf9b7d63d0670ca63b1c481bfdba4d3362e7309f7dc7236cca36cf059c4922309557b072ef7c9db60b5a97a8542ab07ea78360ff88f562a74276519546c109c7a1fb4616bbdd');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\x4c73cc67427e489d57a0e926b89943b9f8df73317fbbfd549584777af8e4156d014178f61922937c843f9e5ae39c4b3056e1c2b06ea7210f5176a5d898ac4c1831575538caefa124ccc6c5d42e82144e3cdc6b41dc88c6adbb8a61bf9af7a19cb4162b4b19a03964868071282010e6a3d4b10ee044f3157c1a48fcf92f218bb6680185c91a9cfc7b264c242006b4fe276408fc57c60792b705');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\xcdcdeef0c9d5e29a531d7170742269adbbead48e72d78dffb3ac685bf8f4641aca12877769df1b63975cd83854ef662a2284d96ea8ef65592d1a2f6de474b85c11d4352a19eaba6776073d1539039e0672550ed117f16dde8d1c8aa5f2fccb9919bb28122911c17a7d5ddaf6086242ad5773cc2663afe4a356d5689055b53507f8ee20450cc010b712948b0a76e16e0ae177e6fa7e30c4b98f0f9e559c3b');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\x5eba667b2c780c2a859ca20d86dbeb7e54c694d48401e90f2048af39749e6002ac65a50076d26a93c5a36a0c6cffe1ac86d77ea3e9601dbcec4339b36dd948db677ca63d0d0d15aa5eb7a227091d88c92325a7a06de20dd29756e6c5485369e9b791e45fe0fe8b487f41b2109c6b7c7db9f8adf6e4e3ccbd029d4ffcde1be638a8fa727557e2d1e3ef0711a9e30aa569127b48be0abc464af18ea9');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\x26b6c0c7974876d5454cb151c20e646c2d7be49f04d6e8362f78e31528a3a25b0884561f6fd13cc074853b44ec2fe51169c47f833491d1dd58763c74e72417b7a4eb8b9d4b4555904f24461253de5a376cb385ee1c9e58b4b41234dbc68184ae8918e3a3780d74c91cb601aa405a36108bdc8adaef6f56826bc0e10516c5711d00f480df03771469d0b5b5e0ca077e5e156d9dd19fb750f5dcbd93874f08b29db4');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"91a67095c037ee530ab94d645a17e821969fea78f94e9c1587da1300df4c73b9dac8d9a9f1bb120bce85f7e5f673ef3f1709b066e36e8ea8e8a307b1"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"0b4bbeb24bb5b51f0b540b1ed314724f456a445012d1cf8cdf002170eebc2ac60e11bf537a15480f4be80d7f2bbb5de5c1ab2fe00ba7e861e31dcd1f","removedOn":null}}}');

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (8366, 17);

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

