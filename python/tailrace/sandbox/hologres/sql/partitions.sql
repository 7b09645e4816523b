-- Dynamic and logical partitions.

CREATE VIEW hologres.hg_partitioning_config AS
SELECT n.nspname::text AS nsp_name, c.relname::text AS tbl_name,
       (p ->> 'auto_partitioning.enable')::boolean AS enable,
       upper(p ->> 'auto_partitioning.time_unit') AS time_unit,
       coalesce(p ->> 'auto_partitioning.time_zone', 'Asia/Shanghai') AS time_zone,
       coalesce(p ->> 'auto_partitioning.num_precreate', '4')::integer AS num_precreate,
       coalesce(p ->> 'auto_partitioning.num_retention', '-1')::integer AS num_retention,
       coalesce(p ->> 'auto_partitioning.time_format', '') AS time_format
FROM (SELECT relation, properties FROM sandbox.tables) t (relation, p)
JOIN pg_class c ON c.oid = t.relation AND c.relkind = 'p'
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE p ? 'auto_partitioning.enable';

GRANT SELECT ON hologres.hg_partitioning_config TO PUBLIC;

-- Does what Hologres's scheduler would do at a given time: it creates the partition for that
-- time and those that follow, `num_precreate` in all.
CREATE PROCEDURE sandbox.precreate_partitions(parent regclass, moment timestamptz DEFAULT now())
LANGUAGE plpgsql AS $$
DECLARE
    config hologres.hg_partitioning_config;
    step interval;
    pattern text;
    suffix text;
    child text;
BEGIN
    SELECT * INTO config FROM hologres.hg_partitioning_config
    WHERE enable AND time_unit IS NOT NULL
      AND (nsp_name, tbl_name) = (SELECT n.nspname::text, c.relname::text
                                  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                                  WHERE c.oid = parent);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    step := CASE config.time_unit WHEN 'QUARTER' THEN '3 months' ELSE '1 ' || config.time_unit END;
    pattern := coalesce(nullif(config.time_format, ''), CASE config.time_unit
        WHEN 'HOUR' THEN 'YYYYMMDDHH24' WHEN 'DAY' THEN 'YYYYMMDD' WHEN 'MONTH' THEN 'YYYYMM'
        WHEN 'QUARTER' THEN 'YYYYQ' ELSE 'YYYY' END);
    FOR i IN 0 .. config.num_precreate - 1 LOOP
        suffix := to_char((moment AT TIME ZONE config.time_zone) + i * step, pattern);
        child := format('%I.%I', config.nsp_name, config.tbl_name || '_' || suffix);
        CONTINUE WHEN to_regclass(child) IS NOT NULL;
        EXECUTE format('CREATE TABLE %s PARTITION OF %s FOR VALUES IN (%L)', child, parent, suffix);
    END LOOP;
END $$;

-- One row for each partition that has rows, as `ds=20240101` or `ds=20240101/region=eu`.
CREATE FUNCTION hologres.hg_list_logical_partition(relation regclass)
RETURNS TABLE (partition text) STABLE LANGUAGE plpgsql AS $$
DECLARE
    label CONSTANT text := (
        SELECT string_agg(format('%L || %I', name || '=', name), ' || ''/'' || ')
        FROM unnest((sandbox.entry(relation)).partition_columns) name);
BEGIN
    IF label IS NULL THEN
        PERFORM sandbox.fail('42809', '%s is not a logical partitioned table', relation::text);
    END IF;
    RETURN QUERY EXECUTE format('SELECT DISTINCT %s FROM %s ORDER BY 1', label, relation);
END $$;
