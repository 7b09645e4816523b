-- The binlog.
--
-- A trigger queues each change without an LSN. Were it numbered there, a reader could pass the
-- number of a transaction that has yet to commit. Instead the proxy, through one backend for each
-- database, moves committed changes into the log before anyone reads it. Nothing else writes to
-- the log, so no client's open transaction can hold up the readers.

CREATE SEQUENCE sandbox.change_ids;

CREATE TABLE sandbox.queue (
    change_id bigint NOT NULL,          -- The two halves of an update share one.
    table_id bigint NOT NULL,
    shard integer NOT NULL,
    event integer NOT NULL,
    is_upsert boolean NOT NULL,
    column_numbers smallint[] NOT NULL,
    image bytea NOT NULL,               -- The exact row, in binary format, for streams.
    fields jsonb NOT NULL               -- The row for queries: SQL cannot read the binary format.
);

CREATE TABLE sandbox.log (
    lsn bigint NOT NULL,
    time_us bigint NOT NULL,
    LIKE sandbox.queue,
    PRIMARY KEY (table_id, shard, lsn)
);

CREATE TABLE sandbox.log_ends (
    table_id bigint,
    shard integer,
    last_lsn bigint NOT NULL,
    next_lsn bigint NOT NULL,
    last_time_us bigint NOT NULL,
    PRIMARY KEY (table_id, shard)
);

CREATE FUNCTION sandbox.microseconds(moment timestamptz) RETURNS bigint STABLE
RETURN extract(epoch FROM moment) * 1000000;

CREATE FUNCTION sandbox.is_logged(layout sandbox.tables) RETURNS boolean IMMUTABLE
RETURN (layout).properties @> '{"binlog.level": "replica"}';

-- Writing.

CREATE FUNCTION sandbox.queue_change() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
SET client_encoding = 'UTF8' SET timezone = 'UTC' SET extra_float_digits = 1
SET intervalstyle = 'postgres' SET bytea_output = 'hex' AS $$
DECLARE
    layout sandbox.tables;
    change_id bigint;
    old_fields jsonb;
    new_fields jsonb;
    old_shard integer;
    new_shard integer;
    is_update boolean;
    is_upsert boolean;
BEGIN
    IF NOT postgres_setting('hologres.hg_experimental_generate_binlog')::boolean THEN
        RETURN NULL;
    END IF;
    SELECT * INTO layout FROM sandbox.tables WHERE relation = TG_RELID;
    change_id := nextval('sandbox.change_ids');
    IF TG_OP <> 'INSERT' THEN
        old_fields := to_jsonb(OLD);
        old_shard := sandbox.shard(layout, old_fields);
    END IF;
    IF TG_OP <> 'DELETE' THEN
        new_fields := to_jsonb(NEW);
        new_shard := sandbox.shard(layout, new_fields);
    END IF;
    -- A row that moves is a delete on one shard and an insert on another.
    is_update := coalesce(old_shard = new_shard, false);
    is_upsert := is_update AND current_query() ~* '\mon\s+conflict\M';
    IF old_shard IS NOT NULL THEN
        INSERT INTO sandbox.queue VALUES (
            change_id, layout.table_id, old_shard, CASE WHEN is_update THEN 3 ELSE 2 END,
            is_upsert, layout.column_numbers, record_send(OLD), old_fields);
    END IF;
    IF new_shard IS NOT NULL THEN
        INSERT INTO sandbox.queue VALUES (
            change_id, layout.table_id, new_shard, CASE WHEN is_update THEN 7 ELSE 5 END,
            is_upsert, layout.column_numbers, record_send(NEW), new_fields);
    END IF;
    RETURN NULL;
END $$;

