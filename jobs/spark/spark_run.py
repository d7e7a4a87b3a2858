"""A run on Spark: what Spark adds to a `Run`, and performing one under spark-submit."""

from functools import partial
from typing import NoReturn

from jobs.spark.driver import arguments, drive
from jobs.spark.launching import submit_stage
from jobs.spark.spark_runner import SparkRunner
from jobs.tables import with_tables_spooled
from wvcore.core import Stage, UserError
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.tokenizing.from_files import TokenizeStage
from wvcore.release.reservations import Reservation
from wvcore.run.execution import Run
from wvcore.run.plan import Plan
from wvcore.run.run_file import load_settings
from wvcore.run.settings import RunSettings
from wvcore.run.summary import Summary


class SparkRun(Run):
    """Spark starts only if a table must be read, or a stage that is not yet done needs it."""

    runner: SparkRunner

    def __init__(self, settings: RunSettings, runner: SparkRunner) -> None:
        super().__init__(settings, runner)
        self._on_spark = [stage for stage in self.pending if stage.needs_cluster]

    def start_spark(self) -> None:
        """In the background, if a stage will need it. Otherwise the first such stage starts it."""
        if self._on_spark and self.settings.spark.launch == "attach":
            self.runner.start()

    def _plan(self, corpus: CorpusStage | None) -> Plan:
        self.runner.require_shared(self.out)
        if any(source.table for source in self.settings.corpus.all_sources()):
            self._reserve(lambda: Reservation(packing=True))
            spooled = with_tables_spooled(self.settings.corpus, self.out, lambda: self.runner.session)
            self.settings = self.settings.model_copy(update={"corpus": spooled})
        plan = super()._plan(corpus)
        sources = [source for stage in plan.stages if isinstance(stage, TokenizeStage) for source in stage.inputs]
        self.runner.require_shared(self.out, [source.files[0].location for source in sources])
        return plan

    def _build(self, stage: Stage) -> bool:
        if self.settings.spark.launch == "submit" and stage.needs_cluster:
            submit_stage(self.settings, stage)  # the submitted application takes the stage's lock itself
            return False
        return super()._build(stage)

    def _after(self, stage: Stage) -> None:
        if stage in self._on_spark[-1:]:
            self.runner.stop()  # the JVM's memory is free again before the models train


def drive_run(description: str | None, *kinds: type) -> NoReturn:
    """Perform a run file's stages of these kinds, after all that they read. With no kinds, complete the whole run."""
    parser = arguments(description)
    parser.add_argument("file", help="the run file: a path or a URL")
    parser.add_argument("--until", metavar="STAGE", help="stop after this stage instead, such as vocab or train:sgns")
    parser.add_argument("--set", action="append", default=[], dest="overrides", help="KEY=VALUE overrides a setting")
    drive(parser, partial(_perform, kinds))


def _perform(kinds: tuple[type, ...], file: str, overrides: list[str], until: str | None = None) -> Summary:
    settings = load_settings(file, overrides=[*overrides, "spark.launch=attach"])
    with SparkRunner(settings.spark, settings.threads, verbose=True) as runner, SparkRun(settings, runner) as run:
        if not kinds and until is None:
            return run.complete()
        stages = run.plan.stages
        targets = [one for one in stages if (until in (one.name, one.address) if until else isinstance(one, kinds))]
        if not targets:
            names = ", ".join(dict.fromkeys(stage.name for stage in stages))
            missing = f"no stage {until}" if until else "no model that needs this job"
            raise UserError(f"This run has {missing}. Give --until one of: {names}.")
        return Summary(run.perform_all(targets), {})
