"""Draws docs/benchmarks.svg from the tables of docs/benchmarks.md, so that they cannot differ."""

import re
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[2] / "docs"


class Panel(NamedTuple):
    title: str
    section: str
    row: str
    """The first cell of the row that is drawn."""


PANELS = [
    Panel("Scan 3M rows into Arrow", "Scans", "3M rows, 9 mixed columns"),
    Panel("Catch up on 1M changes", "Changes", "10,000 rows each"),
    Panel("Look up 1M keys", "Lookups", "1M, uniform"),
    Panel("Upsert 1M rows", "Upserts", "1M, 9 mixed columns"),
]

WIDTH, LABELS, LONGEST_BAR, LINE = 400, 135, 200, 22


def seconds_of(page: str, panel: Panel) -> dict[str, str]:
    """Each contender's figure as the page spells it, fastest first."""
    section = page.split(f"\n## {panel.section}\n")[1].split("\n## ", maxsplit=1)[0]
    header, *rows = (
        [cell.strip(" `").replace("`", "") for cell in line.strip("|").split("|")]
        for line in re.findall(r"^\|.*", section, re.MULTILINE)
    )
    [row] = (row for row in rows if row[0] == panel.row)
    figures = {name: cell.split()[0] for name, cell in zip(header[1:], row[1:], strict=True)}
    return dict(sorted(figures.items(), key=lambda figure: float(figure[1])))


def draw(title: str, figures: dict[str, str]) -> list[str]:
    longest = max(map(float, figures.values()))
    shapes = [f'<text font-weight="bold">{title}</text>']
    for line, (name, seconds) in enumerate(figures.items(), 1):
        length, y = LONGEST_BAR * float(seconds) / longest, line * LINE
        label = "The server alone" if name == "Server" else name
        colour = "#0969da" if name.startswith("tailrace") else "#afb8c1"
        paint = 'fill="none" stroke="#8c959f"' if name == "Server" else f'fill="{colour}"'
        shapes += [
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{label}</text>',
            f'<rect x="{LABELS}" y="{y - 12}" width="{length:.1f}" height="15" {paint}/>',
            f'<text x="{LABELS + length + 6:.1f}" y="{y}">{seconds} s</text>',
        ]
    return shapes


def chart() -> str:
    page = (DOCS / "benchmarks.md").read_text()
    figures = [seconds_of(page, panel) for panel in PANELS]
    step = LINE * (max(map(len, figures)) + 2)
    size = f'width="{2 * WIDTH + 16}" height="{step * ((len(PANELS) + 1) // 2)}"'
    font = 'font-family="sans-serif" font-size="13" fill="#1f2328"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for place, (panel, own) in enumerate(zip(PANELS, figures, strict=True)):
        corner = f"{16 + place % 2 * WIDTH} {26 + place // 2 * step}"
        lines += [f'<g transform="translate({corner})">', *draw(panel.title, own), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "benchmarks.svg").write_text(chart())
