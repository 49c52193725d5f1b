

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
          id, key, revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, kept, changed_on, arrived_on, owner, sold_on, is_repeat, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency, merchant, type, capture, auth_code, host_tx_id, original_ref, original_time, original_host_tx_id, completion_number
        )
        SELECT id, decode(key, 'hex'), revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll, retransmission_time, late_original, resolutions, limit_from, kept, moment, moment, CASE WHEN state IN ('sent', 'waiting') THEN replica END,
          sold_on, is_repeat,
          -- An index cannot take a text of any length.
          left(summary ->> 'poi', 600), left(summary ->> 'initiator', 600), left(summary ->> 'function', 600), left(summary ->> 'xchgId', 600), left(summary ->> 'txRef', 600), left(summary ->> 'txTime', 600), left(summary ->> 'amount', 600), left(summary ->> 'currency', 600), left(summary ->> 'merchant', 600), left(summary ->> 'type', 600), left(summary ->> 'capture', 600), left(summary ->> 'authCode', 600), left(summary ->> 'hostTxId', 600), left(summary ->> 'originalRef', 600), left(summary ->> 'originalTime', 600), left(summary ->> 'originalHostTxId', 600), left(summary ->> 'completionNumber', 600)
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
      SELECT "entryId", 'batch', type, result, bool_or(doubles), moment
      FROM jsonb_to_recordset(batch_entries) AS b ("entryId" bigint, type text, result text, doubles boolean)
      WHERE (SELECT true FROM entries WHERE id = "entryId") GROUP BY 1, 3, 4 ORDER BY 1, 3, 4
      ON CONFLICT (entry_id, source, type, result) DO UPDATE SET seen_on = moment, doubles = known.doubles OR excluded.doubles;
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

INSERT INTO nexo_once.audit_head VALUES (1, 10, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"0cbd73b0b602158ada0ce4ae4ba6b4ff530213015cdfae57e94f9656288b3e070203cffd435310148dcc0eda334fe6e9f5dd3ea9898a43b67a17958e"},"firstId":1,"hashBeforeFirst":"","lastId":12,"lastHash":"e634da06750f63228ca4751343984f98520284e9a329d209830a45590e3b6397","loggedId":12,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:31205/","protocol":"nexo","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#f711234c3e6a","nothingToReverse":"","delivery":"manual","deliverAfter":"600000","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"30000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', 'd63ab30f0444457cdc965081888e53fdbb5c6c979ca722a9c1b174e1fa97a79e');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1799035419127, 'init', 'root', NULL, 'init made the store', NULL, '{}', '23a9fd0b7a73f70708017496e2522f2ff5d7a9814efafc1b25df54c1d6722be5');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1799035419188, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '355b2ea2640bba69dba7937f221d666b27741cbbeb47d6ce795256206e239fe9');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:31204/","to":"http://127.0.0.1:31205/"}', 'ae570a9c01e23d454fcd75f5ed66ad70d841f06a26fde08886eb081e125a3cdf');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#294fb95074c2","to":"#f711234c3e6a"}', '0bb4e5826c94c87135a64f6da0f9c191c079ed0de68ca31e53bb14a6e454c262');
INSERT INTO nexo_once.audit_trail VALUES (5, 1799035419438, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', '3adc1dd2e17e8c4e54fd467d27abf3b8dbf4c3e61ebeaeb7eafd51164bfc6d72');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:31205/","to":"http://127.0.0.1:31206/"}', '8f9239280c9d4733a63f6815901c6946f872e5144c61383b8974aa52fde11c50');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', '166b43af749b96605dc56d85afe29d9b1a12cabe5645ee14d56997f81bc4ab80');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', '52a40154edafc314b5eace5ac7935f8ea20bbd8ab8d97fa2257eb3a0dff4d3bf');
INSERT INTO nexo_once.audit_trail VALUES (9, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:31206/","to":"http://127.0.0.1:31205/"}', '9f585169f9095881a569734e9a8cf8de43af5d82afc0bae51c1ec65e9504c1f5');
INSERT INTO nexo_once.audit_trail VALUES (10, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"qospay","to":"nexo"}', '6098251d0a7c4d360b07bec59e188059dbffc9f84c801c6bee3495da75a5a45a');
INSERT INTO nexo_once.audit_trail VALUES (11, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another delivery', NULL, '{"setting":"delivery","from":"off","to":"manual"}', '64c7c10c93e01f4d2b6087851f9262e1d6b753cd3848dd55b3ec53ef9bca4b24');
INSERT INTO nexo_once.audit_trail VALUES (12, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"1000","to":"30000"}', 'e634da06750f63228ca4751343984f98520284e9a329d209830a45590e3b6397');

INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 1);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 2);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 3);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 4);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 5);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 6);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 7);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 8);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 9);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 10);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 11);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 12);
INSERT INTO nexo_once.commits VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 13);
INSERT INTO nexo_once.commits VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 1);
INSERT INTO nexo_once.commits VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 2);
INSERT INTO nexo_once.commits VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 3);
INSERT INTO nexo_once.commits VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 4);
INSERT INTO nexo_once.commits VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 5);
INSERT INTO nexo_once.commits VALUES ('d646b579-d641-42c9-b248-9072de914d0c', 1);
INSERT INTO nexo_once.commits VALUES ('d646b579-d641-42c9-b248-9072de914d0c', 2);

INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_2', 1);
INSERT INTO nexo_once.daily_counts VALUES ('2027-01-15', 'counter_6', 1);

INSERT INTO nexo_once.entries VALUES (34, 34, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', 'dULTqpFUQU7', NULL, 'PART', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (36, 36, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a405f411def8dda6bf34a0791dd839a266e', 'answered', 'dMadrGfsnMA', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '2', 'é1', '2027-01-15T12:00:00.003Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400003, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (38, 38, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 3, 0, true, NULL, '\x6b4a0a405ea63483cd97972d095c74083982266e', 'answered', 'lsXCzERa9rV', NULL, 'DECL', NULL, 'POI-0001', 'POI-0001', 'FCMV', '3', 'é2', '2027-01-15T12:00:00.006Z', '42.50', 'EUR', NULL, NULL, '[{"action":"processed","resolvedAt":1800014400000,"retransmissions":0,"lastAttempt":38,"state":"unknown","listed":1,"code":null,"made":false,"expiresAt":1800187200000}]', NULL, 0, NULL, NULL, 1800014400006, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (73, 73, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 1, false, NULL, '\x6b4a0a40b75108cfed1faa14dd56cb0acccd266e', 'unknown', 'x6hvP9ZDgbc', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '4', 'é3', '2027-01-15T12:00:00.009Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400009, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (75, 75, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x6b4a0a40694f4775d7c88a923ccfc4f3c78d266e', 'answered', 'dULTqpFUQU7', '["cUJxiY9x9ur","verified","K1","1",[0,1,8]]', 'APPR', NULL, 'signed', 'signed', 'FCMV', '1', 'é4', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (77, 77, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 4, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', '/Y9CEAa07jc', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, 1, 1800014400000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (80, 80, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 1, 2, false, NULL, '\x6b4a0a40bf2023f35fedc11a01efec967d53266e', 'over_limit', 'PGimJ8/TNMl', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '6', 'TX000006', '2027-01-15T12:00:00.016Z', '42.50', 'EUR', '2027-01-15T12:00:00.017Z', NULL, NULL, NULL, 0, NULL, NULL, 1800014400016, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (114, 114, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 2, 0, false, NULL, '\x00000000c9f0b0e7d7c1b7b461e3976ded5a266e', 'answered', '00000000a4d94ff66bd391081f9e0967', '0000000052d637134de085fbd9451696', NULL, NULL, NULL, NULL, 'collections', NULL, 'paid', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405130,"leftMs":1794870,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (153, 153, 1800014401000, 1800187201000, 1800014401000, 1800014401000, 2, 2, false, NULL, '\x6b4a0a414d569529f13348da70ca2acd5244266e', 'unsent', 'kSoUp/Y/TJF', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '7', 'kept', '2027-01-15T12:00:01.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014401000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"firstAt":1800014401000,"heardAt":1800014401000,"storeKey":"266ea0cde5a31a068c1ba332a5923d1f","isVerified":false,"receivedAt":1800014401000,"id":154,"bytes":5588}');

INSERT INTO nexo_once.heartbeat VALUES (1, 1800014401000, 1800014401000, 'manual', 600000, 0);

INSERT INTO nexo_once.kept_advices VALUES (154, '\x6b1e05eb56d017e65e0f4984c2639e6b4ce7f1d84a51e5496b0d1ff8b37e56deb9449e44ce7245d6fce5c07374fa0d02974ce9d665f13fe851a7f7151ec8010735b950ee348b8bc5c3749c2e4952aaf9b852e102ae3d1e3a21454cfce2f4477788a91f1aaa7b01e6fb47f45378f7135ff4bf59fe39d04fdc701168561129ec46c423fc317c3ae00db39f688e2de5939a2a20bbb27ce1b1b09f3d20eb28bbd3a8d210a17f5e05657d1afb0013578083afd446b177a9ee1a4011cf69ca7c05a430359845f4fa3d01ead03d4789b0cf569d0ae2057816cd5d6c6b16dfb7b2068bbc627247814f40af126d2965e04d48e008cadc8826a8b2bb6e9ce025f17d90235a343cd34dadd6d835359e2a1acc85ca8d611cf23f9cc3549c3aca74de9644b2b8a7d98f41ab73518437ba2e153a2f87a62c11e995dbe35d59d88868b171a75570b63660caa3d21e2345c7bfb3836453a624d0c605b747467451559997444d770962c814e52b67688755954d0c5857db2ad1738a24f3bf013d54b3b91b36cb69cae3c5a105a4d4e15fe35ae3a0e71cc8450cdeffa85bae11e8226d81e0eef370e8d04e82f844da1c4e163f706a3151b347e954b3f2c52481726ccbcadd35d6e749b75ad220aa91006bac64f23c5109e185cebe9f5d3d6d4cce0b72b494504160c0880092d434bb02cf1497f2c96416d44691c1744ec10f4087e8a66bed2a75bb2f07d97af04bcb1eb721fad0440bdcd398ac1b2dad3ad5f985b795e6ef9a4e40190b642a9b4b725e93b471f76605d0e6f60c8ef3441c24586b22b426a82589d15db282610ddd0971570c59bbdbcf4ec0f4ad5e46373deb0e5b8962470dad9a0d9d3bfff35ffed8d844503887336ecab8437595d035b401ab434d3cc4e44fbdaaac45e782f35aa68fc8a0f15a1bef515afdb4a37d36c9a61cbe5be171c565e305e0af3e8cfbddce5a072b979179e620923e51cf4b47595c03e7054b349069acbf2a138f57fd81ba69b7e22e104e442850fd846ba00d345ba317e54c9e3937c1a82cacac5b56f306466bf2ec50633d3adcb180a2201350be04b17e0a13064f2d2b13e4ff80a23f063c80f0f39ffd595a76d598991842ea8d2969b4d38b5a442f5b8e3cd591df7608c725639968bfc1c945589e43ef4cf26745429d06dc5604cacd04d5526aa11a157e8770a0d16d2c12f4570ddb030d85d6d853f457dbda4e1762146bb71434c04c720220aafbbf5446dd337ffcbbf840e203efac3b19155ddf8816577e73e19a78485bac012b04d10dcf9faa56697e7df579cd086c8ad425c7b2f3f4c64ff8d43ea59d4394f6cf24fe0d0fc8149e319d905bcbb54840de4cb261a818b872a22826527cae7bd1f4a4e759b6c1ca786c');

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('7d6c5901-19e2-4ac3-8db0-5ae438e4b843', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:03:39.198137+00');
INSERT INTO nexo_once.replicas VALUES ('71a637da-7f27-4536-b8a5-075baed9e2e8', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:03:39.516724+00');
INSERT INTO nexo_once.replicas VALUES ('fbfd1a35-357a-4977-91d6-1c4122ba962a', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:03:39.688525+00');
INSERT INTO nexo_once.replicas VALUES ('d646b579-d641-42c9-b248-9072de914d0c', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:03:39.781136+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\xd84593d5fff8aae916311930c32ef782afee451480976b8173f377f8569ca689d2bbe5b46b5eb63f8a90e2e69fe3352c4611d849671bf4b1512f901bf152bd98e0720ebceb3a70635fc2315b48614491d09b071a8f0cdcc5fbac1856f47bd53c9d52739de8690c3e7ecb51e3598c76b951de42c1d794b4c0f2999854896040069da7d440a78407fff5a40ff7ebd3cc2af1bb980a6cfee0fc0a509480212f703b342fec55');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\xa0f18f03ee217f0faa9a5ac2169a21fc18c6bf0c5ddbbc8a017fdfed79f2a3d44f81f14fb1331567fd48266a087b3dfb0d43ce083fcf4eeee899f0492736f985f564e4d85d56d9ec973541d006ef9c91f56291b65da30edec67cab41f36e34c5d9bc7b1777641fde0953dfb1eea587be6b55142207a40f63a56a5bc5fb3bbbd31b05cf9195ac82d1b897bdc88c69546003f1dca67320e557c6e8a5f1');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\x7f16643cdd1e46bf7afecf67b5814a2ccbefcbf5872e8e718844cca3096cccc43b882b8cb156061338435ed9151bbfca664212fb5c7fd7bd7c8543fe33b8e652e9bfc2f004905097a10ac7f704f498d610c0537d85b5e9a83a478b8347989eb392e7f0c4e1edb133017a4c0e84c9b133d0d21049cc33f395d2c2c7535e3e575d547c5fef2a6c088feeb6cf5ea79684c491615e2db180ab3905647557f676');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\x2d9c19f41ca61d6ade272bc44194b8b0f9cb33b5f9635a876a6651a4088460233ee5ceb3aae65f138e04fbf5ccb5df624bf29d0b24a096f0ff99de1047d69f08ea8d16843300364b1e43b42d77c19a36bd1e2d00a7fd37130ae96df0ad84637fc64a7b7591b2e8bbf59975a20f03d3a10f1b1899d4d1c229fd4d0d5eb8193b6c0f1a3811f9211932573ab319089405ee855d9e8471c0831412aa880a');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\x406bbd659818fd8ea0a89857a1339f91ef330717c94eedb8d4628f1881b884d28c67522f121d146e4b2f4fd5dceee0f68ec8a54bd6c12fcb40d1987c3ad91b592ecd3dab9ae90143a2fef7eee7569505b02996d4353face6826a2dec3694c17d459d91c0fdabdf4da87cd854917a9ea3e10aef6316d5d9d294a0904b14291da6f9ccab3eb72f7067baf418e3745fcc53f166d99bbb8e98f8af7f20a587f33a3acc');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"c2ee892de6613e1a2f1b3eddfb45e26dd59560c624a1a65be82691d32a4c57d5e44ae44e6df1424db147265472c2f8bb8ebbdcb795a4bbe6918d7b9a"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"27807f2df63d644376d2c342f7bff8d2d175c7f76e92ce5d2fff3d80a69a65689f5ed62e2f4dae6a9aa9ed8564f4f875c82284808cc43462653eb416","removedOn":null}}}');

INSERT INTO nexo_once.sale_marks VALUES ('gap', '', 1800014400999);

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (8375, 17);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (220, 18);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (700, 19);
INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (1180, 20);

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

