"""A counting task's share of the corpus: any stretch of row groups, even one that starts inside a sentence."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wvcore.corpus.shards import Pack, Shard, offsets_of
from wvcore.corpus.vocabulary.sampling import keep_table, subsample
from wvcore.corpus.vocabulary.word_ids import Vocabulary

BREAK = -1  # stands before each sentence


@dataclass(frozen=True)
class Span:
    """Row groups `start` to `stop`, numbered through the whole corpus."""

    shards: tuple[Shard, ...]  # from the beginning of the pack that holds `start`
    first: int  # the number of the first row group in `shards`
    start: int
    stop: int


@dataclass(frozen=True)
class Stream:
    tokens: np.ndarray  # int32 vocabulary ids, with BREAK first and before each sentence
    own: int  # where the span's own tokens begin; earlier ones only fill their windows
    read: int  # the span's tokens before rare words were dropped and frequent ones thinned


def cut_spans(packs: Sequence[Pack], count: int) -> list[Span]:
    """Up to `count` spans of about equal size."""
    tokens = offsets_of(np.array([size for pack in packs for shard in pack.shards for size in shard.group_tokens]))
    firsts = offsets_of(np.array([sum(len(shard.group_tokens) for shard in pack.shards) for pack in packs]))
    cuts = np.unique(np.searchsorted(tokens, np.linspace(0, tokens[-1], min(count, len(tokens)) + 1)))
    spans = []
    for start, stop in pairwise(cuts.tolist()):
        low, high = np.searchsorted(firsts, [start, stop - 1], side="right")
        shards = tuple(shard for pack in packs[low - 1 : high] for shard in pack.shards)
        spans.append(Span(shards, int(firsts[low - 1]), start, stop))
    return spans


def read_span(span: Span, vocabulary: Vocabulary, keep_probability: np.ndarray, seed: int, window: int) -> Stream:
    """Whether a token is subsampled depends on the seed and its place in the corpus, so overlapping spans agree."""
    groups = [(shard, group) for shard in span.shards for group in range(len(shard.group_tokens))]

    @functools.lru_cache(1)
    def table_of(shard: Shard) -> np.ndarray:
        return keep_table(vocabulary.ids_of(shard.words()["word"]), keep_probability)

    def read(number: int) -> np.ndarray:
        shard, group = groups[number - span.first]
        fragments = shard.group(group)
        offsets = fragments.sentence_offsets()
        group_seed = int(np.random.default_rng([seed, number]).integers(1 << 63))
        tokens, bounds, _ = subsample(fragments.ids, offsets, np.arange(len(offsets) - 1), table_of(shard), group_seed)
        return np.insert(tokens, bounds[int(fragments.continues[0]) : -1], BREAK)

    # Dropped words do not count towards distance, so the last window may lie any number of row groups back.
    history = np.zeros(0, np.int32)
    for number in range(span.start - 1, span.first - 1, -1):
        history = np.append(read(number), history)[-window:]
        if len(history) == window or BREAK in history:
            break
    parts = [np.insert(history, 0, BREAK), *map(read, range(span.start, span.stop))]
    own_groups = groups[span.start - span.first : span.stop - span.first]
    return Stream(np.concatenate(parts), len(parts[0]), sum(shard.group_tokens[group] for shard, group in own_groups))


def sentence_lengths(tokens: np.ndarray) -> np.ndarray:
    return np.diff(np.flatnonzero(tokens == BREAK), append=len(tokens)) - 1
