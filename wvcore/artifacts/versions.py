"""The versions of one model: OUT/models/NAME, its numbered folders and its LATEST pointer."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from wvcore import __version__
from wvcore.artifacts.files import MANIFEST, read_manifest, write_manifest, write_model_files
from wvcore.artifacts.model import Model
from wvcore.errors import UserError
from wvcore.storage.location import Location
from wvcore.storage.locks import locked
from wvcore.storage.records import Record, read_record, write_record

_VERSION = re.compile(r"v(\d{4,})")


def _number(name: str) -> int:
    match = _VERSION.fullmatch(name)
    return int(match[1]) if match else 0


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Versions:
    folder: Location

    def all(self) -> list[Location]:
        """The complete versions, oldest first."""
        complete = [child for child in self.folder.children() if _number(child.name) and (child / MANIFEST).exists()]
        return sorted(complete, key=lambda version: _number(version.name))

    def newest_with(self, stage: str, key: str) -> Location | None:
        """The newest version whose manifest lists this key for a stage."""
        matches = (v for v in reversed(self.all()) if read_manifest(v).get("keys", {}).get(stage) == key)
        return next(matches, None)

    def promoted(self) -> Location | None:
        try:
            name = (self.folder / "LATEST").read_bytes().decode("utf-8-sig", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not _number(name) or not (self.folder / name / MANIFEST).exists():
            raise UserError(f"{self.folder / 'LATEST'} names {name!r}, which is not there. Mend it with `wv promote`.")
        return self.folder / name

    def publish(self, model: Model, add_files: Callable[[Location, Model], None] | None = None) -> Location:
        """Store a new version, without promoting it. `add_files(folder, model)` may write more before it is sealed."""
        version = self.folder / self._claim_number()
        stamp = {"name": self.folder.name, "version": version.name, "created": now(), "wvcore": __version__}
        model = replace(model, manifest=model.manifest | stamp)
        # On a disk the folder appears whole, by rename. On a store the manifest, written last, marks it whole.
        draft = self.folder / f".{version.name}.partial" if version.is_local else version
        try:
            write_model_files(draft, model)
            if add_files is not None:
                add_files(draft, model)
            write_manifest(draft, model)
        except BaseException:
            draft.remove()
            raise
        if version.is_local:
            os.rename(draft.url, version.url)
        return version

    def locked(self) -> AbstractContextManager[object]:
        return locked(self.folder / ".lock")

    def decisions(self) -> list[Record]:
        """Why each version was promoted or held back, oldest first."""
        files = [file for file in (self.folder / "_decisions").children() if file.name.endswith(".json")]
        return [read_record(file, "decision") for file in files]

    def decide(self, version: Location, *, promote: bool, by: str, reasons: list[str] | None = None) -> None:
        """Act on a decision and log it. `by` is "run", "import" or "hand"."""
        with self.locked():
            if promote:
                (self.folder / "LATEST").write_bytes(f"{version.name}\n".encode())
            log = self.folder / "_decisions"
            last = max((int(file.name[:-5]) for file in log.children() if file.name.endswith(".json")), default=0)
            body = {"version": version.name, "promoted": promote, "by": by, "reasons": reasons or [], "at": now()}
            write_record(log / f"{last + 1:08d}.json", "decision", body)

    def _claim_number(self) -> str:
        """A claim outlives its version, so a number is never used twice."""
        with self.locked():
            claims = self.folder / "_claims"
            last = max((_number(child.name) for child in claims.children() + self.folder.children()), default=0)
            name = f"v{last + 1:04d}"
            (claims / name).write_bytes(b"")
        return name


def find_version(place: Location) -> Location | None:
    """The version that a version folder or a model folder stands for; None if `place` is neither."""
    if (place / MANIFEST).exists():
        return place
    versions = Versions(place)
    promoted = versions.promoted()
    if promoted is None and (held := versions.all()):
        raise UserError(f"{place} has no promoted version. Name one, as in {held[-1]}, or use `wv promote`.")
    return promoted
