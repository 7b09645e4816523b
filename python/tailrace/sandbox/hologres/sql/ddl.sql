-- Follows DDL: checks a table against Hologres's rules, records it, and gives it its triggers.

-- Properties.

-- Takes both spellings of a name (`binlog_level`, `binlog.level`), and refuses what is unknown.
CREATE FUNCTION sandbox.checked_properties(given jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    allowed CONSTANT jsonb := '{
        "auto_partitioning.enable": "true|false",
        "auto_partitioning.num_hot": "-?[0-9]{1,9}",
        "auto_partitioning.num_precreate": "[0-9]{1,3}",
        "auto_partitioning.num_retention": "-?[0-9]{1,9}",
        "auto_partitioning.schd_start_time": ".*",
        "auto_partitioning.time_format": "(YYYY(-?Q|-?MM(-?DD(-?HH24)?)?)?)?",
        "auto_partitioning.time_unit": "hour|day|month|quarter|year",
        "auto_partitioning.time_zone": ".+",
        "binlog.level": "replica|none",
        "binlog.ttl": "[0-9]{1,12}",
        "bitmap_columns": ".*",
        "clustering_key": ".*",
        "dictionary_encoding_columns": ".*",
        "distribution_key": ".+",
        "event_time_column": ".*",
        "logical_partition_columns": ".+",
        "orientation": "row|column|row,column|column,row",
        "partition_expiration_time": ".*",
        "partition_generate_binlog_window": ".*",
        "partition_keep_hot_window": ".*",
        "partition_require_filter": "true|false",
        "segment_key": ".*",
        "shard_count": "[0-9]{1,4}",
        "storage_format": ".*",
        "storage_mode": "hot|cold",
        "table_group": ".+",
        "time_to_live_in_seconds": "[0-9]{1,18}"}';
    result jsonb := '{}';
    name text;
    value text;
BEGIN
    FOR name, value IN SELECT * FROM jsonb_each_text(given) LOOP
        name := regexp_replace(lower(name), '^(binlog|auto_partitioning)_', '\1.');
        IF NOT allowed ? name THEN
            PERFORM sandbox.fail('22023', 'unrecognized table property "%s"', name);
        ELSIF value IS NULL OR value !~* format('^(%s)$', allowed ->> name) THEN
            PERFORM sandbox.fail('22023', 'invalid value %L for table property "%s"', value, name);
        ELSIF name = 'shard_count' THEN
            INSERT INTO sandbox.table_groups VALUES ('sandbox_tg_' || value, value::integer)
            ON CONFLICT DO NOTHING;
            name := 'table_group';
            value := 'sandbox_tg_' || value;
        ELSIF name IN ('binlog.level', 'orientation') THEN
            value := lower(value);
        END IF;
        result := result || jsonb_build_object(name, value);
    END LOOP;
    RETURN result;
END $$;

-- The columns in a comma-separated list. A name without quotes may differ in case.
CREATE FUNCTION sandbox.listed_columns(relation regclass, list text) RETURNS text[]
STABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
    result text[] := '{}';
    item text;
    name text;
BEGIN
    FOR item IN SELECT btrim(m[1]) FROM regexp_matches(list, '((?:"[^"]*"|[^,"])+)', 'g') m LOOP
        SELECT attname INTO name FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
          AND (item IN (attname, '"' || replace(attname, '"', '""') || '"')
               OR lower(item) = attname)
        ORDER BY attname = item DESC;
        IF NOT FOUND THEN
            PERFORM sandbox.fail('42703', 'table %s has no column %s', relation::text, item);
        END IF;
        result := result || name;
    END LOOP;
    RETURN result;
END $$;

-- Rules.

CREATE PROCEDURE sandbox.check_table(relation regclass) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sandbox.fail('0A000', 'Hologres partitions only by LIST, on one column')
    FROM pg_partitioned_table WHERE partrelid = relation AND (partstrat <> 'l' OR partnatts <> 1);

    PERFORM sandbox.fail('0A000', 'numeric column "%s" needs a precision up to 38', attname::text)
    FROM pg_attribute WHERE attrelid = relation AND atttypid = 'numeric'::regtype
        AND (atttypmod < 0 OR (atttypmod - 4) >> 16 > 38);

    PERFORM sandbox.fail('42701', 'column name "%s" is that of a system column', attname::text)
    FROM pg_attribute WHERE attrelid = relation AND attname IN
        ('hg_shard_id', 'hg_binlog_lsn', 'hg_binlog_event_type', 'hg_binlog_timestamp_us');
END $$;

-- The record of a table.

-- Works out which columns decide a row's shard. `earlier` is the table's last record, if any.
CREATE FUNCTION sandbox.with_distribution(entry sandbox.tables, earlier sandbox.tables)
RETURNS sandbox.tables STABLE LANGUAGE plpgsql AS $$
DECLARE
    parent sandbox.tables;
    primary_key text[];
