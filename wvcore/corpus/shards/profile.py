"""Two figures of a corpus that need no model and no labels, and that change when its text is broken.

Neither depends on which words the text has, so a new topic or a new catalogue leaves them about where they were.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wvcore.core import ceil_div, in_parallel
from wvcore.corpus.shards.hashing import mix, places_in, word_hashes
from wvcore.corpus.shards.packs import Pack, Shard

_SAMPLE_TOKENS, _STRETCHES = 1 << 19, 128
_RUN = 4  # tokens
# A run counts as half repeated if the sample has this many other copies of it.
_HALF_REPEATED = 20


@dataclass(frozen=True)
class TextProfile:
    tokens: int  # in the sample
    repetition: float  # the share of tokens that lie in runs of words with many copies
    association: float  # bits by which a word predicts the next better than in shuffled text

    def repetition_rise(self, earlier: "TextProfile") -> float:
        """In points. A sample that is g times as large has g times the copies, which alone is no rise."""
        growth, share = max(1.0, self.tokens / earlier.tokens), earlier.repetition
        return self.repetition - growth * share / (growth * share + 1 - share)

    def association_drop(self, earlier: "TextProfile") -> float:
        """As a share. A smaller sample shows less association, which alone is no drop. Nor is one from near zero."""
        expected = earlier.association * min(1.0, self.tokens / earlier.tokens)
        noise = 0.01 + 4 / min(self.tokens, earlier.tokens) ** 0.5
        return 1 - self.association / expected if expected > noise else 0.0

    def distance(self, other: "TextProfile") -> float:
        """The largest rise or drop, in either direction."""
        ways = ((self, other), (other, self))
        return max(max(new.repetition_rise(old), new.association_drop(old)) for new, old in ways)


def profile_of(packs: Sequence[Pack]) -> TextProfile:
    tokens, starts_sentence = _sample(packs)
    bounds = np.append(np.flatnonzero(starts_sentence), len(tokens))
    _, firsts, copies = np.unique(_runs_around(tokens, bounds), return_index=True, return_counts=True)
    repetition = copies @ ((copies - 1) / (copies - 1 + _HALF_REPEATED)) / len(tokens)
    # Repeated text counts once, or it would pass for strong association.
    seconds = firsts[~starts_sentence[firsts]]
    left, right = mix(tokens[seconds - 1]), tokens[seconds]
    association = _entropy(left + np.random.default_rng(0).permutation(right)) - _entropy(left + right)
    return TextProfile(len(tokens), float(repetition), max(association, 0.0))


def _sample(packs: Sequence[Pack]) -> tuple[np.ndarray, np.ndarray]:
    """(word hashes, whether each starts a sentence) of evenly spaced stretches, which cover a small corpus whole."""
    step = ceil_div(sum(pack.tokens for pack in packs), _STRETCHES)
    length = min(step, _SAMPLE_TOKENS // _STRETCHES)
    wanted: dict[Shard, list[tuple[int, int]]] = defaultdict(list)  # (row group, how far into a step it starts)
    before = 0
    for shard in (shard for pack in packs for shard in pack.shards):
        for group, size in enumerate(shard.group_tokens):
            if before % step < length or before % step + size > step:
                wanted[shard].append((group, before % step))
            before += size

    def read(shard: Shard) -> list[tuple[np.ndarray, np.ndarray]]:
        hashes, parts = word_hashes(shard), []
        for group, into_step in wanted[shard]:
            fragments = shard.group(group)
            taken = (np.arange(-into_step, len(fragments.ids), step)[:, None] + np.arange(length)).ravel()
            taken = taken[(taken >= 0) & (taken < len(fragments.ids))]
            starts = np.zeros(len(fragments.ids), bool)
            starts[fragments.sentence_offsets()[:-1]] = True
            parts.append((hashes[fragments.ids[taken]], starts[taken] | (np.diff(taken, prepend=-2) > 1)))
        return parts

    tokens, starts = zip(*(part for parts in in_parallel(read, wanted) for part in parts), strict=True)
    return np.concatenate(tokens), np.concatenate(starts)


def _runs_around(tokens: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each token, a hash of the run that it starts, or of its sentence's last run and its place in that."""
    at, ends = np.arange(len(tokens)), np.repeat(bounds[1:], np.diff(bounds))
    first = np.maximum(np.minimum(at, ends - _RUN), at - places_in(bounds))
    hashes = (at - first).astype(np.uint64)
    for place in range(_RUN):
        hashes = mix(hashes + tokens[np.minimum(first + place, ends - 1)])
    return hashes


def _entropy(values: np.ndarray) -> float:
    shares = np.unique(values, return_counts=True)[1] / max(len(values), 1)
    return float(-(shares * np.log2(shares)).sum())
