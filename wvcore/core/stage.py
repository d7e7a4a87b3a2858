"""A stage's output is named by a fingerprint of all that decides it, and is complete once its manifest is there."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar

from wvcore.core.location import Location
from wvcore.core.output_folder import STAGE_MANIFEST
from wvcore.core.records import Record, fingerprint, read_record, write_record
from wvcore.core.run_warnings import collecting_warnings
from wvcore.core.runner import Runner


class Stage(ABC):
    """One step of a run, stored in OUT/FOLDER/KEY. Constructing it does no work, so a whole run is planned first."""

    # Each kind of stage has its own. Raise it when the same sources and settings would give other output, as after
    # mending a kernel. That redoes the stage and all that follows from it, for every user.
    algorithm_version: ClassVar[int]
    needs_cluster = True

    def __init__(self, name: str, out: Location, folder: str, sources: list["Stage"], decided_by: Record) -> None:
        """`sources` are the stages that this one reads; `decided_by` holds all else that changes its output."""
        self.name, self.out, self.sources, self.decided_by = name, out, sources, decided_by
        self.key: str = fingerprint(folder, self.algorithm_version, [source.key for source in sources], decided_by)
        self.address = f"{folder}/{self.key}"
        self.location = out / self.address

    @abstractmethod
    def build(self, runner: Runner) -> Record:
        """Write the files under `self.location`, and return what the manifest should say about them."""

    def done(self) -> bool:
        return self.is_built()

    def is_built(self) -> bool:
        """Whether its own folder is complete. Some stages are also done once a version holds their output."""
        return (self.location / STAGE_MANIFEST).exists()

    def manifest(self) -> Record:
        return read_record(self.location / STAGE_MANIFEST, "stage")

    def run(self, runner: Runner) -> None:
        started = time.perf_counter()
        with collecting_warnings() as warnings:
            body = self.build(runner)
        head = {
            "key": self.key,
            "sources": [source.address for source in self.sources],
            "settings": self.decided_by,
            "seconds": round(time.perf_counter() - started, 3),
            "warnings": warnings,
        }
        write_record(self.location / STAGE_MANIFEST, "stage", head | body)


def in_order(targets: list[Stage]) -> list[Stage]:
    """The targets and all that they read, each once, every stage after its sources."""
    ordered: dict[str, Stage] = {}

    def visit(stage: Stage) -> None:
        if stage.address not in ordered:
            for source in stage.sources:
                visit(source)
            ordered[stage.address] = stage

    for target in targets:
        visit(target)
    return list(ordered.values())


def remove_stage(folder: Location) -> None:
    """The manifest goes first, so that a kill never leaves half a stage that looks complete."""
    (folder / STAGE_MANIFEST).remove()
    folder.remove()
