"""What the sandbox hands to PyODPS's compiled codec."""

from odps.tunnel.io.writer import BaseRecordWriter

from tailrace.sandbox.maxcompute import records


def test_the_writer_never_gets_a_schema_without_columns(monkeypatch):
    """That crashes Debian's Python, and goes unnoticed in other builds."""

    def checked(schema, output):
        assert schema.columns
        return BaseRecordWriter(schema, output)

    monkeypatch.setattr(records, "BaseRecordWriter", checked)
    assert records.decode(b"".join(records.encode([(), ()], [])), []) == [(None,), (None,)]
