"""Rows as a table of text or HTML."""

import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Number

_WIDEST_CELL = 40


def printable(text: str) -> str:
    """Control characters in the data must not reach the terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def format_table(names: Sequence[str], rows: Sequence[Mapping[str, object]]) -> str:
    columns = [_format_column(name, [row[name] for row in rows]) for name in names]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def format_html(
    names: Sequence[str],
    types: Mapping[str, str],
    rows: Sequence[Mapping[str, object]],
    caption: str,
) -> str:
    from html import escape

    def cell(value: object) -> str:
        text = "<i>NULL</i>" if value is None else escape(_format_cell(value))
        return f'<td style="white-space: pre-wrap">{text}</td>'

    head = "".join(
        f"<th>{escape(printable(name))}<br><small>{escape(types.get(name, ''))}</small></th>"
        for name in names
    )
    body = "".join(f"<tr>{''.join(cell(row[name]) for name in names)}</tr>" for row in rows)
    # The classes keep a notebook from setting the text between two dollar signs as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="caption-side: bottom">{escape(caption)}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _format_column(name: str, values: Sequence[object]) -> list[str]:
    cells = [_format_cell(value) for value in (name, *values)]
    width = max(map(_width, cells))
    cells.insert(1, "-" * width)
    if any(isinstance(value, Number) for value in values):
        return [" " * (width - _width(cell)) + cell for cell in cells]
    return [cell + " " * (width - _width(cell)) for cell in cells]


def _format_cell(value: object) -> str:
    text = "NULL" if value is None else printable(str(value)[: _WIDEST_CELL + 1])
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..."


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
