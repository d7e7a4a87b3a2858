"""Carrying out a plan on any `Runner`: each stage that is not yet done, and then promotion."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Self

from wvcore.core import Location, Runner, Stage, UserError, in_order, log
from wvcore.core.errors import explaining_full_disk
from wvcore.core.progress import abbreviate
from wvcore.core.run_warnings import collecting_warnings
from wvcore.core.stage import remove_stage
from wvcore.corpus.shards import CorpusStage
from wvcore.release.promotion import Outcome
from wvcore.release.pruning import prune
from wvcore.release.reservations import Reservation, reserved, stage_lock
from wvcore.run.estimates import require_room
from wvcore.run.plan import Plan, plan_run
from wvcore.run.settings import RunSettings
from wvcore.run.summary import StageResult, Summary
from wvcore.training.train_stage import TrainStage


class Run:
    """Constructing it plans the run, and raises whatever can be known to be wrong before any work.

    From then until `complete` or the end of its `with` block, pruning spares what it uses. `corpus` is as in
    `plan_run`.
    """

    def __init__(self, settings: RunSettings, runner: Runner, corpus: CorpusStage | None = None) -> None:
        self.settings, self.runner, self.out = settings, runner, Location.of(settings.out)
        self._planned, self._failures = time.time(), dict[str, UserError]()
        self.pending: list[Stage] = []
        with explaining_full_disk(self.out), ExitStack() as self._reservations, collecting_warnings() as self._warnings:
            self.plan = self._plan(corpus)
            self._reserve(self._survey)
            self._reservations = self._reservations.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._reservations.close()

    def complete(
        self, perform: Callable[[Stage], bool] | None = None, conclude: Callable[[], dict[str, Outcome]] | None = None
    ) -> Summary:
        """Perform every stage, then promote. An orchestrator passes wrappers of our `perform` and `conclude`."""
        with collecting_warnings() as warnings:
            with self:
                results = self._perform_what_can_be(perform or self.perform)
                outcomes = (conclude or self.conclude)()
            self._prune()
        stored = [warning for outcome in outcomes.values() for warning in outcome.manifest["warnings"]]
        # A trained model's own folder has been cleared by now, and publishing never had one.
        paths = {f"{step}:{name}": str(outcomes[name].version) for name in outcomes for step in ("train", "publish")}
        results = [replace(result, path=paths.get(result.name, result.path)) for result in results]
        failures = {name: str(error) for name, error in self._failures.items()}
        return Summary(results, outcomes, failures, list(dict.fromkeys([*self._warnings, *warnings, *stored])))

    def perform_all(self, targets: list[Stage]) -> list[StageResult]:
        """Bring these stages up to date, each after those that it reads."""
        return [self._timed(stage, self.perform) for stage in in_order(targets)]

    def perform(self, stage: Stage) -> bool:
        """Bring one stage up to date; return whether it was reused."""
        if stage.address not in [one.address for one in self.pending]:
            return True
        with explaining_full_disk(self.out):
            return self._build(stage)

    def conclude(self) -> dict[str, Outcome]:
        """Promote what may be promoted. Safe to repeat."""
        outcomes = {}
        for name, stage in self.plan.publishing.items():
            if name not in self._failures:
                with self._failing_alone(name), explaining_full_disk(self.out):
                    if (trained := stage.candidate.trained).location.exists():  # its version holds the model now
                        with stage_lock(self.out, trained.key):
                            remove_stage(trained.location)
                    outcomes[name] = stage.conclude(self._planned)
        return outcomes

    def _perform_what_can_be(self, perform: Callable[[Stage], bool]) -> list[StageResult]:
        publishing, results = self.plan.publishing, []
        owners = {stage: name for name, last in publishing.items() for stage in [*last.candidate.stages, last]}
        for stage in self.plan.stages:
            if (owner := owners.get(stage)) not in self._failures:
                with self._failing_alone(owner):
                    results.append(self._timed(stage, perform))
        return results

    @contextmanager
    def _failing_alone(self, model: str | None) -> Iterator[None]:
        """A model that cannot be made, as when it diverges, does not stop the others."""
        try:
            yield
        except UserError as error:
            if model is None or len(self.plan.publishing) == 1:
                raise
            self._failures[model] = error
            log.info("%s failed. The other models go on.", model)

    def _timed(self, stage: Stage, perform: Callable[[Stage], bool]) -> StageResult:
        started = time.perf_counter()
        reused = perform(stage)
        seconds = round(time.perf_counter() - started, 3)
        log.info("%s: %s", stage.name, "reused" if reused else f"done in {seconds:.1f} s")
        self._after(stage)
        return StageResult(stage.name, seconds, reused, str(stage.location))

    def _prune(self) -> None:
        """Not after a failure, whose rerun would reuse stages that no version names yet."""
        if (keep := self.settings.retention.keep) is None or self._failures:
            return
        try:
            if removed := prune(self.out, keep).removed:
                log.info("Pruning freed %sB.", abbreviate(sum(one.bytes for one in removed)))
        except (UserError, OSError) as error:
            log.warning("The run is complete, but pruning %s failed: %s", self.out, error)

    def _plan(self, corpus: CorpusStage | None) -> Plan:
        plan = plan_run(self.settings, corpus)
        if corpus is None:
            require_room(self.settings)
        return plan

    def _build(self, stage: Stage) -> bool:
        with ExitStack() as held:
            # A trained model is cleared once it is published, which must not happen while another run reads it.
            for guarded in [stage, *(source for source in stage.sources if isinstance(source, TrainStage))]:
                held.enter_context(stage_lock(self.out, guarded.key))
            # Another run may have built it while this one waited for the lock.
            if not (reused := stage.done()):
                stage.run(self.runner)
        return reused

    def _after(self, stage: Stage) -> None:
        """A subclass may free what no later stage needs."""

    def _reserve(self, describe: Callable[[], Reservation]) -> None:
        try:
            self._reservations.enter_context(reserved(self.out, describe))
        except OSError as error:
            cause = "it is a file" if self.out.is_local and self.out.is_file() else error.strerror or error
            raise UserError(
                f"Cannot write to the output folder {self.out}: {cause}. Choose another with --out."
            ) from None

    def _survey(self) -> Reservation:
        """Find what is left to do, and describe what the run uses."""
        self.pending = [stage for stage in self.plan.stages if not stage.done()]
        publishing = self.plan.publishing
        return Reservation(
            stages=[stage.address for stage in self.plan.stages],
            versions=[version for stage in publishing.values() for version in stage.versions_read()],
            last_numbers={name: stage.versions.last_number() for name, stage in publishing.items()},
            packing=any(isinstance(stage, CorpusStage) for stage in self.pending),
        )
