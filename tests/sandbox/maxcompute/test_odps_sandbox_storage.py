"""The Storage API, through PyODPS."""

import duckdb
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from odps.apis import storage_api as api
from odps.errors import ODPSError
from odps_clients import PyOdps

ROWS = pa.table(
    {
        "id": range(12),
        "n": [1, 2, None] * 4,
        "s": ["a", "it's", "", None] * 3,
        "ds": ["1"] * 6 + ["2"] * 6,
    }
)


@pytest.fixture
def scan(odps):
    """Gives the splits of table p."""
    odps.create_table("p", ROWS, partitioned_by="ds")
    client = PyOdps(odps)

    def read(table="p", compression=api.Compression.UNCOMPRESSED, ranges=(), **request):
        storage = api.StorageApiArrowClient(client.entry, client.table(table))
        session = storage.create_read_session(api.TableBatchScanRequest(**request))
        while session.session_status != api.SessionStatus.NORMAL:
            session = storage.get_read_session(api.SessionRequest(session.session_id))
        parts = [{"split_index": index} for index in range(session.split_count)]
        parts += [{"row_index": start, "row_count": count} for start, count in ranges]
        requests = (api.ReadRowsRequest(session.session_id, compression=compression, **part)
                    for part in parts)  # fmt: skip
        readers = map(storage.read_rows_arrow, requests)
        return [pa.Table.from_batches(iter(reader.read, None)) for reader in readers]

    return read


def ids(splits):
    return [split["id"].to_pylist() for split in splits]


@pytest.mark.parametrize("compression", list(api.Compression))
def test_one_session_spans_the_partitions(odps, scan, compression):
    odps.switches.pending_polls = 2
    assert scan(compression=compression) == [ROWS]


def test_columns_and_partitions_are_selected(scan):
    (split,) = scan(
        required_data_columns=["s", "id"],
        required_partition_columns=["ds"],
        required_partitions=["ds=2"],
    )
    assert split == ROWS.slice(6).select(["s", "id", "ds"])


def test_splits_follow_size_partitions_or_offsets(scan):
    def split_by(mode, number, cross=True, **request):
        options = api.SplitOptions(split_mode=mode, split_number=number, cross_partition=cross)
        return ids(scan(split_options=options, required_data_columns=["id"], **request))

    modes = api.SplitOptions.SplitMode
    assert split_by(modes.SIZE, 40) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11]]
    assert split_by(modes.SIZE, 40, cross=False) == [[0, 1, 2, 3, 4], [5], [6, 7, 8, 9, 10], [11]]
    assert split_by(modes.ROW_OFFSET, 1, ranges=[(5, 2)]) == [[5, 6]]


def test_times_come_in_the_unit_asked_for(odps, scan):
    odps.create_table("far", {"at": pa.array([253402300799 * 10**6], pa.timestamp("us"))})
    with pytest.raises(ODPSError, match="does not fit"):
        scan("far")
    options = api.ArrowOptions(timestamp_unit=api.ArrowOptions.TimestampUnit.MICRO)
    assert scan("far", arrow_options=options) == [odps.read("far", timestamp_unit="us")]


def _comparisons(column, constants):
    operators = st.sampled_from(["=", "!=", "<", "<=", ">", ">="])
    constant = st.sampled_from(constants)
    return st.one_of(
        st.builds(f"`{column}` {{}} {{}}".format, operators, constant),
        st.builds(f"`{column}` {{}} ({{}}, {{}})".format, st.sampled_from(["in", "not in"]),
                  constant, constant),
        st.sampled_from([f"`{column}` is null", f"`{column}` is not null"]),
    )  # fmt: skip


PREDICATES = st.recursive(
    _comparisons("n", ["1", "2", "-1", "1.5"])
    | _comparisons("s", ["'a'", "''", r"'it\'s'"])
    | _comparisons("ds", ["'1'", "'3'"]),
    lambda inner: st.one_of(
        *(st.builds(form.format, inner, inner) for form in ("{} and {}", "{} or {}", "not ({})"))
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(PREDICATES)
def test_a_predicate_keeps_the_rows_that_duckdb_keeps(scan, text):
    standard = text.replace("`", '"').replace(r"\'", "''")
    expected = duckdb.from_arrow(ROWS).filter(standard).to_arrow_table()["id"].to_pylist()
    assert ids(scan(filter_predicate=text)) == ([expected] if expected else [])


def test_filters_can_be_made_inexact(odps, scan):
    odps.switches.exact_filters = False
    assert scan(filter_predicate="`id` = 1") == [ROWS]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"filter_predicate": "`id` = '1'"}, "cannot be compared"),
        ({"filter_predicate": "`nothing` = 1"}, "neither a column nor a constant"),
        ({"filter_predicate": "`id` = 1 `id`"}, "expected the end"),
        ({"required_partitions": ["ds=3"]}, "NoSuchPartition"),
        ({"required_data_columns": ["ds"]}, "InvalidColumnSpec"),
        ({"table": "documents"}, "JSON"),
    ],
)
def test_what_it_cannot_read_is_refused(odps, scan, asked, message):
    odps.create_table("documents", {"v": ["{}"]}, types={"v": "json"})
    with pytest.raises(ODPSError, match=message):
        scan(**asked)
