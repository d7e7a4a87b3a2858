"""A run on Spark, stage by stage. The Prefect flow and spark-submit both drive this."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from jobs.faults import explaining_full_disk
from jobs.runner import SparkRunner
from jobs.tables import with_tables_spooled
from wvcore.corpus.estimates import require_room
from wvcore.corpus.tokenizing import TokenizeStage
from wvcore.errors import UserError
from wvcore.plan import plan_run
from wvcore.progress import log
from wvcore.release.claims import claimed, stage_lock
from wvcore.release.promotion import Outcome
from wvcore.settings.run import RunSettings
from wvcore.shards.stages import CorpusStage
from wvcore.storage.location import Location
from wvcore.storage.records import Record
from wvcore.storage.stage import MANIFEST, Stage
from wvcore.training.stage import TrainStage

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


class Run:
    """Constructing it plans the run and raises whatever can be known to be wrong. Only a table starts Spark for that.

    From then until `complete` or `close`, pruning spares what it uses. An `unattended` run is one that nobody asked
    for just now, so a collapse of its input holds its version back.
    """

    def __init__(self, settings: RunSettings, runner: SparkRunner, unattended: bool = False) -> None:
        self.runner, self.out, self._unattended = runner, Location.of(settings.out), unattended
        self.pending: list[Stage] = []
        runner.require_shared(self.out)
        with explaining_full_disk(self.out), ExitStack() as claims:
            if any(source.table for source in settings.corpus.all_sources()):
                self._claim(claims, lambda: {"packing": True})
                corpus = with_tables_spooled(settings.corpus, self.out, lambda: runner.session)
                settings = settings.model_copy(update={"corpus": corpus})
            self.settings, self.plan = settings, plan_run(settings)
            require_room(settings)
            reading = [stage for stage in self.plan.stages if isinstance(stage, TokenizeStage)]
            runner.require_shared(self.out, [source.files[0].location for stage in reading for source in stage.inputs])
            self._claim(claims, self._survey)
            self._claims = claims.pop_all()

    def _claim(self, claims: ExitStack, describe: Callable[[], Record]) -> None:
        try:
            claims.enter_context(claimed(self.out, describe))
        except OSError as error:
            is_file = self.out.is_local and os.path.isfile(self.out.url)
            cause = "it is a file" if is_file else error.strerror or error
            raise UserError(
                f"Cannot write to the output folder {self.out}: {cause}. Choose another with --out."
            ) from None

    def _survey(self) -> Record:
        """Find what is left to do, and describe what the run uses."""
        self.pending = [stage for stage in self.plan.stages if not stage.done()]
        publishing = self.plan.publishing
        return {
            "stages": [stage.address for stage in self.plan.stages],
            "packing": any(isinstance(stage, CorpusStage) for stage in self.pending),
            "versions": [version for stage in publishing.values() for version in stage.versions_read()],
            "last_numbers": {name: stage.versions.last_number() for name, stage in publishing.items()},
        }

    def close(self) -> None:
        self._claims.close()

    def start_spark(self) -> None:
        """In the background, and only if some stage will need it."""
        if self.settings.spark.launch == "attach" and any(stage.needs_cluster for stage in self.pending):
            self.runner.start()

    def perform(self, stage: Stage) -> bool:
        """Bring one stage up to date; return whether it was reused."""
        if stage not in self.pending:
            return True
        if self.settings.spark.launch == "submit" and stage.needs_cluster:
            from jobs.launching import submit_stage

            # The submitted application takes the stage's lock itself.
            with explaining_full_disk(self.out):
                submit_stage(self.settings, stage)
            return False
        with explaining_full_disk(self.out), ExitStack() as held:
            # A trained model is cleared once it is published, which must not happen under another run that reads it.
            for guarded in [stage, *(source for source in stage.sources if isinstance(source, TrainStage))]:
                held.enter_context(stage_lock(self.out, guarded.key))
            # Another run may have made it while this one waited.
            reused = stage.done()
            if not reused:
                stage.run(self.runner)
        return reused

    def conclude(self) -> dict[str, Outcome]:
        """Promote what may be promoted. Safe to repeat."""
        with explaining_full_disk(self.out):
            for publishing in self.plan.publishing.values():
                self._clear(publishing.candidate.trained)
            return {name: stage.conclude(self._unattended) for name, stage in self.plan.publishing.items()}

    def complete(
        self,
        perform: Callable[[Stage], bool] | None = None,
        conclude: Callable[[], dict[str, Outcome]] | None = None,
        release_spark: bool = False,
    ) -> Summary:
        """Perform every stage, then promote. With `release_spark`, Spark is stopped as soon as no stage needs it."""
        last_on_spark = [stage for stage in self.pending if stage.needs_cluster][-1:]
        stages: list[Record] = []
        with explaining_full_disk(self.out), self._claims:
            for stage in self.plan.stages:
                started = time.perf_counter()
                reused = (perform or self.perform)(stage)
                seconds = round(time.perf_counter() - started, 3)
                log.info("%s: %s", stage.name, "reused" if reused else f"done in {seconds:.1f} s")
                stages.append({"name": stage.name, "seconds": seconds, "reused": reused, "path": str(stage.location)})
                if release_spark and stage in last_on_spark:
                    self.runner.stop()
            outcomes = (conclude or self.conclude)()
        for stage_record in stages:
            step, _, name = stage_record["name"].partition(":")
            if step in ("train", "publish"):
                stage_record["path"] = str(outcomes[name].version)
        return Summary(stages, outcomes)

    def _clear(self, trained: TrainStage) -> None:
        """Its version now holds the model."""
        if trained.location.exists():
            with stage_lock(self.out, trained.key):
                # The marker goes first, so that a kill never leaves half a model that looks complete.
                (trained.location / MANIFEST).remove()
                trained.location.remove()
