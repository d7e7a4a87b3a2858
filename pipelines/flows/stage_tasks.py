"""The Prefect flow: one task a stage. Reuse is decided by the stages' own manifests, so Prefect's cache stays off.

The settings stay out of every flow's and task's parameters, since they may hold credentials.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import httpx
from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.logging.handlers import APILogHandler
from prefect.states import Completed, Failed, State

from jobs.spark.spark_run import SparkRun
from pipelines.flows.censoring import Censor
from pipelines.flows.outages import is_server_fault, reaching_the_server
from wvcore.core import Stage, log
from wvcore.core.errors import may_pass
from wvcore.run.summary import Summary
from wvcore.vectors.report.summary import summary_markdown

Result = TypeVar("Result")
RETRY_DELAYS = [5.0, 30.0]


def as_task(
    name: str, work: Callable[[], Result], censor: Censor, recover: Callable[[], None] = lambda: None
) -> Result:
    """Do `work` as a task that is retried after a fault that may pass, with `recover` called first."""

    def should_retry(_task: Any, _task_run: Any, state: Any) -> bool:
        return may_pass(state.data)

    failures: list[Exception] = []

    @task(
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=should_retry,
    )
    def attempt() -> Result:
        if failures:
            log.warning("Trying %s again, after: %s", name, failures[-1])
            # Stopping a Spark that has already died may fail too.
            with suppress(Exception):
                recover()
        try:
            with censor.errors():
                return work()
        except Exception as error:
            failures.append(error)
            raise

    return attempt()


@contextmanager
def logs_sent_to_prefect(censor: Censor) -> Iterator[None]:
    handler = APILogHandler()
    log.addHandler(handler)
    log.addFilter(censor)
    try:
        yield
    finally:
        log.removeFilter(censor)
        log.removeHandler(handler)


def _attach_summaries(summary: Summary, censor: Censor) -> None:
    for name, outcome in summary.outcomes.items():
        text = censor.clean(summary_markdown(outcome.manifest))
        title = f"{name} {outcome.version.name}{'' if outcome.promoted else ', not promoted'}"
        try:
            create_markdown_artifact(text, "wvcore-" + name.lower().replace("_", "-"), title)
        except httpx.HTTPError:
            log.warning("The Prefect server did not take the summary of %s. Its version has a report.html.", name)


def run_as_tasks(run: SparkRun) -> Summary:
    """Call inside a flow."""
    censor = Censor(run.settings)

    def perform(stage: Stage) -> bool:
        # After a fault, Spark starts afresh if the stage needs it.
        return as_task(stage.name, lambda: run.perform(stage), censor, recover=run.runner.stop)

    with logs_sent_to_prefect(censor), censor.errors():
        summary = run.complete(perform, partial(as_task, "promote", run.conclude, censor))
        _attach_summaries(summary, censor)
    return summary


def final_state(summary: Summary) -> State:
    """A completed flow's message names what each LATEST is now, which need not be the run's own version."""
    outcomes = summary.outcomes.items()
    held = [f"{name}: {'; '.join(one.held_back_for)}. {one.advice}" for name, one in outcomes if one.held_back_for]
    if summary.failures or held:
        message = "\n".join([*summary.failures.values(), *held])
        return Failed(name="Failed" if summary.failures else "HeldBack", message=message)
    serving = (
        f"{name} {one.latest.name}" + ("" if one.promoted else f" ({one.passed_over_for})")
        for name, one in outcomes
        if one.latest
    )
    return Completed(message=", ".join(serving))


def run_flow(run: SparkRun) -> Summary:
    finished: list[Summary] = []

    @flow(name="wvcore", persist_result=False)
    def word_vectors() -> Any:
        finished.append(run_as_tasks(run))
        return final_state(finished[0])

    with reaching_the_server():
        try:
            state = word_vectors(return_state=True)
            if not finished:
                state.result()  # raises what the flow raised
        except Exception as error:
            if not finished or not is_server_fault(error):
                raise
            log.warning("The run has finished, but the Prefect server could not be told, and may show it as running.")
    return finished[0]
