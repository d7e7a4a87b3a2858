"""Using a model: lookups, neighbours, analogies and text embedding."""

from wvcore.vectors.index import UnknownWordError
from wvcore.vectors.loading import load
from wvcore.vectors.queries import Vectors

__all__ = ["UnknownWordError", "Vectors", "load"]
