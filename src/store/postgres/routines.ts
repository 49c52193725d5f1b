import { Lock, MATCH_LOCKS } from './locks.ts';

/** The functions of version 1. Each call is a whole transaction, so a replica that stops between calls holds no lock. */

const BASICS = `
  CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

  CREATE FUNCTION used_bytes() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT coalesce(sum(bytes), 0)::bigint FROM usage $$;

  CREATE FUNCTION lock_of(key bytea) RETURNS integer LANGUAGE sql IMMUTABLE
    AS $$ SELECT hashtext(encode(key, 'hex')) & ${MATCH_LOCKS - 1} $$;

  CREATE FUNCTION holds_under(tag text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
      SELECT FROM entries WHERE substr(key, length(key) - 1) = decode(tag, 'hex') AND expires_at > now_ms()
        AND state IN ('sent', 'unknown', 'answered', 'answered_late')
    ) $$;

  -- Whether a replica with these keys, newest first, sees all that others write, and they all that it writes.
  CREATE FUNCTION keys_fit(ours text[]) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
  BEGIN
    RETURN (SELECT coalesce(bool_and(fingerprint = ANY (ours)) AND bool_or(fingerprint = ours[1]), false) FROM store_keys);
  END $$;
`;

const RENEW = `
  -- Whether a key that is not among ours still matters.
  CREATE FUNCTION needs_other_key(ours text[]) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (
      SELECT FROM store_keys WHERE fingerprint <> ALL (ours) AND (
        holds_under(left(fingerprint, 4))
        OR EXISTS (SELECT FROM replicas WHERE writes_under = fingerprint AND leased_until > clock_timestamp())
      )
    ) $$;

  CREATE FUNCTION renew(replica uuid, new_epoch integer, ours text[], lease_ms float8) RETURNS boolean
  LANGUAGE plpgsql AS $$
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
    INSERT INTO replicas VALUES (replica, new_epoch, ours[1], clock_timestamp() + lease_ms * interval '1 millisecond')
      ON CONFLICT (id) DO UPDATE SET epoch = greatest(replicas.epoch, new_epoch), leased_until = excluded.leased_until;
    RETURN keys_fit(ours);
  END $$;
`;

