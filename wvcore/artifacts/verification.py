"""Checking versions against the checksums in their manifests."""

from collections.abc import Callable, Iterator

from wvcore.artifacts.files import checksum, read_manifest
from wvcore.artifacts.model import Model
from wvcore.artifacts.versions import Versions, models_at, version_number
from wvcore.core import VERSION_MANIFEST, Location, UserError, in_parallel


def faults_of(version: Location, matters: Callable[[str], bool] = bool) -> list[str]:
    try:
        files = read_manifest(version).get("files")
    except FileNotFoundError:
        return [f"{VERSION_MANIFEST} is missing"]
    except UserError as error:
        return [str(error)]
    if not files:
        return [f"{VERSION_MANIFEST} lists no files"]

    def fault(name: str) -> str | None:
        try:
            found = checksum(version / name)
        except FileNotFoundError:
            return f"{name} is missing"
        if found["bytes"] != files[name]["bytes"]:
            return f"{name} has {found['bytes']:,} bytes, not {files[name]['bytes']:,}"
        return None if found == files[name] else f"{name} does not match its checksum"

    return list(filter(None, in_parallel(fault, filter(matters, files))))


def verified(model: Model, vectors_only: bool = False) -> Model:
    """Call on whatever a new version is built from. Otherwise damage would get fresh checksums, and pass as intact."""

    def matters(name: str) -> bool:
        return name.startswith("vectors.") if vectors_only else not name.startswith(("exports/", "report."))

    # A loaded model outlives its folder, and then there is nothing left to check it by.
    if model.folder and model.folder.exists() and (faults := faults_of(model.folder, matters)):
        raise UserError(
            f"{model.folder} is damaged ({'; '.join(faults[:3])}), so nothing is built from it. Restore it or delete "
            "it. If LATEST names it, first promote another version, or delete LATEST too."
        )
    return model


def _check_model(versions: Versions) -> Iterator[tuple[Location, list[str]]]:
    # On a store, a folder without a manifest is a version still being written. On a disk it has lost it.
    numbered = [child for child in versions.folder.children() if version_number(child.name)]
    for version in numbered if versions.folder.is_local else versions.all():
        yield version, faults_of(version)
    try:
        versions.promoted()
    except UserError as error:
        yield versions.folder / "LATEST", [str(error)]


def verify(place: Location) -> Iterator[tuple[Location, list[str]]]:
    """Each version under an output folder or a model folder, or the one named, with its faults."""
    if (place / VERSION_MANIFEST).exists() or (version_number(place.name) and place.exists()):
        yield place, faults_of(place)
    else:
        for versions in models_at(place):
            yield from _check_model(versions)
