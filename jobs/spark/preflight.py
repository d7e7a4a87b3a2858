"""Finding out, before any work, whether a cluster's executors can run our tasks."""

import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any

from wvcore.core import Location, UserError, WvError

# Objects of the first kind are pickled between driver and executors, or decide what a token is.
_SAME_SERIES = ("numpy", "pyarrow", "pydantic", "tokenizers")
_PRESENT = ("fsspec", "numba", "psutil", "regex", "scipy", "threadpoolctl")
PYTHON_ADVICE = (
    'Name a Python on the executors that has our libraries with spark.conf."spark.pyspark.python", '
    "or send one with `wv submit --pack`."
)


def survey_task(stores: Sequence[Location]) -> Callable[[object], dict[str, Any]]:
    """The task is a nested function over plain values, which Spark sends whole: it runs where wvcore is missing."""
    libraries, urls = [*_SAME_SERIES, *_PRESENT], [store.url for store in stores]

    def survey(_: object) -> dict[str, Any]:
        import importlib.util

        found = {library: _version(library) for library in libraries}
        report = {"python": sys.executable, "libraries": found, "wvcore": bool(importlib.util.find_spec("wvcore"))}
        if report["wvcore"] and all(found.values()):
            for url in urls:
                store = importlib.import_module("wvcore.core.location").Location(url)
                try:
                    store.exists()
                except (OSError, ValueError) as error:
                    cause = f"{store}: {getattr(error, 'strerror', None) or error}"
                    return report | {"unreachable": cause, "may_pass": isinstance(error, ConnectionError)}
        return report

    def _version(library: str) -> str | None:
        try:
            return metadata.version(library)
        except metadata.PackageNotFoundError:
            return None

    return survey


def _series(version: str) -> list[str]:
    parts = version.split(".")
    return parts[:2] if parts[0] == "0" else parts[:1]


def judge_survey(report: dict[str, Any]) -> None:
    python, libraries = f"The executors' Python, {report['python']},", report["libraries"]
    if missing := [library for library, version in libraries.items() if version is None]:
        raise UserError(f"{python} lacks {', '.join(missing)}. {PYTHON_ADVICE}")
    if not report["wvcore"]:
        raise UserError(f"{python} lacks wvcore. Install it there, or leave spark.ship_package on.")
    for library in _SAME_SERIES:
        if _series(libraries[library]) != _series(ours := metadata.version(library)):
            raise UserError(f"{python} has {library} {libraries[library]}, and the driver {ours}. {PYTHON_ADVICE}")
    if "unreachable" in report:
        raise (WvError if report.get("may_pass") else UserError)(
            f"The executors cannot reach {report['unreachable']}. Give them a route to the store and an identity of "
            "their own, or put the keys in the driver's environment and leave spark.share_credentials on."
        )
