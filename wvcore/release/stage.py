"""The stage that makes a version of a trained model."""

from dataclasses import dataclass, replace

from wvcore.artifacts.files import read_manifest
from wvcore.runner import Runner
from wvcore.storage.location import Location
from wvcore.storage.records import Record
from wvcore.storage.stage import MANIFEST, Stage
from wvcore.training.stage import TrainStage


@dataclass(frozen=True)
class Candidate:
    """A model of the run, with the stage that scores it if there is one."""

    trained: TrainStage
    evaluated: Stage | None

    @property
    def stages(self) -> list[Stage]:
        return [self.trained, self.evaluated] if self.evaluated else [self.trained]

    def scores(self) -> Record:
        return self.evaluated.manifest()["scores"] if self.evaluated else {}


@dataclass(frozen=True)
class Outcome:
    version: Location
    promoted: bool
    held_back_for: list[str]  # the gates that it failed


class PublishStage(Stage):
    """Its output is a version folder, found again by the key in that version's manifest."""

    needs_cluster = False

    def __init__(self, candidate: Candidate, others: list[Candidate]) -> None:
        """`others` are shown in the report, and must be scored before this runs. They do not decide the key."""
        self.request = candidate.trained.request
        super().__init__(f"publish:{self.request.name}", candidate.trained.out, "publish", candidate.stages, {})
        self.candidate, self._others, self.versions = candidate, others, self.request.versions

    def version(self) -> Location | None:
        return self.versions.newest_with("publish", self.key)

    def done(self) -> bool:
        return self.version() is not None

    def run(self, runner: Runner) -> None:
        self.build(runner)

    def build(self, runner: Runner) -> Record:
        from wvcore.report import write_report

        model = self.candidate.trained.model()
        timings = {s.name: s.manifest()["seconds"] for s in self.sources if (s.location / MANIFEST).exists()}
        added = {
            "keys": model.manifest["keys"] | {"publish": self.key},
            "scores": self.candidate.scores(),
            "timings": model.manifest["timings"] | timings,
        }
        others = {
            other.trained.request.name: {"kind": other.trained.settings.kind, "scores": other.scores()}
            for other in self._others
        }
        promoted = self.versions.promoted()
        previous = read_manifest(promoted) if promoted else None
        self.versions.publish(
            replace(model, manifest=model.manifest | added),
            lambda folder, stamped: write_report(folder / "report.html", stamped, others, previous),
        )
        return {}

    def conclude(self) -> Outcome:
        """Promote the version, unless someone has chosen another by hand since it was made. Runs on reuse too."""
        version = self.version()
        assert version is not None
        # The marker goes first, so that a kill never leaves half a model that looks complete.
        (self.candidate.trained.location / MANIFEST).remove()
        self.candidate.trained.location.remove()
        with self.versions.locked():
            if self.versions.promoted() != version and not self._overruled(version):
                self.versions.decide(version, promote=True, by="run")
            return Outcome(version, self.versions.promoted() == version, [])

    def _overruled(self, version: Location) -> bool:
        decisions, promoted = self.versions.decisions(), self.versions.promoted()
        first = next((n for n, decision in enumerate(decisions) if decision["version"] == version.name), None)
        if first is None or promoted is None:
            return False
        last = next((decision for decision in reversed(decisions[first:]) if decision["promoted"]), None)
        return last is not None and (last["by"] != "run" or last["version"] != promoted.name)
