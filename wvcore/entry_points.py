"""Where `wv`, Prefect's workers and spark-submit enter.

Many teams have packages of their own named `jobs` or `pipelines`, in the working folder or on PYTHONPATH. Importing
this module makes both names mean ours, which lie beside `wvcore`, for the rest of the process.
"""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_ENTRIES = {"main": "pipelines.cli.main", "scheduled_run": "pipelines.scheduled"}


def _use_ours(package: str) -> None:
    spec = PathFinder.find_spec(package, [str(Path(__file__).parents[1])])
    if spec and spec.loader and getattr(sys.modules.get(package), "__file__", None) != spec.origin:
        sys.modules[package] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[package])


def __getattr__(name: str) -> Any:
    if name not in _ENTRIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ENTRIES[name]), name)


_use_ours("jobs")
_use_ours("pipelines")
