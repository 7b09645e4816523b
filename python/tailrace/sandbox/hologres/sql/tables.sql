-- What Hologres knows about a table beyond PostgreSQL's catalogue. ddl.sql keeps it current.

CREATE TABLE sandbox.table_groups (
    name text PRIMARY KEY,
    shard_count integer NOT NULL CHECK (shard_count BETWEEN 1 AND 1024)
);
INSERT INTO sandbox.table_groups VALUES ('sandbox_tg_default', 4);

CREATE SEQUENCE sandbox.table_ids;

CREATE TABLE sandbox.tables (
    relation regclass PRIMARY KEY,
    row_type oid NOT NULL UNIQUE,
    table_id bigint NOT NULL UNIQUE,
    schema_version bigint NOT NULL,
    create_time bigint NOT NULL,      -- Seconds since 1970.
    properties jsonb NOT NULL,        -- As the user gave them.
    columns jsonb NOT NULL,           -- A list of {number, name, type_oid, modifier, type_name}.
    column_numbers smallint[] NOT NULL,
    table_group text NOT NULL REFERENCES sandbox.table_groups,
    shard_count integer NOT NULL,
    has_key boolean NOT NULL,         -- Whether the hashed columns are a distribution key.
    hashed_names text[] NOT NULL,
    hashed_types text[] NOT NULL,
    hashed_numbers smallint[] NOT NULL,
    partition_columns text[] NOT NULL -- Those of logical partitions.
);
GRANT SELECT ON sandbox.tables TO PUBLIC;

CREATE FUNCTION sandbox.entry(relation regclass) RETURNS sandbox.tables
STABLE LANGUAGE plpgsql AS $$
DECLARE
    result sandbox.tables;
BEGIN
    SELECT * INTO result FROM sandbox.tables t WHERE t.relation = entry.relation;
    IF NOT FOUND THEN
        PERFORM sandbox.fail('42809', '%s is not an internal table', relation::text);
    END IF;
    RETURN result;
END $$;

CREATE FUNCTION sandbox.property_defaults() RETURNS jsonb IMMUTABLE
RETURN jsonb '{"orientation": "column", "binlog.level": "none", "binlog.ttl": "2592000",
               "time_to_live_in_seconds": "3153600000"}';

CREATE VIEW hologres.hg_table_properties AS
SELECT n.nspname::text AS table_namespace, c.relname::text AS table_name,
       p.key AS property_key, p.value AS property_value
FROM sandbox.tables t
JOIN pg_class c ON c.oid = t.relation
JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN jsonb_each_text(
    sandbox.property_defaults() || t.properties || jsonb_strip_nulls(jsonb_build_object(
        'table_id', t.table_id,
        'schema_version', t.schema_version,
        'create_time', t.create_time,
        'table_group', t.table_group,
        'distribution_key', CASE WHEN t.has_key THEN array_to_string(t.hashed_names, ',') END,
        'is_logical_partitioned_table', nullif(t.partition_columns <> '{}', false),
        'logical_partition_columns',
            (SELECT string_agg(quote_ident(name), ',') FROM unnest(t.partition_columns) name)))) p;

CREATE VIEW hologres.hg_table_group_properties AS
SELECT name AS tablegroup_name, text 'shard_count' AS property_key,
       shard_count::text AS property_value
FROM sandbox.table_groups;

GRANT SELECT ON hologres.hg_table_properties, hologres.hg_table_group_properties TO PUBLIC;

CREATE PROCEDURE pg_catalog.hg_create_table_group(name text, shard_count integer)
SECURITY DEFINER BEGIN ATOMIC
    INSERT INTO sandbox.table_groups VALUES (name, shard_count);
END;

CREATE PROCEDURE pg_catalog.hg_drop_table_group(name text)
SECURITY DEFINER BEGIN ATOMIC
    DELETE FROM sandbox.table_groups g WHERE g.name = hg_drop_table_group.name;
END;
