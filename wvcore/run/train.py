"""`wvcore.train`: a run in this process and in a temporary folder, as far as the trained model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from wvcore.core import LocalRunner, Location, Record, UserError
from wvcore.core.parquet import write_table
from wvcore.core.scratch import scratch_folder
from wvcore.corpus.tokenizing.from_memory import MemoryStage
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings
from wvcore.text.settings import make_tokenizer
from wvcore.vectors import Vectors

# Keywords that belong to another section of the run file than the model's.
_TOP_LEVEL = ("seed", "threads", "tokenizer", "phrases", "bpe")
_VOCABULARY = ("min_count", "max_size", "min_size")


def _plain(value: Any) -> Any:
    """Paths and NumPy numbers as a run file would hold them."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _saved_features(features: Mapping[Any, Any], file: Location) -> Record:
    """From {item: features} to the settings of a side table."""
    listed = [
        [one] if isinstance(one, str) or not isinstance(one, Iterable) else list(one) for one in features.values()
    ]
    names = [[str(name) for name in one if name is not None and name == name] for one in listed]
    write_table(file, pa.table({"item": list(map(str, features)), "feature": pa.array(names, pa.list_(pa.string()))}))
    return {"input": file.url, "key": "item", "fields": "feature"}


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
    table["models"] = {kind: settings | {"kind": kind}}
    with scratch_folder("train") as out:
        if isinstance(features := settings.get("features"), Mapping) and not {"input", "key"} <= features.keys():
            table["models"][kind]["features"] = _saved_features(features, Location.of(out / "features.parquet"))
        checked = run_settings(table | {"out": str(out)})
        corpus = MemoryStage(Location.of(out), texts, make_tokenizer(checked.tokenizer))
        with Run(checked, LocalRunner(checked.threads), corpus=corpus) as run:
            trained = run.plan.publishing[kind].candidate.trained
            run.perform_all(trained.sources)
            # The model is returned as it lies in memory. `Vectors.save` makes a version of it.
            return Vectors(trained.fit(run.runner))
