"""What the `on_epoch` of `wvcore.train` is given."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from wvcore.core import UserError
from wvcore.vectors import Vectors


class Epoch:
    """An epoch that has just ended. It has its `number` (from 1), the planned number of `epochs`, and its `loss`."""

    def __init__(self, number: int, epochs: int, loss: float | None, vectors: Callable[[], Vectors]) -> None:
        self.number, self.epochs, self.loss = number, epochs, loss
        self._vectors: Callable[[], Vectors] | None = vectors

    def __repr__(self) -> str:
        return f"<Epoch {self.number} of {self.epochs}: loss {self.loss}>"

    @cached_property
    def vectors(self) -> Vectors:
        """The model as it would be if training stopped here. It is a copy, made when first read inside `on_epoch`."""
        if self._vectors is None:
            raise UserError("Training has gone on since this epoch. Read its vectors inside on_epoch, and keep those.")
        return self._vectors()


def asks_to_stop(callback: Callable[[Epoch], object], epoch: Epoch) -> bool:
    """Only True does, so that a callback may return a score or a list without meaning anything by it."""
    answer = callback(epoch)
    epoch._vectors = None
    return answer is True or answer is np.True_
