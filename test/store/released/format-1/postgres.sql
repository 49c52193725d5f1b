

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

CREATE FUNCTION nexo_once.commit_batch(replica uuid, its_epoch integer, ours text[], seen jsonb, writes jsonb, sealed_bytes bytea, notes jsonb, new_marks jsonb, tallies jsonb) RETURNS integer[]
    LANGUAGE plpgsql
    AS $$
  DECLARE
    moment bigint := now_ms();
    stale integer[];
    claims boolean;
    is_whole boolean;
    tally record;
  BEGIN
    PERFORM pg_advisory_xact_lock(1853386498, hashtext(replica::text));
    IF EXISTS (SELECT FROM replicas WHERE id = replica AND epoch > its_epoch) THEN
      RAISE 'the replica has given up this commit';
    END IF;
    PERFORM pg_advisory_xact_lock_shared(1853386499, 0);
    PERFORM pg_advisory_xact_lock(1853386500, number) FROM (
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
        AND state IN ('sent', 'unknown', 'answered', 'answered_late')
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

CREATE FUNCTION nexo_once.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$ SELECT floor(extract(epoch FROM statement_timestamp()) * 1000)::bigint $$;

CREATE FUNCTION nexo_once.renew(replica uuid, new_epoch integer, ours text[], lease_ms double precision) RETURNS boolean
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
        SELECT id, key FROM entries WHERE listed = 0 AND state <> 'sent' AND expires_at <= moment - summary_lifetime_ms
        ORDER BY expires_at LIMIT step FOR UPDATE SKIP LOCKED
      ) AS oldest WHERE key IS NULL OR pg_try_advisory_xact_lock(1853386500, lock_of(key))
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
        SELECT key FROM marks WHERE of_request AND expires_at <= CASE WHEN evicts THEN 9007199254740991 ELSE moment END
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

ALTER TABLE nexo_once.audit ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME nexo_once.audit_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE nexo_once.entries (
    id bigint NOT NULL,
    attempt bigint NOT NULL,
    sent_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    heard_at bigint DEFAULT 0 NOT NULL,
    changed_on bigint NOT NULL,
    arrived_on bigint NOT NULL,
    retransmissions bigint DEFAULT 0 NOT NULL,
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
    currency text
);

CREATE SEQUENCE nexo_once.ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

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

CREATE TABLE nexo_once.schema_version (
    version integer
);

CREATE TABLE nexo_once.sequences (
    name text NOT NULL,
    last bigint NOT NULL
);

CREATE TABLE nexo_once.store_keys (
    fingerprint text NOT NULL
);

CREATE TABLE nexo_once.usage (
    bytes bigint NOT NULL
)
WITH (vacuum_truncate=off);

INSERT INTO nexo_once.audit OVERRIDING SYSTEM VALUE VALUES (1, 37, 1800014400000, 'processed', 'test', 'asked');

