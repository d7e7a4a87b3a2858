"""What changed between any two models."""

import os
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from wvcore.analysis.comparison import FEWEST_ANCHORS, Pairing, spread
from wvcore.analysis.evaluation.labelled import scores_on
from wvcore.analysis.evaluation.sets import LabelledSet, read_sets
from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.artifacts import Model
from wvcore.core import Record, UserError, log
from wvcore.core.section import plain
from wvcore.vectors.loading import Path, Vectors, opened

_QUERIES_A_BAND = 500
_NEIGHBORS_SHOWN = 5


def _missing(words: pa.Array, shared_rows: np.ndarray, listed: int) -> Record:
    missing = np.ones(len(words), bool)
    missing[shared_rows] = False
    return {"count": int(missing.sum()), "words": words.take(np.flatnonzero(missing)[:listed]).to_pylist()}


def _bands(pairing: Pairing, cosines: np.ndarray, k: int) -> Iterator[Record]:
    """Ranks 1 to 100, 101 to 1,000 and so on, by frequency in the new model."""
    first, last, words = 0, 100, len(pairing.new.words)
    while first < words:
        start, stop = map(int, np.searchsorted(pairing.new_rows, [first, last]))
        if stop > start:
            sample = spread(start, stop, _QUERIES_A_BAND)
            yield {
                "ranks": [first + 1, min(last, words)],
                "shared": stop - start,
                "cosine": float(cosines[start:stop].mean()),
                "neighbor_overlap": float(pairing.overlaps(sample, k).mean()),
                "sampled": len(sample),
            }
        first, last = last, last * 10


def _moved(pairing: Pairing, cosines: np.ndarray, among: int, listed: int) -> Iterator[Record]:
    # A word that is rare in either model moves by chance alone.
    frequent = np.argsort(np.maximum(pairing.old_rows, pairing.new_rows), kind="stable")[:among]
    places = frequent[np.argsort(cosines[frequent], kind="stable")[:listed]]

    def spell(some: np.ndarray) -> list[str]:
        return pairing.new.words.take(pairing.new_rows[some]).to_pylist()

    old, new = pairing.neighbors(places, _NEIGHBORS_SHOWN)
    for word, cosine, before, after in zip(spell(places), cosines[places].tolist(), old, new, strict=True):
        yield {"word": word, "cosine": cosine, "old_neighbors": spell(before), "new_neighbors": spell(after)}


def _score_changes(old: Model, new: Model, sets: Mapping[str, LabelledSet]) -> Record:
    before, after = (scores_on(model, sets, EvaluationSettings.model_validate({})) for model in (old, new))
    pairs = {name: (before.get(name), after.get(name)) for name in before | after}
    return {
        name: {"old": then, "new": now, "change": None if then is None or now is None else now - then}
        for name, (then, now) in pairs.items()
    }


def diff(
    old: Vectors | Path,
    new: Vectors | Path,
    files: Path | Iterable[Path] = (),
    *,
    k: int = 10,
    top: int = 20,
    among: int = 10_000,
) -> Record:
    """Compare two models, or those at two paths, after aligning them. Their dims may differ.

    Args:
        files: Labelled sets to score both on.
        k: How many neighbours of a word are compared. They are sought among the shared words.
        top: How many words to list as gained, as lost and as moved.
        among: Look for the words that moved most among this many that are frequent in both.

    Returns:
        What `wv diff --json` prints: `shared`, `gained`, `lost`, `scores`, `bands` and `moved`.
    """
    for name, value, most in (("k", k, 1000), ("top", top, 100_000), ("among", among, 10**9)):
        if not 1 <= value <= most:
            raise UserError(f"{name} is {value}; it must be from 1 to {most:,}.")
    sets = read_sets(plain([files] if isinstance(files, str | os.PathLike) else list(files)))
    return _changes(opened(old).model, opened(new).model, sets, k, among, top)


def _changes(old: Model, new: Model, sets: Mapping[str, LabelledSet], k: int, among: int, listed: int) -> Record:
    pairing = Pairing.of(old, new)
    changes = {
        "shared": len(pairing),
        "gained": _missing(new.words, pairing.new_rows, listed),
        "lost": _missing(old.words, pairing.old_rows, listed),
        "scores": _score_changes(old, new, sets),
    }
    if len(pairing) < FEWEST_ANCHORS:
        log.warning("The models share only %d words, too few to compare their vectors.", len(pairing))
        return changes | {"bands": [], "moved": []}
    if len(pairing) < 2 * new.matrix.shape[1]:
        log.warning("The models share only %d words, so aligning them makes the cosines look high.", len(pairing))
    cosines = pairing.cosines(np.arange(len(pairing)), pairing.rotation())
    return changes | {
        "bands": list(_bands(pairing, cosines, k)),
        "moved": list(_moved(pairing, cosines, among, listed)),
    }
