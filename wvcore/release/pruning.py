"""Removing old versions, stage output that nothing refers to, and what killed runs left behind."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wvcore.artifacts.files import MANIFEST as MODEL_MANIFEST
from wvcore.artifacts.files import read_manifest
from wvcore.artifacts.versions import Versions, models_in, version_number
from wvcore.errors import UserError
from wvcore.release.claims import clear_claims, live_claims, no_new_runs
from wvcore.storage.location import Location
from wvcore.storage.records import Record, read_record
from wvcore.storage.stage import MANIFEST

# Those that refer to others come first, so that a killed prune leaves no manifest that lists what is gone.
STAGE_FOLDERS = ("evaluation", "training", "cooccurrence", "sampling", "bpe", "phrases", "vocab", "corpus")
_KEY = re.compile(r"[0-9a-f]{20}")
_HALF_WRITTEN = re.compile(r"(.*/)?\.[0-9a-f]{32}\.partial")
_STAGE_FILE = re.compile(
    rf"{_HALF_WRITTEN.pattern}|{MANIFEST}|tokenizer\.json|(model|checkpoint)/.*|(\w+/)?part-\d+\.parquet"
)
_SAVED_TABLE = re.compile(r"\d{5,}-[0-9a-f]{20}\.parquet|\.[0-9a-f]{32}\.partial")
# A file manager's own, which nobody will miss.
_LITTER = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db)")


@dataclass(frozen=True)
class Removal:
    place: Location
    kind: str  # "version", "stage" or "leftover"
    bytes: int


@dataclass
class Pruned:
    removed: list[Removal] = field(default_factory=list)
    spared: list[tuple[Location, str]] = field(default_factory=list)  # would have gone, but for this reason
    live_runs: int = 0


def _sizes(place: Location) -> dict[str, int]:
    """Of each file in a folder, by its path from there."""
    with place.on_store() as (store, path):
        found = store.find(path, detail=True) if place.exists() else {}
    return {name.removeprefix(path).lstrip("/"): details["size"] for name, details in found.items()}


def _is_link(place: Location) -> bool:
    return place.is_local and os.path.islink(place.url)


class _Pruning:
    def __init__(self, out: Location, keep: int, dry_run: bool) -> None:
        self._out, self._keep, self._dry_run = out, keep, dry_run
        self._claims = live_claims(out)
        self.result = Pruned(live_runs=len(self._claims))

    def _remove(self, place: Location, kind: str, size: int) -> None:
        self.result.removed.append(Removal(place, kind, size))
        if self._dry_run:
            return
        if kind == "version":
            Versions(place.parent).remove(place)
            return
        if kind == "stage":
            # The marker goes first, so that a kill never leaves half a stage that looks complete.
            (place / MANIFEST).remove()
        place.remove()

    def _may_go(self, place: Location, strangers: list[str]) -> bool:
        strangers = [name for name in strangers if not _LITTER.fullmatch(name)]
        if _is_link(place) or strangers:
            reason = "it is a link" if _is_link(place) else f"it holds {strangers[0]}, which wvcore did not write"
            self.result.spared.append((place, reason))
            return False
        return True

    def _wanted(self, versions: Versions, whole: list[Location]) -> Iterator[Location]:
        name, decisions = versions.folder.name, list(versions.decisions())
        yield from whole[max(0, len(whole) - self._keep) :]
        yield from filter(None, [versions.promoted()])
        # A spell of held-back versions must not push out those that readers have open, and a rollback needs.
        served = dict.fromkeys(versions.folder / one["version"] for one in decisions if one["promoted"])
        yield from list(served)[: self._keep]
        # An unchanged rerun would come to this one, and so would one that was killed before it decided.
        last_run = next((one["version"] for one in decisions if one["by"] == "run"), None)
        decided = decisions[0]["last_number"] if decisions else 0
        claimed = [claim["last_numbers"][name] for claim in self._claims if name in claim.get("last_numbers", {})]
        newer_than = min([max(decided, version_number(whole[-1].name) - 1) if whole else 0, *claimed])
        yield from (one for one in whole if one.name == last_run or version_number(one.name) > newer_than)

    def prune_versions(self, models: list[Versions]) -> list[Record]:
        """Returns the manifests of those that stay."""
        # Listed once: a version that appears from here on has not been judged, and is left alone.
        listed = {versions: versions.all() for versions in models}
        manifests = {version: read_manifest(version) for whole in listed.values() for version in whole}
        wanted = {version for versions, whole in listed.items() for version in self._wanted(versions, whole)}
        needs = [manifests[version].get("uses", {}) for version in wanted if version in manifests] + self._claims
        wanted |= {self._out / "models" / name for need in needs for name in need.get("versions", [])}
        for versions in models:
            # What a link leads to is known to its own runs by another name.
            if not self._may_go(versions.folder, []):
                continue
            with versions.locked():
                # It may have been promoted by hand since.
                wanted.update(filter(None, [versions.promoted()]))
                for version in [one for one in manifests if one.parent == versions.folder and one not in wanted]:
                    sizes, ours = _sizes(version), {*manifests[version]["files"], MODEL_MANIFEST}
                    if self._may_go(version, [name for name in sizes if name not in ours]):
                        self._remove(version, "version", sum(sizes.values()))
                        del manifests[version]
                for draft in versions.abandoned():
                    self._remove(draft, "leftover", sum(_sizes(draft).values()))
                for file in versions.folder.children() + (versions.folder / "_decisions").children():
                    if _HALF_WRITTEN.fullmatch(file.name):
                        self._remove(file, "leftover", sum(_sizes(file).values()))
        return list(manifests.values())

    def _referred_to(self, manifests: list[Record]) -> set[str]:
        """The addresses of all stages and packs that these versions and the live runs lead to."""
        stages = [address for claim in self._claims for address in claim.get("stages", [])]
        stages += [address for manifest in manifests for address in manifest.get("uses", {}).get("stages", [])]
        found = {f"tokens/{key}" for manifest in manifests for key in manifest.get("packs", [])}
        for address in set(stages):
            found.add(address)
            if address.startswith("corpus/"):
                with suppress(FileNotFoundError):
                    packs = read_record(self._out / address / MANIFEST, "stage")["packs"]
                    found.update(f"tokens/{pack['key']}" for pack in packs)
        return found

    def prune_stages(self, manifests: list[Record]) -> None:
        # A run that makes a corpus may adopt any pack, and writes packs that no manifest lists yet.
        packing = any(claim["packing"] for claim in self._claims)
        kept = self._referred_to(manifests)
        for folder in STAGE_FOLDERS if packing else (*STAGE_FOLDERS, "tokens"):
            for place in (self._out / folder).children():
                if not _KEY.fullmatch(place.name):
                    continue
                if f"{folder}/{place.name}" not in kept:
                    sizes = _sizes(place)
                    if self._may_go(place, [name or place.name for name in sizes if not _STAGE_FILE.fullmatch(name)]):
                        self._remove(place, "stage", sum(sizes.values()))
                elif not self._claims and place.is_local:
                    for name, size in _sizes(place).items():
                        if _HALF_WRITTEN.fullmatch(name):
                            self._remove(place / name, "leftover", size)

    def prune_tables(self, manifests: list[Record]) -> None:
        """Saved partitions of Spark tables. One that was saved anew would count as changed input."""
        if any(claim["packing"] for claim in self._claims):
            return
        kept = {name for manifest in manifests for name in manifest.get("uses", {}).get("tables", [])}
        for name, size in _sizes(self._out / "tables").items():
            if name not in kept and _SAVED_TABLE.fullmatch(name):
                self._remove(self._out / "tables" / name, "leftover", size)

    def clear_locks(self) -> None:
        if not self._claims and not self._dry_run:
            clear_claims(self._out)
            for file in (self._out / ".locks").children():
                if _KEY.fullmatch(file.name):
                    file.remove()


def _is_output(folder: Location) -> bool:
    if models_in(folder) or (folder / ".runs").exists():
        return True
    return any(_KEY.fullmatch(pack.name) for pack in (folder / "tokens").children())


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
