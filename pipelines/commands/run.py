"""`wv run`."""

import os
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from pipelines.console import print_json, printable

if TYPE_CHECKING:
    from jobs.run import Summary
    from wvcore.settings.run import RunSettings


@Parameter(name="*")
@dataclass(kw_only=True)
class RunFlags:
    """
    Parameters
    ----------
    input
        A file, folder, glob or URL to read. Repeat it for more.
    out
        The output folder or URL (default: out).
    model
        sgns (the default), cbow, glove, fasttext or svd. Repeat it for more.
    set
        KEY=VALUE, overriding any key of the run file, such as models.sgns.dim=300.
    """

    input: Annotated[list[str], Parameter(consume_multiple=True, json_list=False)] = field(default_factory=list)
    out: str | None = None
    model: list[str] = field(default_factory=list)
    set: list[str] = field(default_factory=list)

    def settings(self, file: str | None) -> "RunSettings":
        from wvcore.settings.loading import load_settings

        return load_settings(file, self.input, self.out, self.model, self.set)


def show(summary: "Summary", json: bool) -> int:
    """Print what a run made, and return its exit status."""
    if json:
        print_json(summary.to_record())
    else:
        for name, outcome in summary.outcomes.items():
            held_back = "; ".join(outcome.held_back_for)
            state = "promoted" if outcome.promoted else f"held back: {held_back}" if held_back else "not promoted"
            print(printable(f"{name}: {outcome.version} ({state})"))
    return summary.exit_status


def run(file: str | None = None, /, *, flags: RunFlags | None = None, json: bool = False, verbose: bool = False) -> int:
    """Tokenize, count and train, redoing only what has changed.

    Parameters
    ----------
    file
        A TOML run file. Flags override it.
    json
        Print the stages and models as JSON.
    verbose
        Show Spark's and Prefect's own logs.
    """
    from jobs.runner import SparkRunner
    from pipelines.orchestrator import connected, prepare_environment
    from pipelines.stopping import stopping_on_signals

    settings = (flags or RunFlags()).settings(file)
    prepare_environment(verbose)
    with stopping_on_signals(), SparkRunner(settings.spark, settings.threads, verbose) as runner:
        from jobs.run import Run

        with closing(Run(settings, runner)) as planned:
            # A server of our own would take seconds to start, only to record that there was nothing to do.
            if not planned.pending and not os.environ.get("PREFECT_API_URL"):
                return show(planned.complete(), json)
            planned.start_spark()
            with connected(verbose=verbose):
                from pipelines.flow import run_flow

                return show(run_flow(planned), json)
