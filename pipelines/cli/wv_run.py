"""`wv run`."""

import gc
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pipelines.console import show_summary
from pipelines.stopping import stopping_on_signals
from wvcore.core import LocalRunner, Location, log

if TYPE_CHECKING:
    from wvcore.run.settings import RunSettings
    from wvcore.run.summary import Summary


@Parameter(name="*")
@dataclass(kw_only=True)
class RunFlags:
    """The flags that `wv run`, `wv check` and `wv submit` share.

    Args:
        input: A file, folder, glob or URL to read. Repeat it for more.
        out: The output folder or URL (default: out).
        model: sgns (the default), cbow, glove, fasttext, svd or contrastive. Repeat it for more.
        set: KEY=VALUE, overriding any key of the run file, such as models.sgns.dim=300.
    """

    input: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)] = field(default_factory=list)
    out: str | None = None
    model: list[str] = field(default_factory=list)
    set: list[str] = field(default_factory=list)

    def settings(self, file: str | None) -> "RunSettings":
        from wvcore.run.run_file import load_settings

        return load_settings(file, self.input, self.out, self.model, self.set)


def run(
    file: str | None = None,
    /,
    *,
    flags: RunFlags | None = None,
    in_process: bool = False,
    json: bool = False,
    verbose: bool = False,
) -> int:
    """Tokenize, count and train, redoing only what has changed.

    Args:
        file: A TOML run file. Flags override it.
        in_process: Use this process's threads, with no Spark or Prefect. The stages and their output are the same.
        json: Print the stages and models as JSON.
        verbose: Show Spark's and Prefect's own logs.
    """
    from wvcore.run.execution import Run

    settings = (flags or RunFlags()).settings(file)
    with stopping_on_signals():
        if in_process:
            return show_summary(Run(settings, LocalRunner(settings.threads)).complete(), json)
        return show_summary(_run_as_flow(settings, verbose), json)


def _run_as_flow(settings: "RunSettings", verbose: bool) -> "Summary":
    from jobs.spark.spark_run import SparkRun
    from jobs.spark.spark_runner import SparkRunner
    from pipelines.flows.orchestrator import connected, prepare_environment

    prepare_environment(verbose)
    with SparkRunner(settings.spark, settings.threads, verbose) as runner, SparkRun(settings, runner) as planned:
        # A server of our own would take seconds to start, only to record that there was nothing to do.
        if not planned.pending and not os.environ.get("PREFECT_API_URL"):
            return planned.complete()
        started = time.perf_counter()
        planned.start_spark()
        with connected(verbose=verbose):
            from pipelines.flows.stage_tasks import run_flow

            gc.freeze()  # or each full collection would scan all that Prefect's import made, for 0.1 s
            summary = run_flow(planned)
    seconds = time.perf_counter() - started
    working = sum(stage.seconds for stage in summary.stages) - runner.seconds_waited
    needs_spark = settings.spark.names_a_cluster or any(source.table for source in settings.corpus.all_sources())
    if planned.pending and working < seconds / 2 and not needs_spark:
        _mention_in_process(planned.out / ".runs" / "in-process-mentioned", seconds - working, seconds)
    return summary


def _mention_in_process(marker: Location, overhead: float, seconds: float) -> None:
    """Once for each output folder."""
    with suppress(OSError):
        if not marker.exists():
            marker.write_bytes(b"")
            log.info("Spark and Prefect took %.0f of %.0f s. --in-process does without them.", overhead, seconds)
