"""A run on Spark, stage by stage. The Prefect flow and spark-submit both drive this."""

import os
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from jobs.runner import SparkRunner
from wvcore.errors import UserError
from wvcore.plan import plan_run
from wvcore.progress import log
from wvcore.release.stage import Outcome
from wvcore.settings.run import RunSettings
from wvcore.storage.location import Location
from wvcore.storage.locks import locked
from wvcore.storage.records import Record
from wvcore.storage.stage import Stage

GATE_STATUS = 3


@dataclass(frozen=True)
class Summary:
    stages: list[Record]
    outcomes: dict[str, Outcome]

    @property
    def exit_status(self) -> int:
        return GATE_STATUS if any(outcome.held_back_for for outcome in self.outcomes.values()) else 0

    def to_record(self) -> Record:
        models = {
            name: {"path": str(outcome.version), "promoted": outcome.promoted, "held_back_for": outcome.held_back_for}
            for name, outcome in self.outcomes.items()
        }
        return {"stages": self.stages, "models": models}


def _require_writable(out: Location) -> None:
    probe = out / f".{uuid.uuid4().hex}.probe"
    try:
        probe.write_bytes(b"")
        probe.remove()
    except OSError as error:
        is_file = out.is_local and os.path.isfile(out.url)
        cause = "it is a file" if is_file else error.strerror or error
        raise UserError(f"Cannot write to the output folder {out}: {cause}. Choose another with --out.") from None


class Run:
    """Constructing it plans the run and raises whatever can be known to be wrong, without starting Spark."""

    def __init__(self, settings: RunSettings, runner: SparkRunner) -> None:
        self.settings, self.runner, self.out = settings, runner, Location.of(settings.out)
        self.plan = plan_run(settings)
        self.pending = [stage for stage in self.plan.stages if not stage.done()]
        _require_writable(self.out)

    def start_spark(self) -> None:
        """In the background, and only if some stage will need it."""
        if any(stage.needs_cluster for stage in self.pending):
            self.runner.start()

    def perform(self, stage: Stage) -> bool:
        """Bring one stage up to date; return whether it was reused."""
        if stage not in self.pending:
            return True
        with locked(self.out / ".locks" / stage.key):
            # Another run may have made it while this one waited.
            reused = stage.done()
            if not reused:
                stage.run(self.runner)
        return reused

    def complete(self, perform: Callable[[Stage], bool] | None = None, release_spark: bool = False) -> Summary:
        """Perform every stage, then promote. With `release_spark`, Spark is stopped as soon as no stage needs it."""
        last_on_spark = [stage for stage in self.pending if stage.needs_cluster][-1:]
        stages = []
        for stage in self.plan.stages:
            started = time.perf_counter()
            reused = (perform or self.perform)(stage)
            seconds = round(time.perf_counter() - started, 3)
            log.info("%s: %s", stage.name, "reused" if reused else f"done in {seconds:.1f} s")
            stages.append({"name": stage.name, "seconds": seconds, "reused": reused, "path": str(stage.location)})
            if release_spark and stage in last_on_spark:
                self.runner.stop()
        outcomes = {name: stage.conclude() for name, stage in self.plan.publishing.items()}
        for stage_record in stages:
            step, _, name = stage_record["name"].partition(":")
            if step in ("train", "publish"):
                stage_record["path"] = str(outcomes[name].version)
        return Summary(stages, outcomes)
