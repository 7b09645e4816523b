-- The shard of a row, by the hash that Hologres and its clients use.

-- MurmurHash3 (x86, 32 bits) with the seed 104729. Multipliers above 2^31 are written as their
-- negative twins, so that no product overflows a bigint.
CREATE FUNCTION sandbox.murmur3(data bytea) RETURNS bigint IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE
    mask CONSTANT bigint := 4294967295;
    size CONSTANT integer := length(data);
    padded CONSTANT bytea := data || '\x000000'::bytea;
    h bigint := 104729;
    k bigint;
BEGIN
    FOR i IN 0 .. size - 1 BY 4 LOOP
        k := ((get_byte(padded, i) + get_byte(padded, i + 1) * 256 + get_byte(padded, i + 2) * 65536
               + get_byte(padded, i + 3) * 16777216::bigint) * -862048943) & mask;
        h := h # (((((k << 15) | (k >> 17)) & mask) * 461845907) & mask);
        IF i + 4 <= size THEN
            h := ((((h << 13) | (h >> 19)) & mask) * 5 + 3864292196) & mask;
        END IF;
    END LOOP;
    h := h # size;
    h := ((h # (h >> 16)) * -2048144789) & mask;
    h := ((h # (h >> 13)) * -1028477387) & mask;
    RETURN h # (h >> 16);
END $$;

-- The unscaled value as 16 little-endian bytes of two's complement.
CREATE FUNCTION sandbox.decimal_bytes(value numeric) RETURNS bytea IMMUTABLE STRICT
RETURN (SELECT string_agg(set_byte('\x00', 0, mod(div(unscaled, 256::numeric ^ i), 256)::integer),
                          '' ORDER BY i)
        FROM generate_series(0, 15) i,
             (SELECT replace(value::text, '.', '')::numeric + 2::numeric ^ 128) u (unscaled));

CREATE FUNCTION sandbox.hashed_bytes(value text, type_name text) RETURNS bytea STABLE
RETURN CASE type_name
    WHEN 'bytea' THEN value::bytea
    WHEN 'numeric' THEN sandbox.decimal_bytes(value::numeric)
    ELSE convert_to(CASE type_name
        WHEN 'bool' THEN value::boolean::integer::text
        WHEN 'date' THEN (value::date - date '1970-01-01')::text
        WHEN 'time' THEN trunc(extract(epoch FROM value::time) * 1000000)::text
        WHEN 'timestamp' THEN trunc(extract(epoch FROM value::timestamp) * 1000000)::text
        WHEN 'timestamptz' THEN floor(extract(epoch FROM value::timestamptz) * 1000)::text
        ELSE value END, 'UTF8') END;

-- `fields` is the row as JSON. Hologres puts a row of a table without a key wherever it likes.
-- Here a hash of its columns decides, so that a scan and the binlog agree.
CREATE FUNCTION sandbox.shard(layout sandbox.tables, fields jsonb) RETURNS integer
IMMUTABLE LANGUAGE plpgsql AS $$
DECLARE
    width CONSTANT integer := 65536 / layout.shard_count;
    wider_shards CONSTANT integer := 65536 % layout.shard_count;
    bucket bigint := 0;
    value text;
BEGIN
    FOR i IN 1 .. cardinality(layout.hashed_names) LOOP
        value := fields ->> layout.hashed_names[i];
        IF layout.has_key THEN
            bucket := bucket # sandbox.murmur3(
                coalesce(sandbox.hashed_bytes(value, layout.hashed_types[i]), ''));
        ELSE
            bucket := hashtextextended(coalesce(value, ''), bucket);
        END IF;
    END LOOP;
    bucket := bucket & 65535;
    RETURN CASE WHEN bucket < wider_shards * (width + 1) THEN bucket / (width + 1)
                ELSE (bucket - wider_shards) / width END;
END $$;

-- The hidden column. It is declared immutable so that each table can have an index on it, which
-- spares a scan of one shard from hashing every row; ddl.sql rebuilds that index if the layout
-- changes. The settings make a row's JSON the same in every session.
CREATE FUNCTION pg_catalog.hg_shard_id(source anyelement) RETURNS integer
IMMUTABLE STRICT COST 10000 LANGUAGE plpgsql
SET timezone = 'UTC' SET extra_float_digits = 1 SET intervalstyle = 'postgres'
SET bytea_output = 'hex' AS $$
DECLARE
    layout sandbox.tables;
BEGIN
    SELECT * INTO layout FROM sandbox.tables WHERE row_type = pg_typeof(source);
    IF NOT FOUND THEN
        PERFORM sandbox.fail('42703', 'column "hg_shard_id" does not exist');
    END IF;
    RETURN sandbox.shard(layout, to_jsonb(source));
END $$;

CREATE FUNCTION sandbox.target_shards() RETURNS integer[] STABLE
RETURN coalesce(
    nullif(string_to_array(current_setting('hg_experimental_target_shard_list'), ','), '{}')::int[],
    ARRAY(SELECT generate_series(0, 1023)));