const COMMIT = `
  -- Gives the numbers of the changes that are stale, and makes the others.
  CREATE FUNCTION commit_batch(
    replica uuid, its_epoch integer, ours text[],
    seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb
  ) RETURNS integer[] LANGUAGE plpgsql AS $$
  DECLARE
    moment bigint := now_ms();
    stale integer[];
    claims boolean;
    is_whole boolean;
    tally record;
  BEGIN
    PERFORM pg_advisory_xact_lock(${Lock.replica}, hashtext(replica::text));
    IF EXISTS (SELECT FROM replicas WHERE id = replica AND epoch > its_epoch) THEN
      RAISE 'the replica has given up this commit';
    END IF;
    PERFORM pg_advisory_xact_lock_shared(${Lock.keyRegister}, 0);
    PERFORM pg_advisory_xact_lock(${Lock.match}, number) FROM (
      SELECT lock_of(decode(key, 'hex')) AS number FROM jsonb_to_recordset(seen) AS s (keys text[]), unnest(keys) AS key
      UNION
      SELECT (SELECT lock_of(key) FROM entries WHERE id = t.id) FROM jsonb_to_recordset(tallies) AS t (id bigint)
      ORDER BY number
    ) AS sorted;

    -- Each statement from here on sees what was committed before the locks were granted.
    stale := ARRAY(
      SELECT change
      FROM jsonb_to_recordset(seen) AS s (change integer, keys text[], revisions bigint, last_attempt bigint),
        LATERAL (
          SELECT coalesce(sum(revision), 0) AS revisions, coalesce(max(attempt), 0) AS last_attempt FROM entries
          WHERE key = ANY (ARRAY(SELECT decode(hex, 'hex') FROM unnest(keys) AS hex))
        ) AS present
      WHERE (present.revisions, present.last_attempt) <> (s.revisions, s.last_attempt)
    );

    IF writes IS NOT NULL THEN
      WITH w AS (
        SELECT * FROM jsonb_to_recordset(writes) AS w (
          change integer, id bigint, key text, revision integer, attempt bigint, state text, listed integer,
          sent_at bigint, expires_at bigint, fingerprint text, credential text, code text, made boolean, poll text,
          summary jsonb, sealed_from integer, sealed_length integer
        ) WHERE change <> ALL (stale)
      ), written AS (
        -- An upsert rather than a join, whose plan would depend on the size that the table had when it was made.
        INSERT INTO entries AS e (
          id, key, revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential, code, made, poll,
          changed_on, arrived_on, owner, poi, initiator, function, xchg_id, tx_ref, tx_time, amount, currency
        )
        SELECT id, decode(key, 'hex'), revision, attempt, state, listed, sent_at, expires_at, fingerprint, credential,
          code, made, poll, moment, moment, CASE state WHEN 'sent' THEN replica END,
          -- An index cannot take a text of any length.
          left(summary ->> 'poi', 600), summary ->> 'initiator', summary ->> 'function', summary ->> 'xchgId',
          left(summary ->> 'txRef', 600), summary ->> 'txTime', summary ->> 'amount', summary ->> 'currency'
        FROM w
        ON CONFLICT (id) DO UPDATE SET key = excluded.key, revision = excluded.revision, attempt = excluded.attempt,
          state = excluded.state, listed = excluded.listed, sent_at = excluded.sent_at, expires_at = excluded.expires_at,
          fingerprint = excluded.fingerprint, credential = excluded.credential, code = excluded.code,
          made = excluded.made, poll = excluded.poll, changed_on = moment,
          owner = CASE WHEN (e.state, e.attempt) = (excluded.state, excluded.attempt) THEN e.owner ELSE excluded.owner END
        WHERE e.revision = excluded.revision - 1
        RETURNING owner
      ), responded AS (
        INSERT INTO responses
        SELECT id, expires_at, substr(sealed_bytes, sealed_from, sealed_length) FROM w WHERE sealed_from IS NOT NULL
        ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, sealed = excluded.sealed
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

    FOR tally IN SELECT * FROM jsonb_to_recordset(tallies) AS t (id bigint, count integer) LOOP
      UPDATE entries SET retransmissions = retransmissions + tally.count, heard_at = moment WHERE id = tally.id;
    END LOOP;

    -- A mark is taken away by letting it expire, so that one sorted statement takes all the row locks.
    IF new_marks IS NOT NULL THEN
      INSERT INTO marks
      SELECT coalesce(expires_at, moment), of_request, decode(key, 'hex')
      FROM jsonb_to_recordset(new_marks) AS m (key text, of_request boolean, expires_at bigint) ORDER BY 3, 2
      ON CONFLICT (key, of_request) DO UPDATE SET expires_at = excluded.expires_at;
    END IF;

    IF claims THEN
      IF NOT EXISTS (SELECT FROM replicas WHERE id = replica AND leased_until > clock_timestamp()) THEN
        RAISE 'the lease of this replica has expired';
      ELSIF NOT keys_fit(ours) THEN
        RAISE 'another replica writes under a store key that this one lacks';
      END IF;
    END IF;
    RETURN stale;
  END $$;
`;

const SWEEP = `
  -- It skips whatever is locked, so it never waits for a commit and cannot deadlock with one.
  CREATE FUNCTION sweep(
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
        SELECT id, key FROM entries WHERE listed = 0 AND state <> 'sent' AND expires_at <= moment - summary_lifetime_ms
        ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
      ) AS oldest WHERE key IS NULL OR pg_try_advisory_xact_lock(${Lock.match}, lock_of(key))
    );
    DELETE FROM entries WHERE id = ANY (due);
    DELETE FROM audit WHERE entry_id = ANY (due);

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

    DELETE FROM replicas WHERE id = ANY (ARRAY(
      SELECT id FROM replicas WHERE leased_until < clock_timestamp() - interval '1 day' FOR UPDATE SKIP LOCKED
    ));
    IF (SELECT count(*) FROM usage) > 1 THEN
      WITH folded AS (DELETE FROM usage RETURNING bytes) INSERT INTO usage SELECT sum(bytes) FROM folded;
    END IF;
    used := used_bytes();

    lag_ms := greatest(CASE dropped_marks WHEN step THEN 1 ELSE 0 END, moment + 1 - least(
      (SELECT min(expires_at) FROM entries WHERE listed = 0 AND state <> 'sent') + summary_lifetime_ms,
      (SELECT min(expires_at) FROM responses),
      (SELECT min(expires_at) FROM marks WHERE of_request),
      (SELECT min(expires_at) FROM marks WHERE NOT of_request)
    ));
  END $$;
`;

export const ROUTINES = BASICS + RENEW + COMMIT + SWEEP;