INSERT INTO nexo_once.entries VALUES (35, 35, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 2, 0, false, NULL, '\x6b4a0a405f411def8dda6bf34a0791dd839a266e', 'answered', 'dMadrGfsnMA', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '2', 'é1', '2027-01-15T12:00:00.003Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (37, 37, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 3, 0, true, NULL, '\x6b4a0a405ea63483cd97972d095c74083982266e', 'answered', 'lsXCzERa9rV', NULL, 'DECL', NULL, 'POI-0001', 'POI-0001', 'FCMV', '3', 'é2', '2027-01-15T12:00:00.006Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (72, 72, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 2, 1, false, NULL, '\x6b4a0a40b75108cfed1faa14dd56cb0acccd266e', 'unknown', 'x6hvP9ZDgbc', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '4', 'é3', '2027-01-15T12:00:00.009Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (74, 74, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 2, 0, false, NULL, '\x6b4a0a40694f4775d7c88a923ccfc4f3c78d266e', 'answered', 'dULTqpFUQU7', '["cUJxiY9x9ur","verified","K1","1",[0,1,8]]', 'APPR', NULL, 'signed', 'signed', 'FCMV', '1', 'é4', '2027-01-15T12:00:00.000Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (76, 76, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 2, 4, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', '/Y9CEAa07jc', NULL, 'APPR', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (79, 79, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 1, 2, false, NULL, '\x6b4a0a40bf2023f35fedc11a01efec967d53266e', 'over_limit', 'PGimJ8/TNMl', NULL, NULL, NULL, 'POI-0001', 'POI-0001', 'FCMV', '6', 'TX000006', '2027-01-15T12:00:00.016Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (1, 1, 1800014400000, 1800187200000, 1800014400000, 1800014400000, 1800014400000, 1, 2, 0, false, NULL, '\x6b4a0a40bdc172c7151f68d12243700c6292266e', 'answered', 'dULTqpFUQU7', NULL, 'PART', NULL, 'POI-0001', 'POI-0001', 'FCMV', '1', 'é0', '2027-01-15T12:00:00.000Z', '42.50', 'EUR');
INSERT INTO nexo_once.entries VALUES (80, 80, 1800014400000, 1800187200000, 0, 1800014400000, 1800014400000, 0, 2, 0, false, NULL, '\x00000000c9f0b0e7d7c1b7b461e3976ded5a266e', 'answered', '00000000a4d94ff66bd391081f9e0967', '0000000052d637134de085fbd9451696', NULL, NULL, NULL, NULL, 'collections', NULL, 'paid', NULL, '1500', 'XOF');
INSERT INTO nexo_once.entries VALUES (114, 114, 1800014400000, 9007199254740991, 0, 1800014400000, 1800014400000, 0, 3, 1, false, NULL, '\x00000000f0cd68b6da286c24ad5fea03b068266e', 'unknown', '00000000781c22c4db78ccb148e12599', '0000000052d637134de085fbd9451696', NULL, '{"at":1800014405484,"leftMs":1794516,"calls":0,"absences":0,"exists":false,"answeredAt":0}', NULL, NULL, 'collections', NULL, 'doubtful', NULL, '1500', 'XOF');

INSERT INTO nexo_once.marks VALUES (1800187200000, true, '\x6b4a0a4018e97a3b9624244e4dd1f9ad');
INSERT INTO nexo_once.marks VALUES (1800187200000, false, '\x6b4a0a407b0c54f238ef9a3588af37b6');

INSERT INTO nexo_once.responses VALUES (1, 1800187200000, '\xffdb696524fd9eaf38475ba733739b579b8eb6cf2930339e2bdc36490f940d4aee0fc97071c413f336496ec92f96f4882e0d31e7f1b7a70dcab223bc33720f8e72e640f4ec8470c44b1feb9b4f3cdc7f223f4b26e1b6861950605adc5e03237dd1daf804865b02a30327172566d2fdc32bba292e58feff0637fb377ae6b446f28caa88fef1eaf80cbea4c35a0c634a76831576e1fba3df5cb6d6e9f72a84a5a0b31328c76269915d5e6694349eba17b9df1c5dcd2fbb4b0910c7fee99c89ceeac051ec07afff4e340d1239e321f9c6b9e253b86b4914734c401a354af2fdfad22a38ae961ba406265af7abca27d007092622488a7ee781901d060df0a397228f9f037f0b84697361c6e7f4555b5c7035ac5fb770dbf7c0c5696fa4ec00d8273efc4a958e3b1c815be0117c9862b4b13d1744de7e9ad6b8bea2e410b4390aad8893a3b93e7cfffeb2c318e4ec8ec2f08eaa17fa6f0dcf65e8606dd4ccd33176e4e3f4caef11a40028cc4714f44b14bd4aacf78dbbcc760116df1f615cf4e6377243d82e56be5513f5a79aeae75961c11087e3cd4bd9b2c72270');
INSERT INTO nexo_once.responses VALUES (35, 1800187200000, '\x70fa042d454d5f585efe1c7c16f36cb9d6d6605e1e8936794dbf5336d765ce452edd84fea1daea8d6d412930db6c0055be262891d945db2c6cc0266c90739015be3d6d6d05bd2792e827ecc27e62b867750cd02ad04095b983b57e94a2c8df6f89dbdd51196f06b0e99b0c03b11b76385b8c9a481d3249b25db03cd7812c49eec9a58c1e67a9cb5eaec353912e4898ee7122ed6f328eafd25947086cd829ecd8988a6d5d862c3dc33974f98ade07a3d45133989e64222dfaae8e5a7cbbada0c68fbf5b315ed96c70f0679b5924b5f0ed4c828325a9f75cf88e21793413e5e5f923f4607c3615f1ba4cdf3883db2e4db3fa5e94f47d00883f6368639bb3cf87467529f10f30d85de2c88b0cb456fa8583e6cd15b19c5919eca7777fa56348a28fa7705c3f4964e78d14c943094966caeb26dbddb14bc5f3b53ef6e40ae63e17cec9499ffac7bd51df95b594813c80d8d88ecfba496ea79eea73c676650cf30a3787e35278aea4b6c033e0125d03f4ebe2cbf4e2c93018571495266a97fe54d07ca3c507d755e929ee04011aba4903fdb1d89e4e30e2e0f1a281540cac1b1aa3f201d053bdf5aa80378d9d24ed2fc487e8bb37827e9267a96fbb9cb647af5fe10561239e8efbb825e42e9c1c022f634642244ce4e3a43a26f83cb519669355598db70f90ae87955f76d96b813fe86ddcea51670b199e7fd784063570acdcddd07113cc79c4b8b5846f116a5c71966637c0cceaa4725161080f5a0f8c653efa414ff71a1409398dfde5d54c5e967252d0c34a7073f0210cc27ead511f445f9d2b');
INSERT INTO nexo_once.responses VALUES (74, 1800187200000, '\x9745e671dcdad47729008368a801ca933642103f70c2d6327268db29dcc621f86980683aa21488ebebb6265cb39e5ed53bc416b48bb0e86bf104fbf0af9807fc5ff17f4c02cdc0c1076ab1e2b932c061117cd12617a49be26fb1dfa6da119314f039398ad9381f9530a68accf3ce26ea799fbff6c6c6efeed2ff85c916ff45416b5afaf436e0ca0844b516f0b2026e311a0bb86c24ef6684165cd4cff510b54186221fc52acc38046dc4eccbc4a74eaa07d565947bc6c0331a5bcf5bbf294bea3a5196baaf7cd5ce7e7bc0e182273174bbd3a242d5eebb9388afa253fb5ded3a027235d4462bfd84b1191d823598b24b6811221285229b4ede3550f227064e50c28f417df8591bfcf2c5852aa0cca1b2c8a80bc4654f79f4e9c5590c6ba8c6d306774cc3aae3a715d74af7d37dc385d1268c46e08e6e2843066d215657278c2999eeabc8e4bb00db343037912292ea033c60771a2a124c61fa19d627ade0cd25af0eb4983ec918bc00b51799722b967e664c9918383e45075bcf4252dedc6f6e3234be0fe7a13af2d9ad7b02c86ad9a1b57865a1d6');
INSERT INTO nexo_once.responses VALUES (76, 1800187200000, '\xd3691936d024906811d6b9bca3b8ef784b8fba616ecec043519a158dfad21636d426ad15f3f92759e00de2249b0395ca7665d4e9a977069660a7e235e3ef02e3435ab9be5c763862ab5620b7ea5abff9d63b243a1af9e93377d49b74ef6ca3cf6a6d1718f5539a19a5e280be446819ae39d914c1195f9f72119d221ddfe13f4063943fdea1f6fed171a51e2a6f27864fe553e5974c4d05e44a52595e7c363a8c1ff378b1b5af2f28fccaf97ed9a3ed1e3c9561df21339cedcfccddda54d273f7054aa4aa370ba83f1bd5011f139f24673169c0a1daaa4cdae20f1258503cfc3be9c034abee1a7812e6957bc0f9d9c403f39d12db02740ab31ffdef0616f065fba143db2ab3d5e9be95aa633c0e0134ffc1362396bb0bac20677bb79bb1eae185bf4c448fcfe16f1f245d96683fb2b0e59aa3305ce6a42a945a4783d026ae75d49e00f0c4dd017002eec77698295b5247dd647163813a03a0d7c470d7f4fb2385da246e237076f5a2ad44c7ad02219bed76789b6f8c223ddc3a7cc8b9a2681d1c09b05895eb83e6320d2bd3c4e9c2ac2ce9bbdfd421e670a5b7');
INSERT INTO nexo_once.responses VALUES (80, 1800187200000, '\xfaa05f12c5f3a0ced3340079679f2cae7371ff8b3e91a73bb5c3be605935c5c6b02796b07c1f2bea537e847383fab213e71a1dec31ff2abcdc8786cc27b32dc0c6667be6a4c14c8cde3d477ae4f3f86ec756ee7b7f2568901689627358ea20c914cda6de6a9d9ae332c80c7f89dee2ccf14a27d99626aa83ed1c318a9505fc4e6c8843d5258efed95ba98185faadad90bf1ad310177d56ad74df08b165c7f19ed08b2787a160c2674bbc309e6683d4cf2f');

INSERT INTO nexo_once.schema_version VALUES (1);

INSERT INTO nexo_once.sequences VALUES ('COL', 1);

INSERT INTO nexo_once.store_keys VALUES ('266ea0cde5a31a068c1ba332a5923d1f');

INSERT INTO nexo_once.usage VALUES (9555);

SELECT pg_catalog.setval('nexo_once.audit_position_seq', 1, true);

SELECT pg_catalog.setval('nexo_once.ids', 117, true);

ALTER TABLE ONLY nexo_once.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (entry_id, "position");

ALTER TABLE ONLY nexo_once.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (key, of_request);

ALTER TABLE ONLY nexo_once.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (id);

ALTER TABLE ONLY nexo_once.sequences
    ADD CONSTRAINT sequences_pkey PRIMARY KEY (name);

ALTER TABLE ONLY nexo_once.store_keys
    ADD CONSTRAINT store_keys_pkey PRIMARY KEY (fingerprint);

CREATE INDEX advice_marks_to_sweep ON nexo_once.marks USING btree (expires_at) WHERE (NOT of_request);

CREATE INDEX entries_by_key ON nexo_once.entries USING btree (key);

CREATE INDEX entries_by_poi ON nexo_once.entries USING btree (poi);

CREATE INDEX entries_by_reference ON nexo_once.entries USING btree (tx_ref);

CREATE INDEX entries_by_store_key ON nexo_once.entries USING btree (substr(key, (length(key) - 1)), expires_at);

CREATE INDEX entries_in_flight ON nexo_once.entries USING btree (sent_at) WHERE (state = 'sent'::text);

CREATE INDEX entries_listed ON nexo_once.entries USING btree (id) INCLUDE (listed, arrived_on) WHERE (listed <> 0);

CREATE INDEX entries_to_sweep ON nexo_once.entries USING btree (expires_at) WHERE ((listed = 0) AND (state <> 'sent'::text));

CREATE INDEX request_marks_to_sweep ON nexo_once.marks USING btree (expires_at) WHERE of_request;

CREATE INDEX responses_to_sweep ON nexo_once.responses USING btree (expires_at);

CREATE TRIGGER added AFTER INSERT ON nexo_once.entries REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('700');

CREATE TRIGGER added AFTER INSERT ON nexo_once.marks REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('140');

CREATE TRIGGER added AFTER INSERT ON nexo_once.responses REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('1');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.entries REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-700');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.marks REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_rows('-140');

CREATE TRIGGER deleted AFTER DELETE ON nexo_once.responses REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION nexo_once.count_responses('-1');

