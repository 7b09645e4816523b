"""The settings that Hologres adds to PostgreSQL 11, and those that PostgreSQL added since."""

from tailrace.sandbox.hologres.wire import ServerError

SERVER_VERSION = "11.3"
TARGET_SHARDS = "hg_experimental_target_shard_list"
FIXED_SCANS = "hg_experimental_enable_fixed_dispatcher_for_scan"
SCAN_LIMIT = "hg_experimental_fixed_scan_bytesize_limit"

# The names that the vendor's clients use. Any other is refused, so that a typing error shows.
DEFAULTS = {
    "hg_computing_resource": "local",
    "hg_experimental_affect_row_multiple_times_keep_first": "off",
    "hg_experimental_affect_row_multiple_times_keep_last": "off",
    "hg_experimental_copy_enable_on_conflict": "off",
    "hg_experimental_disable_right_join_in_copy": "off",
    "hg_experimental_display_slow_fixed_query_id": "on",
    "hg_experimental_enable_binlog_jsonb": "on",
    "hg_experimental_enable_drop_column": "on",
    "hg_experimental_enable_fixed_dispatcher": "on",
    "hg_experimental_enable_fixed_dispatcher_affected_rows": "on",
    "hg_experimental_enable_fixed_dispatcher_autofill_series": "on",
    "hg_experimental_enable_fixed_dispatcher_for_delete": "on",
    "hg_experimental_enable_fixed_dispatcher_for_multi_values": "on",
    "hg_experimental_enable_fixed_dispatcher_for_update": "on",
    "hg_experimental_enable_fixed_plan_expression": "off",
    "hg_experimental_enable_transaction": "off",
    "hg_experimental_force_sync_replay": "off",
    "hg_experimental_generate_binlog": "on",
    "hg_experimental_parallel_copy_scale": "1",
    "hg_experimental_serverless_computing_query_priority": "3",
    "hg_experimental_serverless_computing_required_cores": "0",
    FIXED_SCANS: "off",
    SCAN_LIMIT: "1048576",
    TARGET_SHARDS: "",
    "server_version": SERVER_VERSION,
    "server_version_num": "110003",
}

_AFTER_POSTGRES_11 = {
    "client_connection_check_interval",
    "default_table_access_method",
    "default_toast_compression",
    "idle_session_timeout",
    "logical_decoding_work_mem",
    "plan_cache_mode",
    "tcp_user_timeout",
    "transaction_timeout",
}


def stored_name(name: str) -> str:
    """The name under which PostgreSQL keeps a setting: it takes new ones only with a dot."""
    if name.lower() in _AFTER_POSTGRES_11:
        raise ServerError("42704", f'unrecognized configuration parameter "{name}"')
    return f"hologres.{name}" if name.lower() in DEFAULTS else name
