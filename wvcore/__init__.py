"""Word vectors from large corpora. `load` opens a model; `train` fits one in this process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wvcore.core import UserError, __version__

if TYPE_CHECKING:
    from wvcore.run.train import train
    from wvcore.vectors import Vectors, load

__all__ = ["UserError", "Vectors", "__version__", "load", "train"]

# Imported on first use: a program that only reads vectors never pays for Numba.
_HOMES = {"Vectors": "wvcore.vectors", "load": "wvcore.vectors", "train": "wvcore.run.train"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wvcore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
