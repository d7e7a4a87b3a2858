"""`wvcore.train`: the stages of a run, in this process and in a temporary folder."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from wvcore.corpus.stages import memory_stage
from wvcore.errors import UserError
from wvcore.plan import plan_training
from wvcore.runner import LocalRunner
from wvcore.settings.loading import run_settings
from wvcore.storage.location import Location
from wvcore.storage.stage import in_order
from wvcore.vectors import Vectors

# Keywords that belong to another section of the run file than the model's.
_TOP_LEVEL = ("seed", "threads", "tokenizer", "phrases", "bpe")
_VOCABULARY = ("min_count", "max_size")


def _plain(value: Any) -> Any:
    """Paths and NumPy numbers as a run file would hold them."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    return (
        os.fspath(value) if isinstance(value, os.PathLike) else value.item() if isinstance(value, np.generic) else value
    )


def train(texts: Iterable[str] | Iterable[Sequence[str | int]], kind: str = "sgns", **settings: Any) -> Vectors:
    """Train a model on strings, which are tokenized, or on token lists, which are taken as they are.

    `texts` is read once, and need not fit in memory. Keywords are the model's keys in a run file, and also `seed`,
    `threads`, `min_count`, `max_size`, and `tokenizer`, `phrases` and `bpe` as dictionaries of those sections.
    """
    if isinstance(texts, str | bytes | os.PathLike):
        raise UserError("train takes many texts. Pass a list of strings, or an open file to read its lines.")
    settings = _plain(settings)
    table = {key: settings.pop(key) for key in _TOP_LEVEL if key in settings}
    table["vocab"] = {key: settings.pop(key) for key in _VOCABULARY if key in settings}
    run = run_settings(table | {"models": {kind: settings | {"kind": kind}}})
    runner = LocalRunner(run.threads)
    with tempfile.TemporaryDirectory(prefix="wvcore-") as folder:
        trained = plan_training(kind, run, memory_stage(Location.of(folder), texts, run.tokenizer))
        for stage in in_order(trained.sources):
            stage.run(runner)
        return Vectors(trained.fit(runner))
