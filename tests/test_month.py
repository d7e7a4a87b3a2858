"""A short, seeded version of benchmarks/nightly.py, on planted clusters whose rare words arrive night by night."""

import numpy as np
import pytest
from planted import Planted

from benchmarks.nightly import CONTINUING, FIRST_PARTS, PATTERNS, Nights, cut
from wvcore.analysis.evaluation.sets import SimilaritySet

NIGHTS, PART_WORDS = 8, 1000
CORPUS = Planted(words=2000, clusters=20, tokens=(FIRST_PARTS + NIGHTS) * PART_WORDS, zipf=True)


def rated_pairs():
    """Each word with three of its own cluster, rated 1, and three others."""
    random, pairs = np.random.default_rng(0), []
    members = np.array(sorted(CORPUS.words, key=CORPUS.cluster.get)).reshape(20, -1)
    for _ in range(3):
        pairs += zip(members.ravel(), random.permuted(members, axis=1).ravel(), strict=True)
        pairs += zip(members.ravel(), random.permutation(members.ravel()), strict=True)
    return SimilaritySet(pairs, [float(CORPUS.cluster[a] == CORPUS.cluster[b]) for a, b in pairs])


@pytest.mark.parametrize(("kind", "pattern"), [(kind, PATTERNS[n % 3]) for n, kind in enumerate(CONTINUING)])
def test_a_week_of_nights_stays_level_with_retrains(tmp_path, kind, pattern):
    parts = cut([" ".join(line) + "\n" for line in CORPUS.lines], FIRST_PARTS + NIGHTS, PART_WORDS)
    table = {"threads": 1, "vocab": {"min_count": 5}}
    month = Nights(tmp_path, parts, {"pairs": rated_pairs()}, table, {"dim": 16}, every=4).month(kind, pattern)
    assert month.false_alarms == [] and len(month.comparisons) == 2
    assert month.methods.count("update") >= (0 if kind == "glove" else NIGHTS - 2)
    for night in month.comparisons:
        assert night.mean_gap > -0.015 and night.new_pairs > 300 and night.new_pair_gap > -0.05
        assert night.norm_ratios == pytest.approx({"frequent": 1, "rare": 1, "new": 1}, abs=0.2)
