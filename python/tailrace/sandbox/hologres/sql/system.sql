-- What a client asks about the server itself.
--
-- The schema `hologres` holds what Hologres has there, and `sandbox` the machinery behind it.
-- Functions that Hologres offers without a schema go into pg_catalog.

CREATE SCHEMA hologres;
CREATE SCHEMA sandbox;
GRANT USAGE ON SCHEMA hologres, sandbox TO PUBLIC;

-- A built-in function cannot be replaced, but it can make way.
ALTER FUNCTION version() RENAME TO postgres_version;
ALTER FUNCTION inet_server_addr() RENAME TO postgres_server_addr;
ALTER FUNCTION inet_server_port() RENAME TO postgres_server_port;
ALTER FUNCTION current_setting(text) RENAME TO postgres_setting;
ALTER FUNCTION current_setting(text, boolean) RENAME TO postgres_setting;
ALTER FUNCTION set_config(text, text, boolean) RENAME TO postgres_set_config;

-- Hologres's own settings have no dot in their names, and PostgreSQL insists on one.
CREATE FUNCTION sandbox.stored_name(name text) RETURNS text STABLE
RETURN CASE WHEN postgres_setting('hologres.' || name, true) IS NULL THEN name
            ELSE 'hologres.' || name END;

CREATE FUNCTION pg_catalog.current_setting(name text, missing_ok boolean DEFAULT false)
RETURNS text STABLE
RETURN postgres_setting(sandbox.stored_name(name), missing_ok);

CREATE FUNCTION pg_catalog.set_config(name text, value text, is_local boolean) RETURNS text
RETURN postgres_set_config(sandbox.stored_name(name), value, is_local);

CREATE FUNCTION pg_catalog.hg_version() RETURNS text STABLE
RETURN format('Hologres %1$s (tag: release-%1$s build: tailrace sandbox)',
              postgres_setting('sandbox.engine_version'));

CREATE FUNCTION pg_catalog.version() RETURNS text STABLE
RETURN format('PostgreSQL 11.3 (tailrace sandbox on release-%s) on x86_64-pc-linux-gnu, 64-bit',
              postgres_setting('sandbox.engine_version'));

CREATE FUNCTION pg_catalog.inet_server_addr() RETURNS inet STABLE
RETURN inet '127.0.0.1';

CREATE FUNCTION pg_catalog.inet_server_port() RETURNS integer STABLE
RETURN postgres_setting('sandbox.frontend_port')::integer;

CREATE FUNCTION pg_catalog.hg_fixed_conn_id() RETURNS bigint STABLE
RETURN pg_backend_pid();

CREATE FUNCTION pg_catalog.instance_max_connections() RETURNS integer STABLE
RETURN postgres_setting('max_connections')::integer;

-- With one front end, metadata is never stale. The cast fails if there is no such table.
CREATE FUNCTION hologres.hg_internal_check_table_meta(name text) RETURNS text STABLE
RETURN CASE WHEN name::regclass IS NOT NULL THEN 'Check meta succeeded' END;

CREATE FUNCTION hologres.hg_internal_refresh_meta(timeout integer) RETURNS text
RETURN 'Refresh meta succeeded';

CREATE FUNCTION sandbox.fail(code text, template text, VARIADIC arguments text[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = code, MESSAGE = format(template, VARIADIC arguments);
END $$;

-- A bitmap is stored and returned as the bytes that were written. Drivers look a column's type up
-- by name, which rules out a domain.
CREATE TYPE pg_catalog.roaringbitmap;
CREATE FUNCTION sandbox.bitmap_in(cstring) RETURNS roaringbitmap
    IMMUTABLE STRICT LANGUAGE internal AS 'byteain';
CREATE FUNCTION sandbox.bitmap_out(roaringbitmap) RETURNS cstring
    IMMUTABLE STRICT LANGUAGE internal AS 'byteaout';
CREATE FUNCTION sandbox.bitmap_receive(internal) RETURNS roaringbitmap
    IMMUTABLE STRICT LANGUAGE internal AS 'bytearecv';
CREATE FUNCTION sandbox.bitmap_send(roaringbitmap) RETURNS bytea
    IMMUTABLE STRICT LANGUAGE internal AS 'byteasend';
CREATE TYPE pg_catalog.roaringbitmap (
    INPUT = sandbox.bitmap_in, OUTPUT = sandbox.bitmap_out,
    RECEIVE = sandbox.bitmap_receive, SEND = sandbox.bitmap_send, LIKE = bytea);
CREATE CAST (bytea AS roaringbitmap) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (roaringbitmap AS bytea) WITHOUT FUNCTION AS ASSIGNMENT;
