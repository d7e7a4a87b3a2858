"""`init_from`: the model that training starts from."""

from functools import cached_property
from os.path import realpath

from wvcore.artifacts.files import read_manifest, read_model
from wvcore.artifacts.model import Model
from wvcore.artifacts.versions import Versions, find_version
from wvcore.errors import UserError
from wvcore.storage.location import Location


class Origin:
    """Resolved once, when a run is planned. A model that names its own folder starts from nothing the first time."""

    def __init__(self, name: str, init_from: str, dim: int, own: Versions) -> None:
        self._name, self._dim = name, dim
        named = Location.of(init_from)
        self.is_own = named == own.folder or (named.is_local and realpath(named.url) == realpath(own.folder.url))
        self.version = own.promoted() if self.is_own else find_version(named)
        self.place = self.version or (None if self.is_own else named)
        if self.version is not None:
            self._check_dim(read_manifest(self.version)["dim"])
        elif self.place is not None and (not named.exists() or named.children()):
            raise UserError(
                f"models.{name}.init_from is {named}, and no model is there. Name a model or a vector file."
            )

    def identity(self) -> object:
        """Changes whenever the starting vectors do."""
        if self.version is not None:
            return read_manifest(self.version)["files"]["vectors.npy"]["sha256"]
        if self.place is None:
            return None
        store, path = self.place.resolve()
        details = store.info(path)
        return [str(self.place), *(str(details.get(key)) for key in ("size", "mtime", "ETag", "etag", "md5Hash"))]

    @cached_property
    def model(self) -> Model | None:
        if self.version is not None:
            return read_model(self.version)
        if self.place is None:
            return None
        from wvcore.vectors import load

        model = load(self.place.url).model
        self._check_dim(model.matrix.shape[1])
        return model

    def _check_dim(self, found: int) -> None:
        if found != self._dim:
            raise UserError(
                f"models.{self._name}.dim is {self._dim}, but its init_from, {self.place}, has dim {found}. "
                f"Set dim = {found}, or drop init_from."
            )
