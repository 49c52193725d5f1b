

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

INSERT INTO nexo_once.audit_head VALUES (1, 10, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"1edf40f598a967f9fbc192087e259044cca16452760728e95d8a486f07de8fd30c0f9eca3015af2416ca90edea824106aa37a31a79f814d24419e71a"},"firstId":1,"hashBeforeFirst":"","lastId":12,"lastHash":"1c727f96a96486c0ded31afe052182b9d898cda0a10bb34a3f2df04f5f8c8da9","loggedId":12,"losses":0,"mode":"enforce","settings":{"store keys":"266ea0cd","upstream":"http://127.0.0.1:30805/","protocol":"nexo","store.lease":"15000","hold":"180000","retention":"172800000","summaryRetention":"2592000000","retransmissionLimit":"5","whenPending":"auto","repeatedOriginal":"auto","pois":"{}","macKeys":"#9eaaffbcc14e","nothingToReverse":"","delivery":"manual","deliverAfter":"600000","statusUrl":"","poll.after":"[5000,15000,30000,60000]","poll.recheck":"5000","poll.giveUp":"1800000","qospay.wait":"30000","qospay.merchantHeader":"","qospay.paymentPaths":"[\"/api/v1/payment/collections/request\",\"/api/v1/payment/funds-transfer/initiate\"]","qospay.safePaths":"[]","qospay.statusPath":"/api/v1/transactions/status/{transRef}","qospay.absentStatus":"404","qospay.absentText":"","qospay.succeeded":"[\"SUCCESSFUL\"]","qospay.failed":"[\"FAILED\"]","limits.duplicateCheck":"15"}}', '764e8455d315819e38fe3e365334a5702095aca5cef9b2e38467baf9ee64c4e3');

INSERT INTO nexo_once.audit_trail VALUES (1, 1800014400000, 1799035968837, 'init', 'root', NULL, 'init made the store', NULL, '{}', '68985fe1b180d75a48c7ddcd05885f37ec6983d37e66e31c36fc74b5e1c16359');
INSERT INTO nexo_once.audit_trail VALUES (2, 1800014400000, 1799035968897, 'mode', 'root', NULL, 'a proxy started in enforce mode', NULL, '{"from":null,"to":"enforce"}', '2ff79cc9f5a4da0fed08614c58499afa5a4ee3c7b5066b4c5053b1e2093da9a9');
INSERT INTO nexo_once.audit_trail VALUES (3, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:30804/","to":"http://127.0.0.1:30805/"}', '61e840a667cf67728bbbb10e09d69e1cdefd19e8965f93dfeeef441c3038b87a');
INSERT INTO nexo_once.audit_trail VALUES (4, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another macKeys', NULL, '{"setting":"macKeys","from":"#29b57e2a25b7","to":"#9eaaffbcc14e"}', '84f0fc85cdcaa6fbf7d3dc97ddc378947496baa3475a1e96756302fb851b261d');
INSERT INTO nexo_once.audit_trail VALUES (5, 1799035969170, 1800014400000, 'processed', 'test', NULL, 'asked', 38, '{"poi":"POI-0001","function":"FCMV","txRef":"é2","amount":"42.50","currency":"EUR","rspn":"DECL"}', 'c44d90bfe4f6cddb5f57a79604b9f0ba6f7dde6d739dfc407876916cd89f0779');
INSERT INTO nexo_once.audit_trail VALUES (6, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:30805/","to":"http://127.0.0.1:30806/"}', '321b72627c40ca254c3ed33e7412d59cd58197fde9dc20ce2750c430343c5c02');
INSERT INTO nexo_once.audit_trail VALUES (7, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"nexo","to":"qospay"}', 'abdc1e3a09e19c342c11cd6a4eac9b1cd98b266e6545f6813ca319d22dfb67b4');
INSERT INTO nexo_once.audit_trail VALUES (8, 1800014400000, 1800014400000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"30000","to":"1000"}', 'bf62d9a63265b0662fd3770d5144e9757cbc90b8379518e151aa96ead591df44');
INSERT INTO nexo_once.audit_trail VALUES (9, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another upstream', NULL, '{"setting":"upstream","from":"http://127.0.0.1:30806/","to":"http://127.0.0.1:30805/"}', 'a422eccbbac103d206b4d69a04f069c9bfa0a1345a07fa116fb34f1c24206913');
INSERT INTO nexo_once.audit_trail VALUES (10, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another protocol', NULL, '{"setting":"protocol","from":"qospay","to":"nexo"}', 'd0ce1c8c39825df00a92fd58c10e441beab72a19b2cab340afc179545e3b8af2');
INSERT INTO nexo_once.audit_trail VALUES (11, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another delivery', NULL, '{"setting":"delivery","from":"off","to":"manual"}', '907028193e125f044c9e1d65d0b022c1c791dd8643c6ddbaaf52b45383c581b4');
INSERT INTO nexo_once.audit_trail VALUES (12, 1800014401000, 1800014401000, 'setting', 'root', NULL, 'a proxy took up another qospay.wait', NULL, '{"setting":"qospay.wait","from":"1000","to":"30000"}', '1c727f96a96486c0ded31afe052182b9d898cda0a10bb34a3f2df04f5f8c8da9');

INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 1);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 2);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 3);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 4);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 5);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 6);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 7);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 8);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 9);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 10);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 11);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 12);
INSERT INTO nexo_once.commits VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 13);
INSERT INTO nexo_once.commits VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 1);
INSERT INTO nexo_once.commits VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 2);
INSERT INTO nexo_once.commits VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 3);
INSERT INTO nexo_once.commits VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 4);
INSERT INTO nexo_once.commits VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 5);
INSERT INTO nexo_once.commits VALUES ('63e1e65b-f34d-4579-9010-6d4df1c32904', 1);
INSERT INTO nexo_once.commits VALUES ('63e1e65b-f34d-4579-9010-6d4df1c32904', 2);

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
INSERT INTO nexo_once.entries VALUES (116, 116, 1800014400000, 9007199254740991, 1800014400000, 1800014400000, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405486,"leftMs":1794514,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF', NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO nexo_once.entries VALUES (153, 153, 1800014401000, 1800187201000, 1800014401000, 1800014401000, 2, 2, false, NULL, '\x6b4a0a414d569529f13348da70ca2acd5244266e', 'unsent', 'kSoUp/Y/TJF', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '7', 'kept', '2027-01-15T12:00:01.000Z', '42.50', 'EUR', NULL, NULL, NULL, NULL, 0, NULL, NULL, 1800014401000, 'sale', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"firstAt":1800014401000,"heardAt":1800014401000,"storeKey":"266ea0cde5a31a068c1ba332a5923d1f","isVerified":false,"receivedAt":1800014401000,"id":154,"bytes":5590}');

