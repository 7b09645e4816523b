"""Prints docs/options.md from the engine's declarations: `python options_page.py`."""

from collections.abc import Iterable

from tailrace import _native

HEAD = """\
# Options

In Python, set an option by its keyword, or by its key in `extra_options`, which wins. In C++, use
the key. An unknown key is an error. `explain()` lists the options that were set but have no effect,
such as a writer's keys in a reader.
"""


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def _section(title: str, options: Iterable[_native.OptionInfo]) -> str:
    rows = [("Key", "Keyword", "Values", "Default", "Meaning"), ("---",) * 5]
    rows += [
        (_code(one.key), _code(one.keyword), one.values, _code(one.fallback), one.summary)
        for one in options
    ]
    return f"\n## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def options_page() -> str:
    reading, writing = _native.read_hologres_options(), _native.write_hologres_options()
    shared = {one.key for one in reading} & {one.key for one in writing}
    sections = {
        "Connecting to PostgreSQL and Hologres": [one for one in reading if one.key in shared],
        "`read_hologres` and `read_postgres`": [one for one in reading if one.key not in shared],
        "`write_hologres` and `write_postgres`": [one for one in writing if one.key not in shared],
    }
    return HEAD + "".join(_section(title, options) for title, options in sections.items())


if __name__ == "__main__":
    print(options_page(), end="")
