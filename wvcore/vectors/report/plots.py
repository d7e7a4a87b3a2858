"""The geometry of the report's line plots, which its template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wvcore.core.progress import abbreviate

# The plotting area inside a 480 x 260 picture.
LEFT, RIGHT, TOP, BOTTOM = 60, 465, 12, 218

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    points: list[tuple[float, float]]
    x_ticks: Ticks
    y_ticks: Ticks


def _round_ticks(low: float, high: float, smallest_step: float = 0) -> Ticks:
    """About five round values that enclose [low, high]."""
    rough = max((high - low or abs(high) or 1) / 4, smallest_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [(at * step, f"{at * step:.6g}") for at in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _decades(logs: np.ndarray) -> Ticks:
    low = math.floor(logs.min())
    powers = range(low, max(math.ceil(logs.max()), low + 1) + 1)
    return [(power, abbreviate(10**power).replace(".0", "")) for power in powers]


def _plot(title: str, x_label: str, x: np.ndarray, y: np.ndarray, x_ticks: Ticks, y_ticks: Ticks) -> Plot:
    def place(values: Sequence[float] | np.ndarray, ticks: Ticks, ends: tuple[int, int]) -> list[float]:
        return np.asarray(np.interp(values, (ticks[0][0], ticks[-1][0]), ends)).round(1).tolist()

    def placed(ticks: Ticks, ends: tuple[int, int]) -> Ticks:
        return [(place([value], ticks, ends)[0], label) for value, label in ticks]

    across, up = (LEFT, RIGHT), (BOTTOM, TOP)
    points = list(zip(place(x, x_ticks, across), place(y, y_ticks, up), strict=True))
    return Plot(title, x_label, points, placed(x_ticks, across), placed(y_ticks, up))


def frequency_plot(counts: np.ndarray) -> Plot | None:
    if not (counted := np.count_nonzero(counts)):
        return None
    ranks = np.unique(np.geomspace(1, counted, 200).round().astype(int))
    x, y = np.log10(ranks), np.log10(np.maximum(counts[ranks - 1], 1))
    return _plot("Word counts", "rank", x, y, _decades(x), _decades(y))


def loss_plot(losses: Sequence[float | None]) -> Plot | None:
    values = np.array(losses, float)
    epochs = np.flatnonzero(np.isfinite(values)) + 1
    if not len(epochs):
        return None
    values = values[epochs - 1]
    x_ticks = _round_ticks(epochs[0], epochs[-1], smallest_step=1)
    return _plot("Mean loss", "epoch", epochs, values, x_ticks, _round_ticks(values.min(), values.max()))
