"""Opening whatever a user names as a model."""

import os

from wvcore.artifacts import find_version, read_model
from wvcore.core import VERSION_MANIFEST, Location, UserError
from wvcore.vectors.queries import Vectors
from wvcore.vectors.saving import is_version

Path = str | os.PathLike[str]


def opened(model: Vectors | Path) -> Vectors:
    return model if isinstance(model, Vectors) else load(model)


def load(model: Path | Location, *, encoding: str | None = None, limit: int | None = None) -> Vectors:
    """Open OUT/models/NAME (its promoted version), a version folder, a compact file, or another tool's vectors.

    For another tool's, `encoding` is that of its words, and `limit` reads only that many of its first rows.
    """
    place = Location.of(model)
    if place.is_file():
        is_ours = place.name in (VERSION_MANIFEST, "vectors.npy", "vectors.parquet") and is_version(place.parent)
        version = place.parent if is_ours else None
    else:
        version = find_version(place)
    if version:
        if encoding is not None or limit is not None:
            raise UserError(f"{version} is a version, and encoding and limit are for other tools' files. Drop them.")
        return Vectors(read_model(version))

    from wvcore.vectors.exchange import compact

    if place.is_file() and (small := compact.read(place)):
        if encoding is not None or limit is not None:
            raise UserError(f"{place} is a compact file, and encoding and limit are for other tools' files. Drop them.")
        return Vectors(small)

    from wvcore.vectors.exchange.importing import is_foreign, read_foreign

    if is_foreign(place):
        return Vectors(read_foreign(place, encoding, limit))
    found = "holds no model" if place.exists() else "does not exist"
    nearby = (place / "models").children() or (place.children() if place.name == "models" else [])
    if not nearby and "models" in (place.parent.name, place.parent.parent.name):
        nearby = [sibling for sibling in place.parent.children() if not sibling.name.startswith(("_", "."))]
    advice = "Try: " + ", ".join(map(str, nearby[-8:])) if nearby else "Name OUT/models/NAME or a vector file."
    raise UserError(f"{place} {found}. {advice}")
