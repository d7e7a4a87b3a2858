import heapq
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prepared import ListedCorpus, complete
from scipy.special import expit
from scipy.stats import chisquare

import wvcore
from wvcore.corpus.shards import writer
from wvcore.corpus.vocabulary.sampling import default_sample, keep_probability, keep_table, noise_probability, subsample
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.kernels.random import alias_table, draw, permute, seeds
from wvcore.models.word2vec.targets import huffman_paths
from wvcore.training import token_stream as stream


def test_probabilities_by_hand():
    counts = np.array([9000, 900, 100])
    np.testing.assert_allclose(keep_probability(counts, 0.009), [0.1 + 0.01, 0.1**0.5 + 0.1, 1])
    np.testing.assert_array_equal(keep_probability(counts, 0), 1)
    np.testing.assert_allclose(noise_probability(np.array([81, 16, 1]), 0.75), np.array([27, 8, 1]) / 36)


def test_default_sample_is_at_its_floor_on_a_large_zipf_corpus():
    counts = 10**7 // np.arange(1, 1_000_000)
    assert default_sample(counts) * counts.sum() == pytest.approx(2e-5 * counts[100:].sum())


SHAPES = {
    "Zipf": 10**6 // np.arange(1, 50_000),
    "steep": 10**7 // np.arange(1, 3000) ** 2,
    "shallow": (10**5 / np.arange(1, 20_000) ** 0.4).astype(int),
    "flat": np.full(5000, 2000),
    "flat and tiny": np.full(30, 50_000),
    "all rare": np.full(10_000, 6),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("floods", "share"), [(1, 0.7), (1, 0.95), (3, 0.9), (12, 0.8)])
def test_default_sample_thins_a_flood_and_treats_the_rest_as_without_it(shape, floods, share):
    clean = SHAPES[shape]
    flooded = np.sort(np.append(np.full(floods, int(clean.sum() * share / (1 - share) / floods)), clean))[::-1]
    alone, kept = (counts * keep_probability(counts, default_sample(counts)) for counts in (clean, flooded))
    is_flood = flooded == int(clean.sum() * share / (1 - share) / floods)
    assert kept[~is_flood].sum() == pytest.approx(alone.sum(), rel=0.1)
    assert kept[is_flood].sum() < 0.3 * flooded[is_flood].sum()
    assert alone[-1] == pytest.approx(clean[-1])


def test_neighbours_are_those_before_thinning():
    ids, offsets = np.array([0, 1, 2, 3, 2, 2, 3], np.int32), np.array([0, 5, 6, 7])
    table = keep_table(np.array([1, -1, 2, 0]), np.array([1e-12, 1, 1]))
    thinned = subsample(ids, offsets, np.array([1, 2, 0]), table, 3, neighbours=True)
    assert (thinned.tokens.tolist(), thinned.bounds.tolist()) == ([2, 1, 2, 2], [0, 1, 1, 4])
    assert thinned.neighbours.tolist() == [[-2, -2], [-2, -1], [-1, 0], [0, -2]]


@pytest.mark.parametrize("power", [0.75, 0, -0.5])
def test_noise_follows_its_distribution(power):
    probabilities = noise_probability(10**6 // np.arange(1, 1001), power)
    draws = np.empty(2_000_000, np.int32)
    draw(alias_table(probabilities), 7, draws)
    assert chisquare(np.bincount(draws), probabilities * len(draws)).pvalue > 1e-3


def test_subsampling_follows_its_probabilities_and_drops_rare_words():
    ids, offsets = np.tile(np.arange(4, dtype=np.int32), 100_000), np.array([0, 4, 400_000])
    table = keep_table(np.array([2, -1, 0, 1]), np.array([0.05, 0.5, 1.0]))
    tokens, bounds, _ = subsample(ids, offsets, np.array([1, 0]), table, 3)
    np.testing.assert_allclose(np.bincount(tokens) / 100_000, [0.05, 0.5, 1], atol=0.004)
    assert tokens[bounds[1]] == 2 and 1 <= bounds[2] - bounds[1] <= 3


@pytest.mark.parametrize(("shrink", "contexts"), [(True, 6), (False, 10)])
def test_windows_shrink_uniformly(shrink, contexts, monkeypatch):
    """A window of 1 to 5 words a side holds 6 on average."""
    from wvcore.models.word2vec.trainer import WindowTrainer

    losses, train = [], WindowTrainer.train
    monkeypatch.setattr(WindowTrainer, "train", lambda *given: losses.append(train(*given)) or losses[-1])
    wvcore.train([list("abcdefghij") * 2000], window=5, shrink_windows=shrink, sample=0, epochs=20, dim=4)
    assert np.mean([loss.pairs for loss in losses]) / 20_000 == pytest.approx(contexts, rel=0.02)


@given(st.lists(st.integers(1, 10**9), min_size=1, max_size=60))
def test_huffman_codes_are_optimal_and_their_leaves_sum_to_one(counts):
    counts = np.array(sorted(counts, reverse=True))
    offsets, nodes, labels = huffman_paths(counts)
    heap, cost = counts[::-1].tolist(), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        cost += joined
    assert np.diff(offsets) @ counts == cost

    turn_right = expit(np.random.default_rng(0).normal(size=len(counts)))
    total = 0
    for word, bits in enumerate(labels):
        path = enumerate(nodes[offsets[word] : offsets[word + 1]])
        total += np.prod([turn_right[node] if bits >> depth & 1 else 1 - turn_right[node] for depth, node in path])
    assert total == pytest.approx(1)


def test_each_epoch_visits_every_unit_once(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GROUP_TOKENS", 4)
    monkeypatch.setattr(stream, "_MAP_BYTES", 1)
    old, new = complete(ListedCorpus(tmp_path, [[["a", "b"]] * 40, [["c", "d"]] * 10], shard_tokens=16)).packs()
    epochs = [[unit.number for unit in stream.Order([old, new], 1).units(epoch)] for epoch in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(25))
    assert epochs[0] != epochs[1]


def test_long_units_read_every_line_once(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GROUP_TOKENS", 4)
    words = [f"w{number:03d}" for number in range(800)]
    lines = [words[at : at + 2] for at in range(0, 800, 2)]
    packs = complete(ListedCorpus(tmp_path, [lines], shard_tokens=28)).packs()
    assert stream.groups_per_unit(packs) == 3
    units = stream.Order(packs, 1, longest=3).units(0)
    assert {unit.tokens for unit in units} == {4, 12}

    reader = stream.Reader(Vocabulary(pa.array(words), np.ones(800, np.int64)), np.ones(800), 2)
    read = [reader.read(unit, 1, 2) for unit in units]
    seen = [line.tolist() for tokens, bounds, _ in read for line in np.split(tokens, bounds[1:-1])]
    assert sorted(seen) == [[at, at + 1] for at in range(0, 800, 2)] != seen


def test_every_order_of_lines_is_as_likely():
    order, seen = np.empty(3, np.int64), Counter()
    for unit in range(6000):
        permute(seeds(1, 0, unit)[0], order)
        seen[tuple(order)] += 1
    assert len(seen) == 6
    assert all(900 < count < 1100 for count in seen.values())