-- Numbers the committed changes in the order of their commits, leaving gaps. A record's time is
-- that of its commit, but never before the shard's last record or `floor_us`, which heartbeats
-- may have promised. Returns the floor for the next call.
CREATE FUNCTION sandbox.publish(floor_us bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    -- The backend of an earlier reader may still be at work.
    PERFORM pg_advisory_xact_lock('sandbox.log'::regclass::integer, 0);
    WITH taken AS (
        DELETE FROM sandbox.queue
        RETURNING *, sandbox.microseconds(pg_xact_commit_timestamp(xmin)) AS commit_us,
                  CASE event WHEN 3 THEN 1 ELSE 1 + change_id % 3 END AS step
    ), numbered AS (
        SELECT taken.*,
               coalesce(ends.next_lsn, 1) + sum(step) OVER in_order - step AS lsn,
               greatest(commit_us, floor_us, ends.last_time_us) AS time_us
        FROM taken LEFT JOIN sandbox.log_ends ends USING (table_id, shard)
        WINDOW in_order AS (PARTITION BY table_id, shard ORDER BY commit_us, change_id, event)
    ), logged AS (
        INSERT INTO sandbox.log
        SELECT lsn, time_us, change_id, table_id, shard, event, is_upsert,
               column_numbers, image, fields
        FROM numbered
    )
    INSERT INTO sandbox.log_ends
    SELECT table_id, shard, max(lsn), max(lsn + step), max(time_us) FROM numbered GROUP BY 1, 2
    ON CONFLICT (table_id, shard) DO UPDATE SET (last_lsn, next_lsn, last_time_us)
        = (excluded.last_lsn, excluded.next_lsn, excluded.last_time_us);
    RETURN sandbox.microseconds(statement_timestamp());
END $$;

-- Forgetting.

CREATE PROCEDURE sandbox.expire(relation regclass, before timestamptz) BEGIN ATOMIC
    DELETE FROM sandbox.log
    WHERE time_us < sandbox.microseconds(before) AND table_id IN (
        SELECT t.table_id FROM sandbox.tables t
        WHERE t.relation = expire.relation
           OR t.relation IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = expire.relation));
END;

-- Discards the logs of tables that were dropped or rebuilt, and records that outlived their TTL.
CREATE PROCEDURE sandbox.tidy() BEGIN ATOMIC
    DELETE FROM sandbox.log_ends WHERE table_id NOT IN (SELECT table_id FROM sandbox.tables);
    DELETE FROM sandbox.log WHERE table_id NOT IN (SELECT table_id FROM sandbox.tables);
    DELETE FROM sandbox.log USING sandbox.tables t
    WHERE log.table_id = t.table_id AND time_us < sandbox.microseconds(now())
        - ((sandbox.property_defaults() || t.properties) ->> 'binlog.ttl')::bigint * 1000000;
END;

-- Reading, for streams.

CREATE FUNCTION sandbox.logged_table(relation regclass, reader name) RETURNS bigint
STABLE LANGUAGE plpgsql AS $$
DECLARE
    layout CONSTANT sandbox.tables := sandbox.entry(relation);
BEGIN
    IF NOT has_table_privilege(reader, relation, 'SELECT') THEN
        PERFORM sandbox.fail('42501', 'permission denied for table %s', relation::text);
    ELSIF (SELECT relkind = 'p' FROM pg_class WHERE oid = relation) THEN
        PERFORM sandbox.fail('0A000', 'partitioned table %s has no binlog: read its partitions',
                             relation::text);
    ELSIF NOT sandbox.is_logged(layout) THEN
        PERFORM sandbox.fail('55000', 'binlog is not enabled for table %s', relation::text);
    END IF;
    RETURN layout.table_id;
END $$;

CREATE FUNCTION sandbox.describe(table_ids jsonb) RETURNS SETOF text STABLE BEGIN ATOMIC
    SELECT json_build_object(
        'id', t.table_id, 'schema_version', t.schema_version, 'shard_count', t.shard_count,
        'columns', t.columns, 'partition_columns', t.partition_columns,
        'last_lsns', (SELECT coalesce(json_object_agg(shard, last_lsn), '{}')
                      FROM sandbox.log_ends ends WHERE ends.table_id = t.table_id))::text
    FROM sandbox.tables t WHERE table_ids @> to_jsonb(t.table_id) AND sandbox.is_logged(t);
END;

CREATE FUNCTION sandbox.read(
    table_id bigint, shard integer, after_lsn bigint, earliest_us bigint, most bigint)
