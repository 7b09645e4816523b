-- The least that holo-client asks of a server, cut down from the sandbox's scripts.
-- Only a client with this schema on its search path sees Hologres here.
CREATE SCHEMA IF NOT EXISTS hologres;

CREATE OR REPLACE FUNCTION hologres.hg_version() RETURNS text
RETURN 'Hologres 3.1.0 (tag: release-3.1.0 build: benchmark)';

CREATE OR REPLACE FUNCTION hologres.hg_internal_check_table_meta(name text) RETURNS text
RETURN 'Check meta succeeded';

CREATE OR REPLACE FUNCTION hologres.hg_internal_refresh_meta(timeout integer) RETURNS text
RETURN 'Refresh meta succeeded';

-- The distribution key lets the client split its writes between connections.
CREATE OR REPLACE VIEW hologres.hg_table_properties AS
SELECT text 'public' AS table_namespace, relname::text AS table_name, property_key, property_value
FROM pg_class, LATERAL (
    VALUES ('table_id', oid::text), ('schema_version', '1'), ('distribution_key', 'id')
) AS properties (property_key, property_value);
