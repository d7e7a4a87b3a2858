"""`init_from`: finding the model that training starts from."""

from functools import cached_property

from wvcore.artifacts import Model, Versions, find_version, read_manifest, read_model
from wvcore.artifacts.verification import verified
from wvcore.core import Location, UserError
from wvcore.vectors import load
from wvcore.vectors.exchange.importing import foreign_identity, is_foreign

_ALGORITHM_VERSION = 2  # as a stage's, for all that goes on from an earlier model


class Origin:
    """Resolved once, when a run is planned. A model that names its own folder starts from nothing the first time."""

    def __init__(self, name: str, init_from: str, dim: int | None, own: Versions) -> None:
        self._name, self._dim = name, dim
        named = Location.of(init_from)
        self.is_own = named.real() == own.folder.real()
        self.version = own.promoted() if self.is_own else find_version(named)
        self.place = self.version or (None if self.is_own else named)
        if self.version is None and self.place is not None and not is_foreign(named):
            raise UserError(
                f"models.{name}.init_from is {named}, and no model is there. Name a model or a vector file."
            )

    @cached_property
    def identity(self) -> object:
        """Changes whenever the starting vectors do."""
        if self.version is not None:
            return [_ALGORITHM_VERSION, read_manifest(self.version)["files"]["vectors.npy"]["sha256"]]
        return self.place and [_ALGORITHM_VERSION, foreign_identity(self.place)]

    @cached_property
    def model(self) -> Model | None:
        if self.version is not None:
            return verified(read_model(self.version))
        if self.place is None:
            return None
        model = verified(load(self.place.url).model)
        self._check_dim(model.matrix.shape[1])
        return model

    def require_dim(self) -> None:
        """Call unless the model may be retrained instead. A vector file's is checked as it is read."""
        if self.version is not None:
            self._check_dim(read_manifest(self.version)["dim"])

    def _check_dim(self, found: int) -> None:
        if self._dim not in (None, found):
            raise UserError(
                f"models.{self._name}.dim is {self._dim}, but its init_from, {self.place}, has dim {found}. "
                f"Set dim = {found}, or drop init_from."
            )
