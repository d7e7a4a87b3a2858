"""The versions of one model: OUT/models/NAME, its numbered folders and its LATEST pointer."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from wvcore import __version__
from wvcore.artifacts.files import MANIFEST, write_manifest, write_model_files
from wvcore.artifacts.model import Model
from wvcore.errors import UserError
from wvcore.storage.location import Location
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

    def promoted(self) -> Location | None:
        try:
            name = (self.folder / "LATEST").read_bytes().decode("utf-8-sig", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not _number(name) or not (self.folder / name / MANIFEST).exists():
            raise UserError(f"{self.folder / 'LATEST'} names {name!r}, which is not there. Mend it with `wv promote`.")
        return self.folder / name

    def publish(self, model: Model, add_files: Callable[[Location], None] = lambda folder: None) -> Location:
        """Store a new version, without promoting it. `add_files` may write more files into it before it is sealed."""
        version = self.folder / self._claim_number()
        stamp = {"name": self.folder.name, "version": version.name, "created": now(), "wvcore": __version__}
        model = replace(model, manifest=model.manifest | stamp)
        # On a disk the folder appears whole, by rename. On a store the manifest, written last, marks it whole.
        draft = self.folder / f".{version.name}.partial" if version.is_local else version
        try:
            write_model_files(draft, model)
            add_files(draft)
            write_manifest(draft, model)
        except BaseException:
            draft.remove()
            raise
        if version.is_local:
            os.rename(draft.url, version.url)
        return version

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes other processes on a disk. A store has no lock, and takes one writer at a time."""
        if not self.folder.is_local:
            yield
            return
        from filelock import FileLock

        os.makedirs(self.folder.url, exist_ok=True)
        with FileLock((self.folder / ".lock").url, is_singleton=True):
            yield

    def decisions(self) -> list[Record]:
        """Why each version was promoted or held back, oldest first."""
        files = [file for file in (self.folder / "_decisions").children() if file.name.endswith(".json")]
        return [read_record(file, "decision") for file in files]

    def decide(self, version: Location, *, promote: bool, by: str, reasons: list[str] | None = None) -> None:
        """Log a decision and act on it. `by` is "run", "import" or "hand"."""
        with self.locked():
            log = self.folder / "_decisions"
            last = max((int(file.name[:-5]) for file in log.children() if file.name.endswith(".json")), default=0)
            body = {"version": version.name, "promoted": promote, "by": by, "reasons": reasons or [], "at": now()}
            write_record(log / f"{last + 1:08d}.json", "decision", body)
            if promote:
                (self.folder / "LATEST").write_bytes(f"{version.name}\n".encode())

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
