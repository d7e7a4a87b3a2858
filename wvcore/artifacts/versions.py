"""The versions of one model: OUT/models/NAME, its numbered folders and its LATEST pointer."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from wvcore.artifacts.files import read_manifest, write_manifest, write_model_files
from wvcore.artifacts.model import Model
from wvcore.core import VERSION_MANIFEST, Location, UserError, __version__, log, read_record, write_record
from wvcore.core.errors import lack_of_room
from wvcore.core.locks import is_locked, locked
from wvcore.core.records import as_dataclass

_VERSION = re.compile(r"v([0-9]{4,})")
_DECISION = re.compile(r"[0-9]{8}\.json")


def version_number(name: str) -> int:
    """3 for "v0003", and 0 for a name that is no version's."""
    match = _VERSION.fullmatch(name)
    return int(match[1]) if match else 0


def check_model_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise UserError(f"The model name {name!r} becomes a folder, so keep to letters, digits, _ and -.")


def _numbered(folder: Location) -> list[str]:
    return sorted((child.name for child in folder.children() if version_number(child.name)), key=version_number)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Decision:
    """One entry of a model's log: a version was promoted, or held back."""

    version: str
    promoted: bool
    by: str  # "run", "import" or "hand"
    reasons: list[str]  # why it was held back
    at: str
    last_number: int  # of the newest version that existed then
    planned: float = 0.0  # when the deciding run listed its input, in seconds since 1970


