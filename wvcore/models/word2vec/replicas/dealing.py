"""How many replicas train, how often they merge, and which units each takes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from wvcore.models.word2vec.token_stream import Unit
from wvcore.training.loop import Turn

Planned = tuple[Unit, Turn]

_UNITS_PER_REPLICA = 8  # the fewest in an epoch, by default, so that there can be as many merges
_FEWEST_ROUNDS = 10
_MOST_MERGES = 64
# With this many tokens for each row of the model, a replica trains for about as long as it takes to exchange them.
_TOKENS_PER_ROW = 16


def count_replicas(asked: int | None, slots: int, units: int) -> int:
    return max(1, min(asked, units) if asked else min(slots, units // _UNITS_PER_REPLICA))


def count_merges(asked: int | None, epoch: int, epochs: int, tokens_per_row: float) -> int:
    """`tokens_per_row` is one replica's in an epoch. Rows change fastest in the first, which merges twice as often."""
    if asked:
        return asked
    merges = max(2, -(-_FEWEST_ROUNDS // (epochs + 1)), min(int(tokens_per_row / _TOKENS_PER_ROW), _MOST_MERGES))
    return merges if epoch else 2 * merges


def _even_parts(planned: Sequence[Planned], parts: int) -> list[Sequence[Planned]]:
    """Consecutive units, in at most `parts` parts of about equal tokens, none of them empty."""
    sizes = np.array([unit.tokens for unit, _ in planned])
    homes = (np.cumsum(sizes) - sizes / 2) * parts // sizes.sum()
    bounds = [0, *(np.flatnonzero(np.diff(homes)) + 1).tolist(), len(planned)]
    return [planned[start:stop] for start, stop in pairwise(bounds)]


def deal(planned: Sequence[Planned], replicas: int, merges: int) -> list[list[list[Planned]]]:
    """An epoch's units by round and replica. A replica takes neighbouring row groups, and so reads few shards."""
    rounds = []
    for units in _even_parts(planned, max(1, min(merges, len(planned) // replicas))):
        shares = _even_parts(sorted(units, key=lambda one: one[0].number), replicas)
        rounds.append([sorted(share, key=lambda one: one[1].start) for share in shares])
    return rounds
