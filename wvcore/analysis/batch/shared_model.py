"""Getting a model to the executors: they open its version folder, so that no task carries the vectors."""

import functools
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from wvcore.analysis.batch.result_folder import check_folder
from wvcore.artifacts import find_version
from wvcore.artifacts.files import write_manifest, write_model_files
from wvcore.core import Location
from wvcore.vectors.loading import load
from wvcore.vectors.saving import check_target

Opened = TypeVar("Opened")


@contextmanager
def version_of(model: Location, target: Location) -> Iterator[Location]:
    """The one version that all tasks read, even if LATEST moves. Another tool's file is stored beside `target`."""
    check_target(target, model)
    check_folder(target)
    if version := find_version(model):
        yield version
        return
    foreign, copy = load(model).model, target.parent / f".model-{uuid.uuid4().hex}.partial"
    try:
        write_model_files(copy, foreign)
        write_manifest(copy, foreign)
        yield copy
    finally:
        copy.remove()


def once_a_job(opener: Callable[..., Opened]) -> Callable[..., Opened]:
    """A worker keeps what it opened for its next task. Pass a job's id, since a path may be reused for new vectors."""
    cached, lock = functools.lru_cache(maxsize=1)(lambda job, *arguments: opener(*arguments)), threading.Lock()

    @functools.wraps(opener)
    def opened(job: str, *arguments: object) -> Opened:
        with lock:
            return cached(job, *arguments)

    return opened
