"""Two figures of a corpus that need no model and no labels, and that change when its text is broken.

Neither depends on which words the text has, so a new topic or a new catalogue leaves them about where they were.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from wvcore.core import ceil_div, in_parallel
from wvcore.corpus.shards.hashing import hashes_of, mix, places_in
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
    tokens, has_digit, starts_sentence = _sample(packs)
    bounds = np.append(np.flatnonzero(starts_sentence), len(tokens))
    _, firsts, copies = np.unique(_runs_around(tokens, has_digit, bounds), return_index=True, return_counts=True)
    repetition = copies @ ((copies - 1) / (copies - 1 + _HALF_REPEATED)) / len(tokens)
    # Repeated text counts once, or it would pass for strong association.
    seconds = firsts[~starts_sentence[firsts]]
    left, right = mix(tokens[seconds - 1]), tokens[seconds]
    association = _entropy(left + np.random.default_rng(0).permutation(right)) - _entropy(left + right)
    return TextProfile(len(tokens), float(repetition), max(association, 0.0))


def _sample(packs: Sequence[Pack]) -> list[np.ndarray]:
    """Evenly spaced stretches, which cover a small corpus whole.

    For each token: its word's hash, whether that has a digit, and whether it starts a sentence or a stretch.
    """
    step = ceil_div(sum(pack.tokens for pack in packs), _STRETCHES)
    length = min(step, _SAMPLE_TOKENS // _STRETCHES)
    wanted: dict[Shard, list[tuple[int, int]]] = defaultdict(list)  # (row group, how far into a step it starts)
    before = 0
    for shard in (shard for pack in packs for shard in pack.shards):
        for group, size in enumerate(shard.group_tokens):
            if before % step < length or before % step + size > step:
                wanted[shard].append((group, before % step))
            before += size

    def read(shard: Shard) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ids, starts = [], []
        for group, into_step in wanted[shard]:
            fragments = shard.group(group)
            taken = (np.arange(-into_step, len(fragments.ids), step)[:, None] + np.arange(length)).ravel()
            taken = taken[(taken >= 0) & (taken < len(fragments.ids))]
            ids.append(fragments.ids[taken])
            starts.append(np.isin(taken, fragments.sentence_offsets()) | (np.diff(taken, prepend=-2) > 1))
        used, places = np.unique(np.concatenate(ids), return_inverse=True)
        words = shard.words()["word"].take(used)
        has_digit = pc.match_substring_regex(words, r"\d").to_numpy()
        return hashes_of(words)[places], has_digit[places], np.concatenate(starts)

    return list(map(np.concatenate, zip(*in_parallel(read, wanted), strict=True)))


def _runs_around(tokens: np.ndarray, has_digit: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """For each token, a hash of the run that it starts, or of its sentence's last run and its place in that.

    The lines of a log differ in their times and ids. So where half a run is plain words, all its numbers count alike.
    """
    at, ends = np.arange(len(tokens)), np.repeat(bounds[1:], np.diff(bounds))
    first = np.maximum(np.minimum(at, ends - _RUN), at - places_in(bounds))
    run = [np.minimum(first + place, ends - 1) for place in range(_RUN)]
    is_exact = sum(has_digit[places] for places in run) > _RUN // 2
    hashes = (at - first).astype(np.uint64)
    for places in run:
        hashes = mix(hashes + tokens[places] * (is_exact | ~has_digit[places]))
    return hashes


def _entropy(values: np.ndarray) -> float:
    shares = np.unique(values, return_counts=True)[1] / max(len(values), 1)
    return float(-(shares * np.log2(shares)).sum())