BEGIN
    SELECT t.* INTO parent FROM sandbox.tables t JOIN pg_inherits ON inhparent = t.relation
    WHERE inhrelid = entry.relation;
    SELECT array_agg(attname::text ORDER BY array_position(conkey, attnum)) INTO primary_key
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = entry.relation AND contype = 'p';

    entry.hashed_names := coalesce(
        parent.hashed_names,
        sandbox.listed_columns(entry.relation, entry.properties ->> 'distribution_key'),
        primary_key);
    entry.has_key := coalesce(parent.has_key, entry.hashed_names IS NOT NULL);
    IF entry.has_key AND NOT primary_key @> entry.hashed_names THEN
        PERFORM sandbox.fail('42P16', 'the distribution key of %s must be part of its primary key',
                             entry.relation::text);
    END IF;
    -- Without a key, the columns that the table began with: adding one must not move rows.
    entry.hashed_names := coalesce(entry.hashed_names, ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = entry.relation AND attnum = ANY (entry.column_numbers)
          AND (earlier.has_key IS NOT false OR attnum = ANY (earlier.hashed_numbers))
        ORDER BY attnum));
    SELECT coalesce(array_agg(typname::text ORDER BY place), '{}'),
           coalesce(array_agg(attnum ORDER BY place), '{}')
    INTO entry.hashed_types, entry.hashed_numbers
    FROM unnest(entry.hashed_names) WITH ORDINALITY AS hashed (name, place)
    JOIN pg_attribute ON attrelid = entry.relation AND attname = name
    JOIN pg_type ON pg_type.oid = atttypid;

    entry.table_group := coalesce(
        parent.table_group, entry.properties ->> 'table_group', 'sandbox_tg_default');
    SELECT shard_count INTO entry.shard_count FROM sandbox.table_groups
    WHERE name = entry.table_group;
    IF NOT FOUND THEN
        PERFORM sandbox.fail('42704', 'table group "%s" does not exist', entry.table_group);
    END IF;
    RETURN entry;
END $$;

-- Whether rows change shard or a column changes type, which takes a new table on Hologres.
CREATE FUNCTION sandbox.is_rebuilt(entry sandbox.tables, earlier sandbox.tables) RETURNS boolean
IMMUTABLE
RETURN ((entry).table_group, (entry).has_key, (entry).hashed_numbers)
        IS DISTINCT FROM ((earlier).table_group, (earlier).has_key, (earlier).hashed_numbers)
    OR EXISTS (SELECT FROM jsonb_array_elements((entry).columns) a,
                           jsonb_array_elements((earlier).columns) b
               WHERE a -> 'number' = b -> 'number' AND a -> 'type_name' <> b -> 'type_name');

CREATE FUNCTION sandbox.renew_table_id() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sandbox.tables SET table_id = nextval('sandbox.table_ids') WHERE relation = TG_RELID;
    RETURN NULL;
END $$;

-- Hologres keeps a timestamptz to the millisecond. The arguments name those columns.
CREATE FUNCTION sandbox.keep_milliseconds() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    fields CONSTANT jsonb := to_jsonb(NEW);
    name text;
BEGIN
    FOREACH name IN ARRAY TG_ARGV LOOP
        NEW := jsonb_populate_record(NEW, jsonb_build_object(
            name, date_trunc('milliseconds', (fields ->> name)::timestamptz)));
    END LOOP;
    RETURN NEW;
END $$;

CREATE PROCEDURE sandbox.equip(entry sandbox.tables, is_rebuilt boolean)
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
    relation CONSTANT regclass := entry.relation;
    index_name CONSTANT text := 'hg_shards_' || relation::oid;
    instants text;
BEGIN
    EXECUTE format('CREATE OR REPLACE TRIGGER hg_truncate AFTER TRUNCATE ON %s '
                   'EXECUTE FUNCTION sandbox.renew_table_id()', relation);
    IF (SELECT relkind = 'p' FROM pg_class WHERE oid = relation) THEN
        RETURN;  -- Its rows are in its partitions.
    END IF;

    EXECUTE format('DROP TRIGGER IF EXISTS hg_binlog ON %s', relation);
    IF sandbox.is_logged(entry) THEN
        EXECUTE format('CREATE TRIGGER hg_binlog AFTER INSERT OR UPDATE OR DELETE ON %s '
                       'FOR EACH ROW EXECUTE FUNCTION sandbox.queue_change()', relation);
    END IF;

    EXECUTE format('DROP TRIGGER IF EXISTS hg_milliseconds ON %s', relation);
    SELECT string_agg(quote_literal(attname), ', ') INTO instants FROM pg_attribute
    WHERE attrelid = relation AND atttypid = 'timestamptz'::regtype AND attgenerated = '';
    IF instants IS NOT NULL THEN
        EXECUTE format('CREATE TRIGGER hg_milliseconds BEFORE INSERT OR UPDATE ON %s '
                       'FOR EACH ROW EXECUTE FUNCTION sandbox.keep_milliseconds(%s)',
                       relation, instants);
    END IF;

    IF is_rebuilt THEN
        EXECUTE (SELECT format('DROP INDEX IF EXISTS %1$s.%2$I; '
                               'CREATE INDEX %2$I ON %3$s (hg_shard_id(%4$I.*))',
                               relnamespace::regnamespace, index_name, relation, relname)
                 FROM pg_class WHERE oid = relation);
    END IF;
