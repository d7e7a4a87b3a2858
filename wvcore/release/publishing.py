"""The stage that makes a version of a trained model: aligned, with its exports and its report."""

from dataclasses import asdict, dataclass, replace

from wvcore.analysis.evaluation.scoring import EvaluateStage
from wvcore.artifacts import Model, read_manifest
from wvcore.artifacts.versions import versions_holding
from wvcore.core import Location, Record, Runner, Stage, fingerprint, in_order, log
from wvcore.core.run_warnings import collecting_warnings
from wvcore.release.alignment import Reference, align
from wvcore.release.attachments import Attachments
from wvcore.release.gates import Gates, last_retrain
from wvcore.release.promotion import Outcome, settle
from wvcore.release.reservations import Uses
from wvcore.release.settings import ReleaseSections
from wvcore.training.train_stage import TrainStage
from wvcore.vectors.report.page import write_report
from wvcore.vectors.weighting import default_weighting


@dataclass(frozen=True)
class Candidate:
    """A model of the run, with the stage that scores it if there is one."""

    trained: TrainStage
    evaluated: EvaluateStage | None

    @property
    def stages(self) -> list[Stage]:
        return [self.trained, self.evaluated] if self.evaluated else [self.trained]

    def scores(self) -> Record:
        return self.evaluated.manifest()["scores"] if self.evaluated and self.evaluated.is_built() else {}


class PublishStage(Stage):
    """Its output is a version folder, found again by the key in that version's manifest."""

    algorithm_version = 1

    def __init__(self, run: ReleaseSections, candidate: Candidate, others: list[Candidate]) -> None:
        """`others` are shown in the report, and must be scored before this runs. They do not decide the key."""
        self.request = request = candidate.trained.request
        self.candidate, self._others, self.versions = candidate, others, request.versions
        self._reference = Reference(run, self.versions, getattr(request.settings, "freeze", False))
        self._attachments = Attachments(run, request.name)
        self._gates = Gates(run, request.name, candidate.evaluated)
        self.needs_cluster = self._attachments.needs_cluster
        decided_by = {"alignment": self._reference.identity, "exports": self._attachments.described}
        super().__init__(f"publish:{request.name}", candidate.trained.out, "publish", candidate.stages, decided_by)

    def version(self) -> Location | None:
        return self.versions.newest_with("publish", self.key)

    def done(self) -> bool:
        return self.version() is not None

    def _uses(self, retrain: str | None) -> Uses:
        """Its versions are those that the settings name by number, and the last full retrain, which the gates read."""
        init_from = getattr(self.request.settings, "init_from", None)
        named = [self._reference.place, *([Location.of(init_from)] if init_from else [])]
        named += [self.versions.folder / retrain] if retrain else []
        stages = [stage.address for stage in in_order(self.sources) if stage is not self.candidate.trained]
        tables = [file.name for file in self._inputs() if file.parent == self.out / "tables"]
        return Uses(stages, versions_holding(named, self.out), tables)

    def _inputs(self) -> list[Location]:
        return [Location.of(name) for source in self.request.run.corpus.all_sources() for name in source.input]

    def versions_read(self) -> list[str]:
        """The versions in OUT now that this model's stages may open, as NAME/vNNNN."""
        origin, trained = self.request.origin, self.candidate.trained
        found = [self.versions.promoted(), self._reference.resolve(), origin.place if origin else None]
        keys = {"request": self.request.key, "train": trained.key, "publish": self.key}
        found += [self.versions.newest_with(stage, key) for stage, key in keys.items()]
        return versions_holding(filter(None, found), self.out)

    def run(self, runner: Runner) -> None:
        self.build(runner)

    def build(self, runner: Runner) -> Record:
        others = {
            other.trained.request.name: {"kind": other.trained.settings.kind, "scores": other.scores()}
            for other in self._others
        }
        promoted = self.versions.promoted()
        previous = read_manifest(promoted) if promoted else None

        def add_files(folder: Location, model: Model) -> None:
            with collecting_warnings() as warnings:
                model.manifest["exports"] = self._attachments.write(folder, model, runner)
            model.manifest["warnings"] += warnings
            shown = previous and {key: previous.get(key) for key in ("version", "scores")}
            model.manifest["compared_with"] = {"previous": shown, "others": others}
            write_report(folder / "report.html", model, others, previous)

        with self.versions.locked():
            # On a disk that filled up, these may hold the very space that is needed.
            for draft in self.versions.abandoned():
                draft.remove()
        model = self._finished_model()
        if previous and (then := previous.get("embedding", "mean")) != (now := default_weighting(model)):
            warning = (
                f'embed now defaults to "{now}", and to "{then}" in {previous["version"]}. Embed stored texts again.'
            )
            log.warning("%s: %s", self.request.name, warning)
            model.manifest["warnings"].append(warning)
        self.versions.publish(model, add_files)
        return {}

    def _finished_model(self) -> Model:
        model, alignment = align(self.candidate.trained.model(), self._reference.resolve())
        # The model may come from an earlier version, whose alignment is not this one's.
        outdated = (model.manifest.get("alignment") or {}).get("warning")
        warnings = [warning for warning in model.manifest["warnings"] if warning != outdated]
        if alignment and "warning" in alignment:
            log.warning("%s: %s", self.request.name, alignment["warning"])
            warnings.append(alignment["warning"])
        stages = {stage.name: stage.manifest() for stage in self.sources if stage.is_built()}
        timings = {name: stage["seconds"] for name, stage in stages.items()}
        warnings += [warning for stage in stages.values() for warning in stage.get("warnings", [])]
        added = {
            "keys": model.manifest["keys"] | {"publish": self.key},
            "scores": self.candidate.scores(),
            "timings": model.manifest["timings"] | timings,
            "alignment": alignment,
            "made_from": self._made_from(model.manifest),
            "warnings": list(dict.fromkeys(warnings)),
            "text_settings": self._text_settings(),
            "inputs": [fingerprint(str(file))[:8] for file in self._inputs() if file.parent != self.out / "tables"],
            "text": asdict(self.request.corpus.profile()),
            "uses": asdict(self._uses(last_retrain(model.manifest))),
        }
        return replace(model, manifest=model.manifest | added)

    def _made_from(self, manifest: Record) -> list[str]:
        """This model's earlier versions that these vectors were copied from, or that `init_from` stood for."""
        if "version" in manifest:
            return [*manifest.get("made_from", []), manifest["version"]]
        origin, start = self.request.origin, manifest["settings"].get("init_from")
        return [Location.of(start).name] if origin and origin.is_own and start else []

    def _text_settings(self) -> str:
        """Names the settings that decide the tokens and words. A table's saved files are data, not a setting."""
        sections = self.request.text_sections()
        for source in [sections["corpus"], *sections["corpus"]["sources"]]:
            source["input"] = [name for name in source["input"] if Location.of(name).parent != self.out / "tables"]
        return fingerprint(sections)

    def conclude(self, planned: float) -> Outcome:
        """Decide whether to promote the version. Runs on reuse too. `planned` is when the input was listed."""
        version = self.version()
        assert version is not None
        return settle(version, self._gates, planned)
