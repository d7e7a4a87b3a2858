"""The Prefect flow: one task a stage. Reuse is decided by the stages' own manifests, so Prefect's cache stays off."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler

from jobs.run import Run, Summary
from wvcore.artifacts.files import read_manifest
from wvcore.errors import UserError, WvError
from wvcore.progress import log
from wvcore.storage.stage import Stage

RETRY_DELAYS = [5.0, 30.0]


def _may_pass(_task: Any, _task_run: Any, state: Any) -> bool:
    """A lost connection or executor may pass. Bad input, and a fault in the code, would only happen again."""
    error = state.data
    passing = isinstance(error, OSError | WvError) and not isinstance(error, UserError)
    if passing:
        log.warning("%s Trying again.", error)
    return passing


@contextmanager
def _logs_sent_to_prefect() -> Iterator[None]:
    handler = APILogHandler()
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def run_as_tasks(run: Run, release_spark: bool = True) -> Summary:
    """Call inside a flow. The settings stay out of Prefect's parameters, since they may hold credentials."""
    from wvcore.report import summary_markdown

    def as_task(stage: Stage) -> bool:
        @task(
            name=stage.name,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_may_pass,
        )
        def perform() -> bool:
            return run.perform(stage)

        return perform()

    with _logs_sent_to_prefect():
        summary = run.complete(as_task, release_spark)
    for name, outcome in summary.outcomes.items():
        key = "wvcore-" + name.lower().replace("_", "-")
        create_markdown_artifact(
            summary_markdown(read_manifest(outcome.version)), key, f"{name} {outcome.version.name}"
        )
    return summary


def run_flow(run: Run, release_spark: bool = True) -> Summary:
    @flow(name="wvcore", persist_result=False)
    def word_vectors() -> Summary:
        return run_as_tasks(run, release_spark)

    try:
        return word_vectors()
    except (httpx.HTTPError, RuntimeError) as error:
        if not isinstance(error, httpx.HTTPError) and "Failed to reach API" not in str(error):
            raise
        raise WvError("Cannot use the Prefect server. Check PREFECT_API_URL and its key, or unset it.") from error
