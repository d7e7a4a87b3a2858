"""What Spark adds to a run: tables as input, checks of the executors, and a JVM that lives only while needed."""

from jobs.spark.launching import submit_stage
from jobs.spark.spark_runner import SparkRunner
from jobs.tables import with_tables_spooled
from wvcore.core import Stage
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.tokenizing.from_files import TokenizeStage
from wvcore.release.reservations import Reservation
from wvcore.run.execution import Run
from wvcore.run.plan import Plan
from wvcore.run.settings import RunSettings


class SparkRun(Run):
    """Spark starts only if a table must be read, or a stage that is not yet done needs it."""

    runner: SparkRunner

    def __init__(self, settings: RunSettings, runner: SparkRunner, unattended: bool = False) -> None:
        super().__init__(settings, runner, unattended)
        self._on_spark = [stage for stage in self.pending if stage.needs_cluster]
        if self._on_spark and settings.spark.launch == "attach":
            runner.start()  # in the background, while Prefect starts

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
