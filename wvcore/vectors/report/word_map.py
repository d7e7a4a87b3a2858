"""A 2-D map of frequent words, by exact t-SNE (van der Maaten and Hinton 2008): a few hundred points need no more."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from wvcore.vectors.search import unit

WIDTH, HEIGHT = 1000, 600
_STEPS, _EXAGGERATED_STEPS = 250, 60
_PERPLEXITY = 12
_LETTER_WIDTH, _LINE_HEIGHT, _LONGEST_LABEL = 6.6, 12, 24


@dataclass(frozen=True)
class Mark:
    word: str
    x: float
    y: float
    label: str  # empty where it would cover another


def _affinities(vectors: np.ndarray) -> np.ndarray:
    """Each word's distribution over its neighbours, its sharpness bisected to one perplexity, then made symmetric."""
    closeness = vectors @ vectors.T
    np.fill_diagonal(closeness, -np.inf)
    closeness -= closeness.max(axis=1, keepdims=True)
    wanted = np.log(min(_PERPLEXITY, len(vectors) / 3))
    log_sharpness = np.full((len(vectors), 1), 3, np.float32)
    for step in 4 * 0.5 ** np.arange(10):
        shares = np.exp(np.maximum(closeness * np.exp(log_sharpness), -30))
        shares /= shares.sum(axis=1, keepdims=True)
        entropy = -(shares * np.log(shares)).sum(axis=1, keepdims=True)
        log_sharpness += np.where(entropy > wanted, step, -step)
    return (shares + shares.T) / (2 * len(vectors))


def layout(matrix: np.ndarray) -> np.ndarray:
    """[word, 2] positions in the unit square."""
    positions = np.random.default_rng(0).normal(0, 1e-2, (len(matrix), 2)).astype(np.float32)
    if len(matrix) > 3:
        affinities = _affinities(unit(unit(matrix) - unit(matrix).mean(axis=0)))
        velocity = np.zeros_like(positions)
        for step in range(_STEPS):
            early = step < _EXAGGERATED_STEPS
            x, y = positions.T.copy()
            kernel = 1 / (1 + np.square(x[:, None] - x) + np.square(y[:, None] - y))
            np.fill_diagonal(kernel, 0)
            # The gradient at point i is proportional to the sum over j of (p_ij - q_ij) kernel_ij (y_i - y_j).
            pulls = (affinities * (4 if early else 1) - kernel / kernel.sum()) * kernel
            gradient = pulls.sum(axis=1, keepdims=True) * positions - pulls @ positions
            velocity = (0.5 if early else 0.85) * velocity - len(matrix) * (0.25 if early else 1) * gradient
            positions += velocity
    return (positions - positions.min(axis=0)) / np.maximum(np.ptp(positions, axis=0), 1e-9)


def word_map(words: list[str], matrix: np.ndarray) -> list[Mark]:
    """Earlier words have first claim on the space for a label."""
    points = layout(matrix) * (WIDTH - 110, HEIGHT - 30) + (15, 15)
    taken = np.zeros((len(words), 3))  # left, right, y
    marks = []
    for at, (word, (x, y)) in enumerate(zip(words, points.round(1).tolist(), strict=True)):
        label = word if len(word) <= _LONGEST_LABEL else word[: _LONGEST_LABEL - 1] + "…"
        letters = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in label)
        right = x + 6 + _LETTER_WIDTH * letters
        covers = ((taken[:, 0] < right) & (x < taken[:, 1]) & (abs(taken[:, 2] - y) < _LINE_HEIGHT)).any()
        if not covers:
            taken[at] = x, right, y
        marks.append(Mark(word, x, y, "" if covers else label))
    return marks
