"""Writes the table and the chart into the manual."""

import html
import math
import os
import re
from pathlib import Path

from .row import Row

MARKS = r"(?s)(<!-- results -->\n).*(<!-- end of results -->)"
CHART = "performance.svg"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"


def table(rows: list[Row]) -> str:
    lines = ["| Measure | proxyhost | Beside it | Times less | Target | Met |", "|---" * 6 + "|"]
    for row in rows:
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        cells = [
            row.measure,
            row.ours,
            row.rival,
            _times(row.ratio) if row.ratio else "",
            row.target,
            met,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def chart(rows: list[Row]) -> str:
    """A bar for each ratio, on a logarithmic scale from 1 to 10,000."""
    bars = [(row, row.ratio) for row in rows if row.ratio]
    left, decade, top, step = 620, 75, 50, 24
    bottom = top + step * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="980" height="{bottom + 10}"',
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="16" font-weight="bold">Times less than the rival</text>',
    ]
    for power in range(5):
        x = left + power * decade
        parts.append(f'<path d="M{x} {top - 6}V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{top - 12}" text-anchor="middle">{10**power:,}</text>')
    for index, (row, ratio) in enumerate(bars):
        y, width = top + index * step, max(1.0, math.log10(ratio) * decade)
        label = html.escape(f"{row.measure.replace('`', '')}: {row.rival.split(':')[0]}")
        colour = "#c44" if row.met is False else "#37a"
        parts.append(f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{label}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{width:.0f}" height="17" fill="{colour}"/>')
        parts.append(f'<text x="{left + width + 5:.0f}" y="{y + 13}">{_times(ratio)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    limit = Path("/proc/sys/vm/max_map_count").read_text().strip()
    processor = model[1] if model else os.uname().machine
    return f"{os.cpu_count()} cores of {processor}, Linux, `vm.max_map_count` {limit}"


def write(page: Path, rows: list[Row], load: float) -> None:
    page.with_name(CHART).write_text(chart(rows))
    setting = f"Measured on {machine()}, with a load average of up to {load:.0f}."
    text = f"{setting}\n\n{table(rows)}\n![The ratios of the table]({CHART})\n"
    page.write_text(re.sub(MARKS, lambda found: found[1] + text + found[2], page.read_text()))