RETURNS TABLE (lsn bigint, event integer, time_us bigint, is_upsert boolean,
               column_numbers smallint[], image bytea) STABLE BEGIN ATOMIC
    SELECT lsn, event, time_us, is_upsert, column_numbers, image FROM sandbox.log
    WHERE log.table_id = read.table_id AND log.shard = read.shard
      AND lsn > after_lsn AND time_us >= earliest_us
    ORDER BY lsn LIMIT most;
END;

-- Reading, for SQL.

CREATE FUNCTION sandbox.records(relation regclass)
RETURNS TABLE (hg_shard_id integer, hg_binlog_lsn bigint, hg_binlog_event_type bigint,
               hg_binlog_timestamp_us bigint, hg_fields jsonb)
STABLE SECURITY DEFINER LANGUAGE plpgsql AS $$
DECLARE
    id CONSTANT bigint := sandbox.logged_table(relation, session_user);
BEGIN
    RETURN QUERY SELECT shard, lsn, event::bigint, time_us, fields FROM sandbox.log
                 WHERE table_id = id ORDER BY shard, lsn;
END $$;

CREATE TYPE sandbox.cursor AS (hg_binlog_lsn bigint, hg_binlog_timestamp_us bigint);

-- The first record of a shard from an LSN and a time on. Both fields are NULL if there is none.
CREATE FUNCTION sandbox.seek(name text, shard_id integer, least_lsn bigint, least_time_us bigint)
RETURNS sandbox.cursor STABLE SECURITY DEFINER LANGUAGE plpgsql AS $$
DECLARE
    id CONSTANT bigint := sandbox.logged_table(name::regclass, session_user);
    result sandbox.cursor;
BEGIN
    IF shard_id NOT BETWEEN 0 AND (sandbox.entry(name::regclass)).shard_count - 1 THEN
        PERFORM sandbox.fail('22023', 'table %s has no shard %s', name, shard_id::text);
    END IF;
    SELECT lsn, time_us INTO result FROM sandbox.log
    WHERE table_id = id AND shard = shard_id AND lsn >= least_lsn AND time_us >= least_time_us
    ORDER BY lsn LIMIT 1;
    RETURN result;
END $$;

CREATE FUNCTION sandbox.log_end(name text, shard_id integer) RETURNS sandbox.log_ends
STABLE SECURITY DEFINER BEGIN ATOMIC
    SELECT * FROM sandbox.log_ends
    WHERE table_id = (sandbox.entry(name::regclass)).table_id AND shard = shard_id;
END;

CREATE FUNCTION sandbox.or_now(found sandbox.cursor, lsn bigint) RETURNS sandbox.cursor STABLE
RETURN CASE WHEN found IS NOT NULL THEN found
            ELSE (lsn, sandbox.microseconds(statement_timestamp()))::sandbox.cursor END;

CREATE FUNCTION pg_catalog.hg_get_binlog_cursor(name text, which text, shard_id integer)
RETURNS sandbox.cursor STABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
    IF which NOT IN ('OLDEST', 'LATEST') THEN
        PERFORM sandbox.fail('22023', 'a binlog cursor is OLDEST or LATEST, not %L', which);
    END IF;
    RETURN sandbox.or_now(sandbox.seek(name, shard_id, CASE which
        WHEN 'OLDEST' THEN 0 ELSE (sandbox.log_end(name, shard_id)).last_lsn END, 0), 0);
END $$;

CREATE FUNCTION pg_catalog.hg_get_binlog_cursor_by_lsn(name text, lsn bigint, shard_id integer)
RETURNS sandbox.cursor STABLE STRICT
RETURN sandbox.or_now(sandbox.seek(name, shard_id, lsn, 0), lsn);

CREATE FUNCTION pg_catalog.hg_get_binlog_cursor_by_timestamp(
    name text, moment timestamptz, shard_id integer)
RETURNS sandbox.cursor STABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
    IF moment > clock_timestamp() THEN
        PERFORM sandbox.fail('22023', 'Get binlog cursor in future time');
    END IF;
    RETURN sandbox.or_now(sandbox.seek(name, shard_id, 0, sandbox.microseconds(moment)),
                          coalesce((sandbox.log_end(name, shard_id)).next_lsn, 1));
END $$;
