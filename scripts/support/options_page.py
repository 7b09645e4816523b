"""Prints docs/options.md from the engine's declarations: `python options_page.py`."""

from tailrace import _native

HEAD = """\
# Options

These are the options of `read_hologres` and `read_postgres`. In Python, set one by its keyword, or
by its key in `extra_options`, which wins. In C++, use the key. An unknown key is an error.
`explain()` lists the options that were set but have no effect, such as the vendor's `sink.*` keys.

| Key | Keyword | Values | Default | Meaning |
|---|---|---|---|---|
"""


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def options_page() -> str:
    rows = [
        (_code(one.key), _code(one.keyword), one.values, _code(one.fallback), one.summary)
        for one in _native.read_hologres_options()
        if one.summary
    ]
    return HEAD + "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    print(options_page(), end="")