INSERT INTO nexo_once.heartbeat VALUES (1, 1800014401000, 1800014401000, 'manual', 600000, 0);

INSERT INTO nexo_once.kept_advices VALUES (154, '\x697c1073287ee863ba90721492fd02d4e5b002cf3f105bbcd69fc04169911851082a2c792bb38d3f787a7d8932bcf33d02725d43965672759e2e1a502d927546e14239aa664fd8a7f711abcdbac363454419e737f9cd9b555ec058ae5bceb28c83db24fa8cc1b68f53b35ebd961ffd0db29fe8af9dfeec6e648e16a7471a7ed050a7c9b8a2b03f46805cc8b16edc03576b8c5df4e2f7f13eae5269bfda854d15280c21ba14c6d4630ea3be097459a0b402901b80c1ad61d4a0aa0a94b93582f26edf42f18394a5846081fd67e99c748900204a6704804405f138f6c3c9010df830fac1cd1a6e1377db6d09653b9c3471e4fae7a6010fb9d7f44b828c474f40f4be2bf9fdbbf1e60c9c58d7ab0ecb61ebe52aa06d62b41c43c9a9195961b3a8819850eb6e000994fca0c2cdaa5d3d22cf6ddf2cac4a2dd7610801c6011da1120a358c35642aa5bfe009d338990ca1e762e90e36593d84e081198b34f18a4e337a6c4a514dc0024e18ef642fe8b1fe5e02fbecb152d9bae143be538ad6fef853c0a2858aba1c0214460f2314e931d9f43f8ceaae34765d4d9140950e1f0811c636d2e1247475ec1bfc9b0f4f9e6375ab80d5cc58fd8767086666b3f55b6374f613f11353a5e2398d5b0fc65de9e542344fd59afd927cdf5805faf0a5c4e29aafe7568d88789c3500af3e2a0608df72a79479c414e472257da8ba9dc8c0b08c87c8e9b26921eb612985de4bb1ac66fcd7395abeefdaee3b6185ea330b37c472c54a3856972db61fb323b9e8cc47b79aa402f7cb4b0970a9d325e6cdee0320175fdcfbeefeea2fd978f17ce83c47dcae61573e2c844c4bed344418ce50cf128519aeed0152fcff3e96bf0baa99d9032454a13045d36f95cbfbb7ce9887fc182377cfe9fbd9ce82614344d919e219e73f433c56133fcaacb326464c7ecd5b8afd28556965ef113d58f58e8df059a6d19b653d2f9cd9b6b6f5e8554d8c54deb05e2706b95483e941d50a6f623f72d5e8dd6d6babdbbbc5063619f248ed41934b0acc870160b939b10f3d7244a7437b77960a72db3fb2d58f0fa8d99c36a79ccb92a053bd5cabae009ec8f5d39b0fa045478f530aa27be268c56a0262df92fe2ed615870dc20b6d9c2740f5313f209325afc7d01d1d0ead57fbdae46f9b984f4227bcb220b8702b9a9e034bfb4004b7c23c14bdd4e5e5b9b59c6a048725a13e4ebacfee23b7cf7a799d55fb4dbf7a768f03ee50da80aa5f632cecf5de4c66a05b43699a855b6aad0c95fecc0752d6cfd3ae4873cb1018d2e137aa64556e7e2e88e4ec0bd84791aa877c4a1c434976b809245247073dc08649fe76d17f0e1f2cda4371e3c05ff16bba21976e4c9676e0936b7911183736600a94');

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.replicas VALUES ('2ddb9aa9-d1e5-4af5-89be-bb13a1128b47', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:12:48.908089+00');
INSERT INTO nexo_once.replicas VALUES ('8138833e-1ca4-4bfa-8df0-4394ef34ddc1', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:12:49.252238+00');
INSERT INTO nexo_once.replicas VALUES ('55de1391-95ac-4c7f-9227-8d645b89d941', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:12:49.423266+00');
INSERT INTO nexo_once.replicas VALUES ('63e1e65b-f34d-4579-9010-6d4df1c32904', 0, '266ea0cde5a31a068c1ba332a5923d1f', '2027-01-03 04:12:49.52476+00');

INSERT INTO nexo_once.responses VALUES (34, 1800187200000, '\x210100fa71104eb73db2d2bf809c56ea4eb9553c71b475f2b7535b971983c44c3fc752ec9327e270ebcf1712c54b7820dd38259aea6353f22d1b1abb21f5090ce93bb3f070e2e83f4917f610e837d84fcc70679d9a28b1bc50710d080661518b05d7efd40e613ab104b3a34fa5f2cf9ce69f190f75d88f791a527beae5c9be4861045eef5840914f13adfff57faebf4c267de021399d8b14873006e8ef628dba4c38');
INSERT INTO nexo_once.responses VALUES (36, 1800187200000, '\xd3685fb2844db782bb4a2ef1f1e24c2e140ecf1b805168b4dc78b1072c118173b7a56b85cc8b0b59af63a37f34fec54944a1438d3e0c6e828ed75218c81a505a7d7aeed310cd2c1640bb3b24ab9b0de5a2337f3710af81a5104ff63ca028cdab8d7dba624f11d58b5e59b136113d30ca45e6fd5862bf3614d79e4ebac91a544bdf18bf47c75531e745a72001ecd32dbc95fc3fb1e1428c447839d0');
INSERT INTO nexo_once.responses VALUES (75, 1800187200000, '\x27be9639caf7ca927f9085e133e06d38c6763b522cc43a9563fe2124a7522f9c86405ee0caf3bf45128c79708d8c511a781b2ad25dbd2d3c82e88ffdbd1668e5a1320d542927bb57d74e3b029d9cfd2c2e95eb0df4608f939af67280194dcbf0250d9b2a69a2096552dfc25ba5a98d5bd067c875bebcd9389e1f9efd5d18d0bc6c1e97b7437d3e17312829451c71efde3a8b2fe8b98bc9f41d203f7f65f7');
INSERT INTO nexo_once.responses VALUES (77, 1800187200000, '\x6eea7a7204f4f6b83a6630ae969f1b8d7f7d80391f42bfd4ee0357821477dfeb7c796112d0285bb59015905c0f43e2c1f99cf46db39ddd6448a650fa32243461835ad6b6a5aaa72bc3b7b052d3af22ed86c180e2c10b6557287e9469a7669b77c2f34b946628b79f4ab94badb794885d40ede43b216eb2e30341532794d0727812ddb1fb69f97b99530387e9a10c71f7ca41d01624fefd44c8c48087');
INSERT INTO nexo_once.responses VALUES (114, 1800187200000, '\xbfbb662acb2e77d72ff2459fe83bfd2939943645799766b2cd8d81aff0a509749f6281943e60fb1035a8d3af5a5690b32307ab5777d96c45cb8024b686923f6de66c667956c0b095db9e2369ed0d0e7b110190a396075d914548458af3ae2fdd78255f989feee8faf27707aa765176ea31c4b390931650cbab073253658dd07f6e476ef1689fa717376ab7d4ae6c1736ba05cf0e6533c1915875e439bd52e4e832');

INSERT INTO nexo_once.retired_keys VALUES (1, 2, '{"seals":{"266ea0cde5a31a068c1ba332a5923d1f":"97ccbf95995e2332bbc5633f031d13f7a6158dd7f806c659f9721892adabf1b2151e2bd4194f30c72f34d23f6a7dbe7625e71a41bdaaa171fec14a23"},"keptKeys":{"266ea0cde5a31a068c1ba332a5923d1f":{"sealed":"2f32befdbb70f8fd376c14177df4800e55c4ad297c27efb391c7611be1b1aa8ee5c0dec3f5d191a61b65c14ea15ca4d7bf98cd9741c470561c3c50ec","removedOn":null}}}');

INSERT INTO nexo_once.sale_marks VALUES ('gap', '', 1800014400999);

INSERT INTO nexo_once.schema_version VALUES (3);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.tallies VALUES (34, 1800014400000, 1, 1, 0, 0);

INSERT INTO nexo_once.usage OVERRIDING SYSTEM VALUE VALUES (8372, 17);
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

