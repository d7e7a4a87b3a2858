"""Removing old versions, stage output that nothing refers to, and what killed runs left behind.

a thing in OUT       stays if
version              one of the reasons in `Kept` holds for it
stage, pack, table   a version that stays, or a live run, uses it. While a run is packing, every pack and table does
half-written file    a run is live, and may still be writing it
any of these         it is a link, or holds a file that wvcore did not write
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

from wvcore.artifacts import Versions, read_manifest, version_number
from wvcore.artifacts.versions import models_in
from wvcore.core import STAGE_MANIFEST, VERSION_MANIFEST, Location, Record, UserError, read_record
from wvcore.core.output_folder import KEY, PACK_FOLDER, SAVED_TABLE, STAGE_FOLDERS
from wvcore.core.records import as_dataclass
from wvcore.core.stage import remove_stage
from wvcore.release.reservations import Uses, clear_reservations, live_reservations, no_new_runs

_HALF_WRITTEN = re.compile(r"(.*/)?\.[0-9a-f]{32}\.partial")
_STAGE_FILE = re.compile(
    rf"{_HALF_WRITTEN.pattern}|{STAGE_MANIFEST}|tokenizer\.json|(model|checkpoint)/.*|(\w+/)?part-\d+\.parquet"
)
# A file manager's own, which nobody will miss.
_LITTER = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db)")


class Kept(StrEnum):
    PROMOTED = "it is promoted"
    NEWEST = "it is among the newest"
    SERVED = "it is among those last promoted"  # so a spell of held-back versions cannot push out the rollback targets
    LAST_RUN = "an unchanged rerun would reuse it"
    UNDECIDED = "a live or killed run has yet to decide on it"
    NAMED = "a live run or a kept version needs it"


@dataclass(frozen=True)
class Removal:
    place: Location
    kind: str  # "version", "stage" or "leftover"
    bytes: int


@dataclass
class Pruned:
    removed: list[Removal] = field(default_factory=list)
    spared: list[tuple[Location, str]] = field(default_factory=list)  # would have gone, but for this reason
    kept: dict[Location, Kept] = field(default_factory=dict)  # versions
    live_runs: int = 0


def _is_link(place: Location) -> bool:
    return place.is_local and os.path.islink(place.url)


class _Pruning:
    def __init__(self, out: Location, keep: int, dry_run: bool) -> None:
        self._out, self._keep, self._dry_run = out, keep, dry_run
        self._live = live_reservations(out)
        self._packing = any(run.packing for run in self._live)
        self.result = Pruned(live_runs=len(self._live))

    def _remove(self, place: Location, kind: str, size: int) -> None:
        self.result.removed.append(Removal(place, kind, size))
        if self._dry_run:
            return
        {"version": Versions(place.parent).remove, "stage": remove_stage, "leftover": Location.remove}[kind](place)

    def _may_go(self, place: Location, strangers: list[str]) -> bool:
        strangers = [name for name in strangers if not _LITTER.fullmatch(name)]
        if _is_link(place) or strangers:
            reason = "it is a link" if _is_link(place) else f"it holds {strangers[0]}, which wvcore did not write"
            self.result.spared.append((place, reason))
            return False
        return True

    def _reasons_to_keep(self, versions: Versions, whole: list[Location]) -> dict[Location, Kept]:
        name, decisions = versions.folder.name, list(versions.decisions())
        served = list(dict.fromkeys(one.version for one in decisions if one.promoted))[: self._keep]
        last_run = next((one.version for one in decisions if one.by == "run"), None)
        # Of the versions that no decision has seen, only the newest can be a killed run's, and any a live run's.
        decided = max(decisions[0].last_number if decisions else 0, version_number(whole[-1].name) - 1) if whole else 0
        decided = min([decided, *(run.last_numbers[name] for run in self._live if name in run.last_numbers)])
        by_reason = {
            Kept.PROMOTED: list(filter(None, [versions.promoted()])),
            Kept.NEWEST: whole[::-1][: self._keep],
            Kept.SERVED: [one for one in whole if one.name in served],
            Kept.LAST_RUN: [one for one in whole if one.name == last_run],
            Kept.UNDECIDED: [one for one in whole if version_number(one.name) > decided],
        }
        return {version: reason for reason in reversed(by_reason) for version in by_reason[reason]}

    def prune_versions(self, models: list[Versions]) -> list[Record]:
        """Returns the manifests of those that stay."""
        # Listed once: a version that appears from here on has not been judged, and is left alone.
        listed = {versions: versions.all() for versions in models}
        manifests = {version: read_manifest(version) for whole in listed.values() for version in whole}
        kept = self.result.kept
        for versions, whole in listed.items():
            kept |= self._reasons_to_keep(versions, whole)
        for uses in self._uses([manifests[version] for version in kept if version in manifests]):
            for version in manifests.keys() & {self._out / "models" / name for name in uses.versions}:
                kept.setdefault(version, Kept.NAMED)
        for versions in models:
            # The runs that write a linked model know it by another name, so their needs cannot be seen from here.
            if not self._may_go(versions.folder, []):
                continue
            with versions.locked():
                if promoted := versions.promoted():  # read again, since a person may have moved LATEST meanwhile
                    kept[promoted] = Kept.PROMOTED
                for version in [one for one in manifests if one.parent == versions.folder and one not in kept]:
                    sizes, ours = version.file_sizes(), {*manifests[version]["files"], VERSION_MANIFEST}
                    if self._may_go(version, [name for name in sizes if name not in ours]):
                        self._remove(version, "version", sum(sizes.values()))
                        del manifests[version]
                for draft in versions.abandoned():
                    self._remove(draft, "leftover", sum(draft.file_sizes().values()))
                for file in versions.folder.children() + (versions.folder / "_decisions").children():
                    if _HALF_WRITTEN.fullmatch(file.name):
                        self._remove(file, "leftover", sum(file.file_sizes().values()))
        return list(manifests.values())

    def _uses(self, manifests: list[Record]) -> list[Uses]:
        """What these versions and the live runs use."""
        return [*(as_dataclass(Uses, manifest.get("uses", {})) for manifest in manifests), *self._live]

    def _referred_to(self, manifests: list[Record]) -> set[str]:
        """The addresses of all stages and packs that these versions and the live runs lead to."""
        found = {f"{PACK_FOLDER}/{key}" for manifest in manifests for key in manifest.get("packs", [])}
        for address in {address for uses in self._uses(manifests) for address in uses.stages}:
            found.add(address)
            if address.startswith("corpus/"):
                with suppress(FileNotFoundError):
                    packs = read_record(self._out / address / STAGE_MANIFEST, "stage")["packs"]
                    found.update(f"{PACK_FOLDER}/{pack['key']}" for pack in packs)
        return found

    def prune_stages(self, manifests: list[Record]) -> None:
        kept = self._referred_to(manifests)
        for folder in STAGE_FOLDERS if self._packing else (*STAGE_FOLDERS, PACK_FOLDER):
            for place in (self._out / folder).children():
                if not KEY.fullmatch(place.name):
                    continue
                if f"{folder}/{place.name}" not in kept:
                    sizes = place.file_sizes()
                    if self._may_go(place, [name or place.name for name in sizes if not _STAGE_FILE.fullmatch(name)]):
                        self._remove(place, "stage", sum(sizes.values()))
                elif not self._live and place.is_local:
                    for name, size in place.file_sizes().items():
                        if _HALF_WRITTEN.fullmatch(name):
                            self._remove(place / name, "leftover", size)

    def prune_tables(self, manifests: list[Record]) -> None:
        """Saved partitions of Spark tables. Those in use stay, since saving one again would look like changed input."""
        if self._packing:
            return
        kept = {name for uses in self._uses(manifests) for name in uses.tables}
        for name, size in (self._out / "tables").file_sizes().items():
            if name not in kept and (SAVED_TABLE.fullmatch(name) or _HALF_WRITTEN.fullmatch(name)):
                self._remove(self._out / "tables" / name, "leftover", size)

    def clear_locks(self) -> None:
        if not self._live and not self._dry_run:
            clear_reservations(self._out)
            for file in (self._out / ".locks").children():
                if KEY.fullmatch(file.name):
                    file.remove()


def _is_output(folder: Location) -> bool:
    if models_in(folder) or (folder / ".runs").exists():
        return True
    return any(KEY.fullmatch(pack.name) for pack in (folder / PACK_FOLDER).children())


def prune(out: Location, keep: int, dry_run: bool = False) -> Pruned:
    """Keep each model's `keep` newest versions, its `keep` last promoted and its last run's, and all that they use."""
    if not _is_output(out):
        state = "is not an output folder" if out.exists() else "does not exist"
        raise UserError(f"{out} {state}. Name the output folder of a `wv run`: the one that holds `models`.")
    with no_new_runs(out):
        pruning = _Pruning(out, keep, dry_run)
        kept = pruning.prune_versions(models_in(out))
        pruning.prune_stages(kept)
        pruning.prune_tables(kept)
        pruning.clear_locks()
    return pruning.result