END $$;

-- Brings the record of a table, and of its partitions, up to date. `given` holds new properties.
CREATE PROCEDURE sandbox.register(relation regclass, given jsonb)
SECURITY DEFINER LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
    earlier sandbox.tables;
    entry sandbox.tables;
    is_rebuilt boolean;
    child regclass;
BEGIN
    IF NOT pg_has_role(session_user, (SELECT relowner FROM pg_class WHERE oid = relation), 'USAGE')
            AND given <> '{}' THEN
        PERFORM sandbox.fail('42501', 'must be owner of table %s', relation::text);
    END IF;
    EXECUTE format('LOCK TABLE ONLY %s', relation);
    CALL sandbox.check_table(relation);
    SELECT * INTO earlier FROM sandbox.tables t WHERE t.relation = relation;

    entry := earlier;
    entry.relation := relation;
    entry.create_time := coalesce(earlier.create_time, floor(extract(epoch FROM now())));
    entry.row_type := (SELECT reltype FROM pg_class WHERE oid = relation);
    entry.properties := coalesce(earlier.properties, (
        SELECT t.properties FROM sandbox.tables t JOIN pg_inherits ON inhparent = t.relation
        WHERE inhrelid = relation), '{}') || sandbox.checked_properties(given);
    entry.partition_columns := coalesce(
        sandbox.listed_columns(relation, entry.properties ->> 'logical_partition_columns'), '{}');
    SELECT coalesce(array_agg(attnum ORDER BY attnum), '{}'),
           coalesce(jsonb_agg(jsonb_build_object(
               'number', attnum, 'name', attname, 'type_oid', atttypid::bigint,
               'modifier', atttypmod, 'type_name', format_type(atttypid, atttypmod))
               ORDER BY attnum), '[]')
    INTO entry.column_numbers, entry.columns
    FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
    entry := sandbox.with_distribution(entry, earlier);

    IF entry IS DISTINCT FROM earlier THEN
        is_rebuilt := sandbox.is_rebuilt(entry, earlier);
        entry.schema_version := coalesce(earlier.schema_version, 0) + 1;
        IF is_rebuilt THEN
            entry.table_id := nextval('sandbox.table_ids');
        END IF;
        DELETE FROM sandbox.tables t WHERE t.relation = relation;
        INSERT INTO sandbox.tables SELECT entry.*;
        CALL sandbox.equip(entry, is_rebuilt);
    END IF;

    FOR child IN SELECT inhrelid FROM pg_inherits WHERE inhparent = relation LOOP
        CALL sandbox.register(child, given);
    END LOOP;
    IF given <> '{}' THEN
        CALL sandbox.precreate_partitions(relation);
    END IF;
END $$;

-- Entry points.

-- The proxy turns CREATE TABLE ... WITH (...) into this. The event trigger takes the properties.
CREATE PROCEDURE sandbox.create_table(statement text, properties jsonb) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('sandbox.new_properties', properties::text, true);
    EXECUTE statement;
    PERFORM set_config('sandbox.new_properties', '', true);
END $$;

CREATE PROCEDURE sandbox.alter_table(relation regclass, properties jsonb) LANGUAGE plpgsql AS $$
BEGIN
    IF relation IS NOT NULL THEN  -- IF EXISTS.
        PERFORM sandbox.entry(relation);
        CALL sandbox.register(relation, properties);
    END IF;
END $$;

CREATE PROCEDURE pg_catalog.set_table_property(name text, property text, value text)
LANGUAGE plpgsql AS $$
BEGIN
    CALL sandbox.alter_table(name::regclass, jsonb_build_object(property, value));
END $$;

CREATE FUNCTION sandbox.after_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
    given CONSTANT jsonb :=
        coalesce(nullif(current_setting('sandbox.new_properties', true), ''), '{}');
    relation regclass;
BEGIN
    PERFORM set_config('sandbox.new_properties', '', true);
    FOR relation IN
        SELECT DISTINCT c.oid FROM pg_event_trigger_ddl_commands() command
        JOIN pg_class c ON command.classid = 'pg_class'::regclass AND c.oid = command.objid
        WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
    LOOP
        CALL sandbox.register(relation, given);
    END LOOP;
END $$;

CREATE FUNCTION sandbox.after_drop() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM sandbox.tables WHERE relation IN (
        SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table');
END $$;

CREATE EVENT TRIGGER sandbox_after_ddl ON ddl_command_end
    WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE', 'CREATE SCHEMA')
    EXECUTE FUNCTION sandbox.after_ddl();
CREATE EVENT TRIGGER sandbox_after_drop ON sql_drop EXECUTE FUNCTION sandbox.after_drop();
