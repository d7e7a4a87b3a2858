"""Word vectors from large corpora. `load` opens a model; `train` fits one in this process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wvcore.core import UserError, __version__, gensim_names

if TYPE_CHECKING:
    from wvcore.analysis.diff import diff
    from wvcore.analysis.evaluation.labelled import evaluate
    from wvcore.run.pipeline import run_pipeline
    from wvcore.run.train import train
    from wvcore.training.epochs import Epoch
    from wvcore.vectors import UnknownWordError, Vectors, load

__all__ = [
    "Epoch",
    "UnknownWordError",
    "UserError",
    "Vectors",
    "__version__",
    "diff",
    "evaluate",
    "load",
    "run_pipeline",
    "train",
]

# Imported on first use: a program that only reads vectors never pays for Numba.
_HOMES = {
    **dict.fromkeys(("UnknownWordError", "Vectors", "load"), "vectors"),
    "Epoch": "training.epochs",
    "diff": "analysis.diff",
    "evaluate": "analysis.evaluation.labelled",
    "run_pipeline": "run.pipeline",
    "train": "run.train",
}


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module("wvcore.sklearn")
    if name not in _HOMES:
        raise AttributeError(f"wvcore has no attribute {name!r}.{gensim_names.pointer(name, gensim_names.CLASSES)}")
    return getattr(import_module(f"wvcore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
