"""Measurements as Markdown tables and a plot."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.table.bench import Row


class Point(NamedTuple):
    label: str
    seconds: float
    score: float
    is_ours: bool


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.1f}" if number >= 1 else f"{number:.2f}"


def table(heads: list[str], lines: list[list[str]]) -> str:
    first, *others = ("| " + " | ".join(cells) + " |" for cells in (heads, *lines))
    return "\n".join([first, "|---" * len(heads) + "|", *others])


def speed(rows: list[Row]) -> str:
    lines = [
        [f"{figure(row.theirs / row.ours)}x", row.job, figure(row.ours), f"{row.peer} {figure(row.theirs)}", row.remark]
        for row in sorted(rows, key=lambda row: row.theirs / row.ours)
    ]
    return table(["Ratio", "Job", "wvcore, s", "Peer, s", "Ours, theirs"], lines)


def fill(page: Path, tables: dict[str, str]) -> None:
    """Each table replaces what stands between <!-- NAME --> and <!-- end -->."""
    text = page.read_text()
    for name, markdown in tables.items():
        if not (found := re.search(f"<!-- {name} -->(.*?)<!-- end -->", text, re.DOTALL)):
            raise SystemExit(f"{page} has no <!-- {name} --> and <!-- end --> to put that table between.")
        text = f"{text[: found.start(1)]}\n{markdown}\n{text[found.end(1) :]}"
    page.write_text(text)


def plot(points: Iterable[Point], file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    picture = Figure((7.5, 4.5), layout="constrained")
    axes = picture.subplots()
    for label, seconds, score, is_ours in points:
        axes.plot(seconds, score, "oC0" if is_ours else "sC7")
        axes.annotate(label, (seconds, score), (6, -3), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlabel="Seconds, start-up included", ylabel="Mean score")
    axes.set_xlim(10, 3 * axes.get_xlim()[1])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "wvcore"}):
        picture.savefig(file, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
