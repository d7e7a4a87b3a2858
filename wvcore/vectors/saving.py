"""Saving a model that no run made, and keeping other writes away from versions."""

import re
from dataclasses import replace

from wvcore.artifacts import Model, Versions, read_manifest
from wvcore.artifacts.verification import verified
from wvcore.core import VERSION_MANIFEST, Location, UserError
from wvcore.vectors.report.page import write_report

_OF_ITS_FOLDER = ("keys", "stages", "packs", "uses", "exports")


def save_version(model: Model, folder: Location) -> Location:
    """Publish and promote a model that no run made."""
    versions = Versions(folder)
    try:
        promoted = versions.promoted()
        previous = read_manifest(promoted) if promoted else None
        version = versions.publish(
            verified(model), lambda folder, new: write_report(folder / "report.html", new, {}, previous)
        )
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise UserError(f"Cannot write to {folder} ({error.strerror}). Name another output folder.") from None
    versions.decide(version, promote=True, by="import")
    return version


def save_copy(model: Model, folder: Location) -> Location:
    check_target(folder / "LATEST", folder)
    # These describe the folder that the model came from, and would not hold in the new one.
    manifest = {key: value for key, value in model.manifest.items() if key not in _OF_ITS_FOLDER}
    return save_version(replace(model, manifest=manifest), folder)


def check_target(target: Location, model: Location | None) -> None:
    """What is made from a model must replace neither that model's file nor any part of a version."""
    if model and target.real() == model.real():
        raise UserError(f"{target} is the model itself. Name another path to write.")
    names = target.url.split("/")
    # Farther up, only folders named like a version are looked into: a store may forbid reading the others.
    above = [Location("/".join(names[: at + 1])) for at, name in enumerate(names) if re.fullmatch(r"v\d{4,}", name)]
    for folder in (target, target.parent, *above):
        if is_version(folder):
            raise UserError(f"{folder} is a version, and versions never change. Name a path outside it to write.")


def is_version(folder: Location) -> bool:
    return (folder / VERSION_MANIFEST).exists() and (folder / "vectors.npy").exists()
