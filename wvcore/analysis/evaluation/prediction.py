"""Scores on held-out documents. They use only the cosines of the published vectors, so all model kinds compare."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.analysis.evaluation.labelled import coverage, mean_or_none, ranks
from wvcore.core import Record, ceil_div
from wvcore.corpus.shards import Fragments, Pack
from wvcore.corpus.shards.hashing import places_in, run_hashes, word_hashes
from wvcore.vectors import Vectors, search

HELD_OUT_SETS = ["holdout_hit_rate", "holdout_auc"]
WINDOW = 5
NEXT_TOKEN_PAIRS = 10_000
COOCCURRING_PAIRS = 100_000
_GROUPS_READ = 32


def score_held_out(
    vectors: Vectors,
    packs: Sequence[Pack],
    k: int,
    candidates: int,
    among: np.ndarray | None = None,
    rival: Vectors | None = None,
) -> dict[str, Record]:
    """Samples are seeded, and depend on the held-out tokens alone: models that share them get the same pairs.

    `among` limits it to the sentences with those hashes, and `rival` to the words that another model knows too.
    """
    parts = [_encoded(sentences, vectors, rival) for sentences in distinct_sentences(packs, among)]
    rows = np.concatenate([np.zeros(0, np.int64), *(rows for rows, _, _ in parts)])
    words = np.concatenate([np.zeros(0, np.int32), *(words for _, words, _ in parts)])
    following = np.concatenate([np.zeros(0, np.int64), *(following for _, _, following in parts)])
    random = np.random.default_rng(0)

    def sample(count: int, window: int) -> np.ndarray:
        """[pair, 2] rows of two different tokens at most `window` apart in one sentence."""
        first = np.flatnonzero(following)
        if len(first) > count:
            first = random.choice(first, count, replace=False)
        second = first + random.integers(1, np.minimum(following[first], window) + 1)
        return rows[np.stack([first, second], axis=1)[words[first] != words[second]]]

    return {
        "holdout_hit_rate": _hit_rate(vectors, sample(NEXT_TOKEN_PAIRS, 1), k, candidates),
        "holdout_auc": _area_under_curve(vectors, sample(COOCCURRING_PAIRS, WINDOW), random),
    }


def sentence_hashes(packs: Sequence[Pack]) -> np.ndarray:
    """Of all their sentences."""
    shards = [shard for pack in packs for shard in pack.shards]
    hashes = [
        _hashed(words, fragments) for shard in shards for words in [word_hashes(shard)] for fragments in shard.groups()
    ]
    return np.concatenate([np.zeros(0, np.uint64), *hashes])


def _hashed(words: np.ndarray, fragments: Fragments) -> np.ndarray:
    bounds = fragments.sentence_offsets()
    return run_hashes(words[fragments.ids], places_in(bounds), bounds[:-1])


def distinct_sentences(packs: Sequence[Pack], among: np.ndarray | None) -> Iterator[pa.LargeListArray]:
    """Those of evenly spread row groups. One that is repeated comes once, or it could decide the score alone."""
    groups = [(shard, number) for pack in packs for shard in pack.shards for number in range(len(shard.group_tokens))]
    stride = max(1, ceil_div(sum(pack.tokens for pack in packs), _GROUPS_READ << 18))
    seen = np.zeros(0, np.uint64)
    for shard, number in groups[::stride]:
        fragments = shard.group(number)
        hashes, firsts = np.unique(_hashed(word_hashes(shard), fragments), return_index=True)
        wanted = ~np.isin(hashes, seen) & (among is None or np.isin(hashes, among))
        seen = np.append(seen, hashes)
        tokens = shard.words()["word"].combine_chunks().cast(pa.large_string()).take(fragments.ids)
        yield pa.LargeListArray.from_arrays(fragments.sentence_offsets(), tokens).take(np.sort(firsts[wanted]))


def _encoded(sentences: pa.LargeListArray, vectors: Vectors, rival: Vectors | None) -> tuple[np.ndarray, ...]:
    """For each token: its row or -1, an id among these sentences, and how many tokens follow it."""
    sentences = vectors.model.text.refine(sentences)
    encoded = pc.dictionary_encode(sentences.flatten())
    ids, lengths, words = (
        encoded.indices.to_numpy(),
        sentences.value_lengths().to_numpy(),
        encoded.dictionary.to_pylist(),
    )
    rows = vectors.lexicon.index.rows(words)
    if rival is not None:
        rows[rival.lexicon.index.rows(words) < 0] = -1
    return rows[ids], ids, np.repeat(np.cumsum(lengths), lengths) - np.arange(len(ids)) - 1


def _hit_rate(vectors: Vectors, pairs: np.ndarray, k: int, candidates: int) -> Record:
    """How often a token's successor is among its k neighbours."""
    covered = (pairs.min(axis=1) >= 0) & (pairs.max(axis=1) < candidates)
    asked, which = np.unique(pairs[covered, 0], return_inverse=True)
    matrix = vectors.matrix[:candidates]
    neighbors, _ = search.neighbors_of_rows(matrix, search.inverse_norms(matrix), asked, k)
    hits = (neighbors[which] == pairs[covered, 1:]).any(axis=1)
    return {"kind": "holdout", "score": mean_or_none(hits), "k": k, **coverage(covered)}


def _area_under_curve(vectors: Vectors, pairs: np.ndarray, random: np.random.Generator) -> Record:
    """The chance that a co-occurring pair is nearer than a random one.

    The random pairs are the same tokens dealt anew, so that frequency alone tells nothing and scores 0.5.
    """
    covered = pairs.min(axis=1) >= 0
    first, second = pairs[covered].T
    dealt = random.permutation(second)
    differ = first != dealt
    real, chance = len(first), int(differ.sum())
    score = None
    if real and chance:
        left, right = np.append(first, first[differ]), np.append(second, dealt[differ])
        cosines = [
            np.vecdot(*(search.unit(vectors.matrix[side[start : start + 4096]]) for side in (left, right)))
            for start in range(0, len(left), 4096)
        ]
        # The Mann-Whitney statistic.
        score = float((ranks(np.concatenate(cosines))[:real].sum() - real * (real + 1) / 2) / (real * chance))
    return {"kind": "holdout", "score": score, **coverage(covered)}
