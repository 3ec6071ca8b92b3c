"""Draws the README's table of speedups as docs/speedups.svg. Run it after changing that table.

python3 benches/chart.py [--check]
"""

import argparse
import math
import re
import sys
from dataclasses import dataclass
from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CHART = ROOT / "docs/speedups.svg"
# In pixels. The font is the reader's, so a letter's width is a generous guess.
MARGIN, TOP, ROW, BAR, AXIS, PLOT, VALUE, LETTER = 16, 48, 42, 22, 30, 440, 48, 7.5
# The chart has its own background, since a page's theme need not be the one that the browser tells an image of.
STYLE = """
text { font: 14px system-ui, sans-serif; fill: #1f2328 }
.card { fill: #fff; stroke: #d1d9e0 } .bar { fill: #6cabf0 } .parity { stroke: #1f2328; stroke-dasharray: 4 3 }
.quiet { font-size: 12px; fill: #59636e } .strong { font-weight: 600 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .quiet { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d } .bar { fill: #2f6fc4 } .parity { stroke: #f0f6fc }
}
"""


@dataclass
class Bar:
    product: str
    detail: str
    speedup: float


def read_bars(readme: str) -> list[Bar]:
    """The rows of the first table, whose columns are found by their titles."""
    lines = dropwhile(lambda line: not line.startswith("|"), readme.splitlines())
    table = takewhile(lambda line: line.startswith("|"), lines)
    titles, _, *rows = ([plain(cell) for cell in line.strip("|").split("|")] for line in table)
    bars = []
    for cells in rows:
        row = dict(zip(titles, cells, strict=True))
        detail = f"{row['Matrices']}; set-up {row['Set-up']}"
        bars.append(Bar(row["Product"], detail, float(row["Speedup"].partition("×")[0])))
    return bars


def plain(cell: str) -> str:
    """A cell's text without its links and emphasis."""
    return re.sub(r"\]\([^)]*\)|[\[*`]", "", cell).strip()


def text(x: float, y: float, words: str, style: str = "", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(bars: list[Bar]) -> str:
    left = 2 * MARGIN + math.ceil(LETTER * max(max(len(bar.product), len(bar.detail) * 12 / 14) for bar in bars))
    scale = PLOT / max(1, *(bar.speedup for bar in bars))
    bottom = TOP + ROW * len(bars)
    width, height = left + PLOT + VALUE + MARGIN, bottom + AXIS
    title = "Speedup over the fastest algorithm of cuSPARSE"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect class="card" x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="6"/>',
        text(MARGIN, 28, title, "strong"),
    ]
    for index, bar in enumerate(bars):
        y, length = TOP + ROW * index, scale * bar.speedup
        # A number stands clear of the line at 1×, even if its bar ends just before that.
        parts += [
            text(MARGIN, y + 14, bar.product),
            text(MARGIN, y + 29, bar.detail, "quiet"),
            f'<rect class="bar" x="{left}" y="{y + 6}" width="{length:.0f}" height="{BAR}"/>',
            text(left + max(length, scale) + 6, y + 22, f"{bar.speedup:.2f}×", "strong"),
        ]
    parts += [
        f'<path class="parity" d="M{left + scale:.0f} {TOP - 2}V{bottom}"/>',
        text(left + scale, bottom + 16, "cuSPARSE = 1×", "quiet", "middle"),
        "</svg>\n",
    ]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the chart is out of date")
    check = parser.parse_args().check
    chart = draw(read_bars((ROOT / "README.md").read_text("utf-8")))
    if not check:
        CHART.write_text(chart, "utf-8")
    elif CHART.read_text("utf-8") != chart:
        sys.exit("docs/speedups.svg does not show the README's table; run python3 benches/chart.py")


if __name__ == "__main__":
    main()
