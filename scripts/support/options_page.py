"""Prints docs/options.md from the engine's declarations: `python options_page.py`."""

from collections.abc import Sequence

from tailrace import _native

Declared = Sequence[_native.OptionInfo]

HEAD = """\
# Options

In Python, set an option by its keyword or, for PostgreSQL and Hologres, by its key in
`extra_options`, which wins; for files, that is `connector_options`. In `read_generic`,
`write_generic` and C++, use the key. An unknown key is an error. `explain()` lists the options that
were set but have no effect, such as a writer's keys in a reader. A choice may be in either case of
letters.
"""


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def _row(one: _native.OptionInfo) -> tuple[str, ...]:
    return _code(one.key), _code(one.keyword), one.values, _code(one.fallback), one.summary


def _section(title: str, options: Declared) -> str:
    rows = [("Key", "Keyword", "Values", "Default", "Meaning"), ("---",) * 5, *map(_row, options)]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _connector(titles: Sequence[str], reading: Declared, writing: Declared) -> str:
    """What the reader and the writer share, and then what each has of its own."""
    shared = set(map(_row, reading)) & set(map(_row, writing))
    parts = [
        [one for one in reading if _row(one) in shared],
        [one for one in reading if _row(one) not in shared],
        [one for one in writing if _row(one) not in shared],
    ]
    return "".join(map(_section, titles, parts))


def options_page() -> str:
    hologres = _connector(
        [
            "Connecting to PostgreSQL and Hologres",
            "`read_hologres` and `read_postgres`",
            "`write_hologres` and `write_postgres`",
        ],
        _native.read_hologres_options(),
        _native.write_hologres_options(),
    )
    maxcompute = _connector(
        ["Connecting to MaxCompute", "`read_odps`", "`write_odps`"],
        _native.read_odps_options(),
        _native.write_odps_options(),
    )
    local = (
        _section(
            "Files: `filesystem`, and the Parquet and JSON functions", _native.filesystem_options()
        )
        + _section("`datagen`, where `#` is a field's name", _native.datagen_options())
        + _section("`print`", _native.print_options())
    )
    return HEAD + hologres + maxcompute + local


if __name__ == "__main__":
    print(options_page(), end="")
