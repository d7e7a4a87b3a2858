"""Opening whatever a user names as a model."""

import os

from wvcore.artifacts import find_version, read_model
from wvcore.core import VERSION_MANIFEST, Location, UserError
from wvcore.vectors.queries import Vectors
from wvcore.vectors.saving import is_version


def load(model: str | os.PathLike[str] | Location) -> Vectors:
    """Open OUT/models/NAME (its promoted version), one of its version folders, or another tool's vector file."""
    place = Location.of(model)
    if place.is_file():
        if place.name in (VERSION_MANIFEST, "vectors.npy", "vectors.parquet") and is_version(place.parent):
            return Vectors(read_model(place.parent))
        from wvcore.vectors.exchange.importing import read_foreign

        return Vectors(read_foreign(place))
    if version := find_version(place):
        return Vectors(read_model(version))
    found = "holds no model" if place.exists() else "does not exist"
    nearby = (place / "models").children() or (place.children() if place.name == "models" else [])
    if not nearby and "models" in (place.parent.name, place.parent.parent.name):
        nearby = [sibling for sibling in place.parent.children() if not sibling.name.startswith(("_", "."))]
    advice = "Try: " + ", ".join(map(str, nearby[-8:])) if nearby else "Name OUT/models/NAME or a vector file."
    raise UserError(f"{place} {found}. {advice}")
