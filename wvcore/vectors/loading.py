"""Opening whatever a user names as a model."""

import os
import re

from wvcore.artifacts.files import MANIFEST, read_model
from wvcore.artifacts.versions import find_version
from wvcore.errors import UserError
from wvcore.storage.location import Location
from wvcore.vectors.queries import Vectors


def load(model: str | os.PathLike[str] | Location) -> Vectors:
    """Open OUT/models/NAME (its promoted version), one of its version folders, or another tool's vector file."""
    place = Location.of(model)
    if _is_file(place):
        if place.name in (MANIFEST, "vectors.npy", "vectors.parquet") and _is_version(place.parent):
            return Vectors(read_model(place.parent))
        from wvcore.formats.reading import read_foreign

        return Vectors(read_foreign(place))
    if version := find_version(place):
        return Vectors(read_model(version))
    found = "holds no model" if place.exists() else "does not exist"
    nearby = (place / "models").children() or (place.children() if place.name == "models" else [])
    if not nearby and "models" in (place.parent.name, place.parent.parent.name):
        nearby = [sibling for sibling in place.parent.children() if not sibling.name.startswith(("_", "."))]
    advice = "Try: " + ", ".join(map(str, nearby[-8:])) if nearby else "Name OUT/models/NAME or a vector file."
    raise UserError(f"{place} {found}. {advice}")


def check_target(target: Location, model: Location) -> None:
    """What is made from a model must replace neither that model's file nor any part of a version."""
    if target == model or (target.is_local and os.path.realpath(target.url) == os.path.realpath(model.url)):
        raise UserError(f"{target} is the model itself. Name another path to write.")
    names = target.url.split("/")
    # Farther up, only folders named like a version are looked into: a store may forbid reading the others.
    above = [Location("/".join(names[: at + 1])) for at, name in enumerate(names) if re.fullmatch(r"v\d{4,}", name)]
    for folder in (target, target.parent, *above):
        if _is_version(folder):
            raise UserError(f"{folder} is a version, and versions never change. Name a path outside it to write.")


def _is_version(folder: Location) -> bool:
    return (folder / MANIFEST).exists() and (folder / "vectors.npy").exists()


def _is_file(place: Location) -> bool:
    if place.is_local:
        return os.path.isfile(place.url)
    store, path = place.resolve()
    return bool(store.isfile(path))
