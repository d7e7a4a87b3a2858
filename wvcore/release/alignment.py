"""Rotating a new model onto an earlier one, so that vectors stored downstream stay comparable."""

from dataclasses import replace

import numpy as np

from wvcore.analysis.comparison import ANCHORS, FEWEST_ANCHORS, Pairing
from wvcore.artifacts import Model, Versions, find_version
from wvcore.artifacts.verification import verified
from wvcore.core import Location, Record, UserError, blocks_of
from wvcore.release.settings import ReleaseSections
from wvcore.vectors import load
from wvcore.vectors.exchange.importing import foreign_identity, is_foreign

_MEASURED_WORDS = 10_000
_BLOCK_ROWS = 1 << 13


class Reference:
    """What a model is aligned to. A model folder stands for whichever version is promoted at the time of publishing."""

    def __init__(self, run: ReleaseSections, own: Versions, frozen: bool) -> None:
        """A model with `frozen` rows is rotated only if `alignment.to` asks for that."""
        self._enabled = run.alignment.enabled and bool(run.alignment.to or not frozen)
        self.place = Location.of(run.alignment.to) if run.alignment.to else own.folder
        self._is_of_run = self.place in [own.folder.parent / name for name in run.models]
        self.identity: object = "own" if self.place == own.folder else str(self.place)
        if not self._enabled:
            self.identity = None
        elif not self._is_of_run and find_version(self.place) is None:
            if not is_foreign(self.place):
                raise UserError(f"alignment.to is {self.place}, and no model is there. Name a model or a vector file.")
            self.identity = foreign_identity(self.place)

    def resolve(self) -> Location | None:
        """A version or a vector file. None before a model of this run has a promoted version."""
        if not self._enabled:
            return None
        return Versions(self.place).promoted() if self._is_of_run else find_version(self.place) or self.place


def _rotate_rows(table: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """In place. A memory-mapped table is mapped again copy-on-write, so its file is not changed."""
    if isinstance(table.base, np.memmap):
        table = np.asarray(np.load(str(table.base.filename), mmap_mode="c"))
    elif not table.flags.writeable:
        table = table.copy()
    for block in blocks_of(len(table), _BLOCK_ROWS):
        table[block] = table[block] @ rotation
    return table


def _rotated(model: Model, rotation: np.ndarray) -> Model:
    # A model published again, with other exports say, keeps its bytes.
    if np.allclose(rotation, np.eye(len(rotation)), atol=1e-5):
        return model
    ngrams = model.ngrams and replace(model.ngrams, matrix=_rotate_rows(model.ngrams.matrix, rotation))
    total = model.state["rotation"] @ rotation if "rotation" in model.state else rotation
    matrix = _rotate_rows(model.matrix, rotation)
    return replace(model, matrix=matrix, ngrams=ngrams, state=model.state | {"rotation": total})


def _as_trained(model: Model) -> Model:
    if "rotation" not in model.state:
        return model
    model = _rotated(model, model.state["rotation"].T)
    return replace(model, state={name: array for name, array in model.state.items() if name != "rotation"})


def align(model: Model, reference: Location | None) -> tuple[Model, Record | None]:
    """(the rotated model, what its manifest says of that). The arrays of `model` are rotated in place."""
    if reference is None:
        return _as_trained(model), None
    pairing = Pairing.of(verified(load(reference).model, vectors_only=True), model, ANCHORS)
    dim, old_dim = model.matrix.shape[1], pairing.old.matrix.shape[1]
    record: Record = {"to": str(reference), "aligned": False, "words": len(pairing)}
    if dim != old_dim or len(pairing) < FEWEST_ANCHORS:
        cause = f"its dim is {old_dim}, not {dim}" if dim != old_dim else f"they share only {len(pairing)} words"
        warning = f"Not aligned to {reference}: {cause}. Vectors stored from that model cannot be compared with these."
        return _as_trained(model), record | {"warning": warning}
    rotation = pairing.rotation()
    cosines = pairing.cosines(np.arange(min(len(pairing), _MEASURED_WORDS)), rotation)
    record |= {"aligned": True, "mean_cosine": float(cosines.mean())}
    if len(pairing) < min(dim, len(model.words)):
        record["warning"] = (
            f"Aligned to {reference} on only {len(pairing)} shared words, too few to fix {dim} dimensions. "
            "Other words' vectors may not be comparable with that model's."
        )
    return _rotated(model, rotation), record