@dataclass(frozen=True)
class Versions:
    folder: Location

    def all(self) -> list[Location]:
        """The complete versions, oldest first."""
        return [self.folder / name for name in _numbered(self.folder) if self._is_whole(name)]

    def last_number(self) -> int:
        """The highest number ever claimed, or 0."""
        return max(map(version_number, _numbered(self.folder / "_claims") + _numbered(self.folder)), default=0)

    def newest_with(self, stage: str, key: str) -> Location | None:
        """The newest version whose manifest lists this key for a stage. An index spares reading the others."""
        for name in reversed(_numbered(self._index(stage, key))):
            if self._is_whole(name) and read_manifest(self.folder / name).get("keys", {}).get(stage) == key:
                return self.folder / name
        return None

    def promoted(self) -> Location | None:
        try:
            name = (self.folder / "LATEST").read_bytes().decode("utf-8-sig", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        if not version_number(name) or not self._is_whole(name):
            raise UserError(
                f"{self.folder / 'LATEST'} names {name[:40]!r}, which is not there. Mend it with `wv promote`."
            )
        return self.folder / name

    def publish(self, model: Model, add_files: Callable[[Location, Model], None] | None = None) -> Location:
        """Store a new version, without promoting it. `add_files(folder, model)` may add to it while it is a draft."""
        with ExitStack() as writing:
            with self.locked():
                # The file in _claims stays after its version is pruned, so a number is never used twice.
                version = self.folder / f"v{self.last_number() + 1:04d}"
                (self.folder / "_claims" / version.name).write_bytes(b"")
                writing.enter_context(locked(self._writing_lock(version.name)))
            stamp = {"name": self.folder.name, "version": version.name, "created": now(), "wvcore": __version__}
            model, draft = replace(model, manifest=model.manifest | stamp), self._draft(version.name)
            try:
                write_model_files(draft, model)
                if add_files is not None:
                    add_files(draft, model)
                for stage, key in model.manifest.get("keys", {}).items():
                    (self._index(stage, key) / version.name).write_bytes(b"")
                write_manifest(draft, model)
            except BaseException:
                self._discard(draft)
                raise
            if draft != version:
                os.rename(draft.url, version.url)
        return version

    def remove(self, version: Location) -> None:
        """It stops being a version in one step, before any of its files goes. Hold `locked()`."""
        keys, draft = read_manifest(version).get("keys", {}), self._draft(version.name)
        if draft != version:
            os.rename(version.url, draft.url)
        self._discard(draft)
        for stage, key in keys.items():
            (self._index(stage, key) / version.name).remove()
            if not self._index(stage, key).children():
                self._index(stage, key).remove()
        self._writing_lock(version.name).remove()

    def abandoned(self) -> list[Location]:
        """What killed writers left of their versions. Hold `locked()`."""
        present = {child.name for child in self.folder.children()}
        names = [name for name in _numbered(self.folder / "_claims") if self._draft(name).name in present]
        idle = [self._draft(name) for name in names if not is_locked(self._writing_lock(name))]
        # A listing raises if the store is down. `exists` may answer no, and a whole version would then be removed.
        return [draft for draft in idle if draft.is_local or draft / VERSION_MANIFEST not in draft.children()]

    def locked(self) -> AbstractContextManager[object]:
        return locked(self.folder / ".lock")

    def decisions(self) -> Iterator[Decision]:
        """Newest first."""
        return (as_dataclass(Decision, read_record(file, "decision")) for file in reversed(self._decision_files()))

    def decide(
        self, version: Location, *, promote: bool, by: str, reasons: list[str] | None = None, planned: float = 0.0
    ) -> None:
        """Act on a decision and log it."""
        with self.locked():
            if not self._is_whole(version.name):
                raise UserError(f"{version} is not there. See the versions with `wv versions`.")
            latest, line = self.folder / "LATEST", f"{version.name}\n".encode()
            last = max((int(file.name[:8]) for file in self._decision_files()), default=0)
            newest = next(name for name in reversed(_numbered(self.folder)) if self._is_whole(name))
            decision = Decision(version.name, promote, by, reasons or [], now(), version_number(newest), planned)
            try:
                if promote:
                    latest.write_bytes(line)
                write_record(self.folder / "_decisions" / f"{last + 1:08d}.json", "decision", asdict(decision))
            except OSError as error:
                if by != "hand" or not (lack_of_room(error) and latest.is_local and latest.exists()):
                    raise
                # A rollback must work on a full disk. Writing over the old line needs no new block.
                with open(latest.url, "r+b") as file:
                    file.write(line)
                    file.truncate()
                log.warning("The disk is full. LATEST has moved, but %s could not log that.", self.folder)

    def is_pinned(self) -> bool:
        """Whether runs must leave LATEST where it is."""
        return (self.folder / "PINNED").exists()

    def pin(self, pinned: bool) -> None:
        """The mark is an empty file, which a full disk still has room for."""
        if pinned:
            (self.folder / "PINNED").write_bytes(b"")
        elif self.is_pinned():
            (self.folder / "PINNED").remove()

    def _decision_files(self) -> list[Location]:
        return [file for file in (self.folder / "_decisions").children() if _DECISION.fullmatch(file.name)]

    def _is_whole(self, name: str) -> bool:
        return (self.folder / name / VERSION_MANIFEST).exists()

    def _index(self, stage: str, key: str) -> Location:
        return self.folder / "_keys" / f"{stage}-{key}"

    def _writing_lock(self, name: str) -> Location:
        return self.folder / ".locks" / name

    def _draft(self, name: str) -> Location:
        """On a disk the folder appears whole, by rename. On a store the manifest, written last, marks it whole."""
        return self.folder / (f".{name}.partial" if self.folder.is_local else name)

    @staticmethod
    def _discard(draft: Location) -> None:
        (draft / VERSION_MANIFEST).remove()
        draft.remove()


def find_version(place: Location) -> Location | None:
    """The version that a version folder or a model folder stands for; None if `place` is neither."""
    if (place / VERSION_MANIFEST).exists():
        return place
    versions = Versions(place)
    promoted = versions.promoted()
    if promoted is None and (held := versions.all()):
        raise UserError(f"{place} has no promoted version. Name one, as in {held[-1]}, or use `wv promote`.")
    return promoted


def versions_holding(places: Iterable[Location], out: Location) -> list[str]:
    """As NAME/vNNNN, the versions of `out` that these places are or lie in, through whatever links."""
    names = []
    for place in places:
        for path in dict.fromkeys([place.url, place.real().url]):
            parts = path.split("/")
            for at in [at for at, part in enumerate(parts) if at > 1 and version_number(part)]:
                name = "/".join(parts[at - 1 : at + 1])
                if (out / "models" / name).real() == Location("/".join(parts[: at + 1])).real():
                    names.append(name)
    return list(dict.fromkeys(names))


def models_in(out: Location) -> list[Versions]:
    """Every model of an output folder that has a version, or has had one."""
    return [versions for versions in map(Versions, (out / "models").children()) if versions.last_number()]


def models_at(place: Location) -> list[Versions]:
    """The models of an output folder or of its `models`, or the one whose folder is named. None is an error."""
    found = models_in(place.parent if place.name == "models" and not (place / "models").exists() else place)
    if not found and Versions(place).last_number():
        return [Versions(place)]
    if not found:
        state = "holds no versions" if place.exists() else "does not exist"
        raise UserError(f"{place} {state}. Name the output folder of a `wv run`.")
    return found
