"""The sandbox's binlog rows are, byte for byte, those of the vendor's row writer."""

import struct

import pytest
from golden_rows import CASES, LSN, TIME_US, golden_rows


@pytest.mark.parametrize("name", CASES)
def test_a_streamed_row_equals_the_vendors(sql, stream, name):
    golden = next(row for row in golden_rows() if row.name == name)
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(golden.types))
    sql.execute(f"CREATE TABLE g ({columns}) WITH (binlog_level = 'replica', shard_count = 1)")
    sql.execute(f"INSERT INTO g VALUES ({', '.join(['%s'] * len(golden.types))})", golden.values)

    row = bytearray(*stream("g").rows(1))
    first_slot = 8 if len(golden.types) <= 53 else 16
    struct.pack_into("<q", row, first_slot, LSN)
    struct.pack_into("<q", row, first_slot + 16, TIME_US)
    assert row.hex(" ", -8) == golden.row.hex(" ", -8)


def test_the_vendor_takes_the_top_bit_of_the_header_to_mean_filtered_out():
    assert all(row.is_skipped_when_marked for row in golden_rows())
