import tempfile
from collections import Counter

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prepared import ListedCorpus, complete

from wvcore.core import LocalRunner, UserError
from wvcore.corpus.vocabulary.sampling import SamplingStage
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage, merge_counts

lines = st.lists(
    st.lists(st.sampled_from(["a", "B", "é", "z", "ｚ", "😀", "a b", "long-word-1", "long-word-2"])), max_size=8
)


def ranked(packs, min_count, max_size=None):
    counts = Counter(word for pack in packs for line in pack for word in line)
    frequent = [item for item in counts.items() if item[1] >= min_count]
    return sorted(frequent, key=lambda item: (-item[1], item[0].encode()))[:max_size]


@given(
    st.lists(lines, max_size=4), st.integers(3, 50), st.integers(1, 4), st.integers(1, 3), st.none() | st.integers(1, 5)
)
def test_counts_equal_a_counter_under_any_partitioning(packs, shard_tokens, slots, min_count, max_size):
    packs = [[["a", "a", "a"]], *packs]
    with tempfile.TemporaryDirectory() as out:
        settings = VocabularySettings(min_count=min_count, max_size=max_size)
        stage = complete(VocabularyStage(ListedCorpus(out, packs, shard_tokens), settings), LocalRunner(slots))
        vocabulary, summary = stage.vocabulary(), stage.manifest()["summary"]
    expected, everything = ranked(packs, min_count, max_size), ranked(packs, 1)
    assert list(zip(vocabulary.words.to_pylist(), vocabulary.counts.tolist(), strict=True)) == expected
    assert summary["dropped_words"] == len(everything) - len(expected)
    assert summary["dropped_tokens"] == sum(dict(everything).values()) - sum(dict(expected).values())


@given(st.lists(lines, max_size=4), st.integers(1, 4), st.integers(1, 6))
def test_min_size_adds_the_most_frequent_of_the_rare_words(packs, slots, min_size):
    packs = [[["a", "a", "a"]], *packs]
    with tempfile.TemporaryDirectory() as out:
        stage = VocabularyStage(ListedCorpus(out, packs, 5), VocabularySettings(min_count=3, min_size=min_size))
        words = complete(stage, LocalRunner(slots)).vocabulary().words.to_pylist()
    assert words == [word for word, _ in ranked(packs, 1, max(min_size, len(ranked(packs, 3))))]


def test_on_spark_and_readable_by_other_tools(spark, tmp_path):
    packs = np.random.default_rng(0).zipf(1.5, (5, 100, 30)).astype(str).tolist()
    vocabulary = VocabularyStage(ListedCorpus(tmp_path, packs, 1000), VocabularySettings())
    sampling = complete(SamplingStage(vocabulary, 1e-3, 0.75), spark)
    expected = [(id_, *item) for id_, item in enumerate(ranked(packs, 5))]
    assert duckdb.sql(f"select id, word, count from '{vocabulary.location}/*.parquet'").fetchall() == expected
    assert [tuple(row) for row in spark.session.read.parquet(str(vocabulary.location)).collect()] == expected
    assert pq.read_table(str(sampling.location)).column_names == ["id", "keep_probability", "noise_probability"]


def test_counts_pass_32_bits():
    blocks = [pa.table({"word": ["the"], "count": [2**31]})] * 3
    assert merge_counts(0, iter(blocks), VocabularySettings(min_count=1)).frequent["count"].to_pylist() == [3 * 2**31]


def test_an_empty_vocabulary_names_the_setting(tmp_path):
    with pytest.raises(UserError, match=r"the most is 2.*vocab\.min_count"):
        complete(VocabularyStage(ListedCorpus(tmp_path, [[["a", "b", "a"]]]), VocabularySettings()))
