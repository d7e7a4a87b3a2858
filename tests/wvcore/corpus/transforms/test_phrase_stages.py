import tempfile
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from gensim.models.phrases import Phrases
from hypothesis import given
from hypothesis import strategies as st
from prepared import ListedCorpus, complete, lines_of

import wvcore
from wvcore.corpus.shards import writer
from wvcore.corpus.transforms.phrase_passes import with_phrases
from wvcore.corpus.transforms.settings import PhraseSettings

WORDS = np.random.default_rng(0).zipf(1.3, (3, 300, 12)).astype(str).tolist()
PACKS = [
    [[*line[:4], *(["new", "york", "times"][: number % 9 % 4]), *line[4:]] for number, line in enumerate(pack)]
    for pack in WORDS
]
LINES = [line for pack in PACKS for line in pack]


@pytest.mark.parametrize(("score", "theirs", "threshold"), [("mikolov", "default", 0.3), ("npmi", "npmi", 0.05)])
def test_scores_and_joins_equal_gensims(score, theirs, threshold, spark, tmp_path):
    settings = PhraseSettings(score=score, threshold=threshold, min_count=3)
    stage = complete(with_phrases(ListedCorpus(tmp_path, PACKS, 1001), settings, None), spark)
    peer = Phrases(LINES, min_count=3, threshold=threshold, scoring=theirs)
    table = stage.text().phrases
    assert len(table) > 10
    assert dict(zip(table["phrase"].to_pylist(), table["score"].to_pylist(), strict=True)) == pytest.approx(
        peer.export_phrases()
    )
    assert lines_of(stage.packs()) == [peer[line] for line in LINES]


def joined_slowly(line, pairs):
    joined = []
    while line:
        width = 2 if tuple(line[:2]) in pairs else 1
        joined, line = [*joined, "_".join(line[:width])], line[width:]
    return joined


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=15), min_size=1, max_size=5), st.integers(1, 20))
def test_joining_is_the_same_across_row_groups_shards_and_queries(lines, shard_tokens):
    pairs = [("a", "a"), ("a", "b"), ("b", "c")]
    left, right = zip(*pairs, strict=True)
    table = pa.table({"pass": [1] * 3, "left": left, "right": right, "phrase": list(map("_".join, pairs))})
    expected = [joined_slowly(line, pairs) for line in lines]
    with tempfile.TemporaryDirectory() as out, patch.multiple(writer, GROUP_TOKENS=4, FRAGMENT_TOKENS=3):
        stage = complete(with_phrases(ListedCorpus(out, [lines], shard_tokens), None, table))
        assert lines_of(stage.packs()) == expected
        assert stage.text().refine(pa.array(lines, pa.large_list(pa.large_string()))).to_pylist() == expected


def test_a_second_pass_makes_longer_phrases_and_embed_joins_them():
    vectors = wvcore.train(map(" ".join, LINES), dim=8, epochs=1, phrases={"passes": 2})
    np.testing.assert_allclose(vectors.embed(["New York Times"], "mean")[0], vectors["new_york_times"])


def test_a_corpus_without_phrases_is_left_as_it_is(tmp_path):
    stage = complete(with_phrases(ListedCorpus(tmp_path, [[["a", "b"], ["c"]]]), PhraseSettings(), None))
    assert lines_of(stage.packs()) == [["a", "b"], ["c"]]
    assert stage.text().tokenize(["a b", ""]).to_pylist() == [["a", "b"], []]
