import tempfile
import tomllib
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from counted import brute_force, cells_of, counted
from hypothesis import assume, given
from hypothesis import strategies as st
from planted import Planted

from jobs.spark.launching import _write_run_file
from wvcore.core import LocalRunner, UserError, WvError
from wvcore.corpus.cooccurrence import tile_sums as merging
from wvcore.corpus.cooccurrence.distance_weights import Weights
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.cooccurrence.span_sums import Block
from wvcore.corpus.cooccurrence.tiling import Tiling
from wvcore.models.glove.settings import GloveSettings
from wvcore.models.svd.settings import SvdSettings
from wvcore.run.run_file import run_settings

LINES = Planted(1000, 10, 120_000, zipf=True).lines


def files_of(stage):
    return {file.name: file.read_bytes() for file in stage.location.children() if file.name.endswith(".parquet")}


def test_a_table_worked_by_hand(tmp_path):
    stage = counted(tmp_path, [[["a", "b", "a", "c"], ["c", "b"]]], CountSettings(window=2))
    half = {("a", "b"): 2.0, ("a", "c"): 1.0, ("b", "c"): 1.5}
    assert cells_of(stage) == half | {(b, a): weight for (a, b), weight in half.items()} | {("a", "a"): 1.0}
    assert stage.manifest()["summary"] == {"cells": 7, "weight": 10.0, "tokens": 6}


def test_left_only_contexts_come_before_their_word(tmp_path):
    stage = counted(tmp_path, [[["a", "b", "c"]]], CountSettings(symmetric=False))
    assert cells_of(stage) == {("b", "a"): 1.0, ("c", "b"): 1.0, ("c", "a"): 0.5}


tokens = st.one_of(st.sampled_from("abc"), st.integers(0, 150).map(str))


@given(
    packs=st.lists(st.lists(st.lists(tokens, min_size=1, max_size=50), min_size=1, max_size=4), min_size=1, max_size=3),
    settings=st.builds(
        CountSettings,
        window=st.integers(1, 20),
        symmetric=st.booleans(),
        weighting=st.sampled_from(["harmonic", "linear", "flat"]),
    ),
    min_count=st.integers(1, 3),
    shard_tokens=st.sampled_from([3, 11, 1000]),
    slots=st.integers(1, 9),
    side=st.sampled_from([1, 2, 8]),
)
def test_counts_equal_a_brute_force_count(packs, settings, min_count, shard_tokens, slots, side):
    expected = brute_force([line for pack in packs for line in pack], settings, min_count)
    assume(expected)
    with tempfile.TemporaryDirectory() as out, patch.object(Tiling, "fitted", lambda c, _: Tiling(len(c), side)):
        stage = counted(out, packs, settings, min_count=min_count, shard_tokens=shard_tokens, runner=LocalRunner(slots))
        assert cells_of(stage) == expected


def test_a_window_reaches_back_over_shards_of_dropped_words(tmp_path):
    line = ["a", "b", *map(str, range(30)), "a", *map(str, range(30, 50)), "b"]
    stage = counted(tmp_path, [[line]], min_count=2, shard_tokens=4, runner=LocalRunner(14))
    assert cells_of(stage) == brute_force([["a", "b", "a", "b"]], CountSettings())


def test_one_line_of_many_row_groups_is_shared_among_tasks(tmp_path):
    spans = []

    class Watching(LocalRunner):
        def shuffle(self, label, split, items, merge, partitions):
            spans[:] = items
            return super().shuffle(label, split, items, merge, partitions)

    stage = counted(tmp_path, [[["a", "b"] * 400_000]], CountSettings(window=2), runner=Watching(3))
    assert len(spans) == 3
    assert cells_of(stage) == {("a", "b"): 799_999, ("b", "a"): 799_999, ("a", "a"): 399_999, ("b", "b"): 399_999}


def test_a_window_too_wide_for_exact_fractions_is_close(tmp_path):
    lines, settings = [[token for line in LINES[:15] for token in line]], CountSettings(window=200)
    assert cells_of(counted(tmp_path, [lines], settings)) == pytest.approx(brute_force(lines, settings), rel=1e-9)


@pytest.mark.parametrize("weighting", ["harmonic", "linear", "flat"])
@pytest.mark.parametrize("window", [10, 1000])
def test_a_trillion_tokens_cannot_overflow(window, weighting):
    weights = Weights.of(CountSettings(window=window, weighting=weighting), 10**12)
    assert 2 * 10**12 * sum(weights.by_distance.tolist()) < 2**63


@pytest.mark.parametrize("sample", [0.0, 1e-3])
def test_the_bytes_depend_on_neither_slots_nor_memory(tmp_path, monkeypatch, sample):
    first = counted(tmp_path / "a", [LINES], CountSettings(sample=sample), shard_tokens=7001, runner=LocalRunner(1))
    monkeypatch.setattr(merging, "_FOLD_CELLS", 100)
    small = CountSettings(sample=sample, memory_mb=1)
    second = counted(tmp_path / "b", [LINES], small, shard_tokens=7001, runner=LocalRunner(5))
    assert first.key == second.key
    assert len(files_of(first)) > 1
    assert files_of(first) == files_of(second)


def test_the_bytes_do_not_depend_on_the_packing(tmp_path):
    apart = counted(tmp_path, [LINES[4000:], LINES[:4000]], shard_tokens=9973)
    assert files_of(apart) == files_of(counted(tmp_path, [LINES]))


def test_subsampling_thins_tokens_before_windows_are_formed(tmp_path):
    lines, settings = [["x", "the", "the", "the", "y"]] * 4000, CountSettings(window=1, sample=0.1)
    keep = (0.1 / 0.6) ** 0.5 + 0.1 / 0.6
    first, second = (cells_of(counted(tmp_path, [lines], settings, seed=seed)) for seed in (1, 2))
    assert first["x", "y"] == pytest.approx(4000 * (1 - keep) ** 3, rel=0.2)
    assert first != second


def test_models_and_seeds_share_a_table_unless_the_counts_differ(tmp_path):
    vocabulary = counted(tmp_path, [LINES[:10]]).sources[0]
    key = GloveSettings(dim=5, x_max=3.0).source_stage(vocabulary, 1).key
    assert SvdSettings(memory_mb=7).source_stage(vocabulary, 2).key == key
    assert SvdSettings(window=3).source_stage(vocabulary, 1).key != key


@pytest.mark.parametrize("fault", ["lost block", "repeated block", "lost task"])
def test_a_faulty_shuffle_leaves_no_table(tmp_path, fault):
    class Faulty(LocalRunner):
        def shuffle(self, label, split, items, merge, partitions):
            def spoil(item):
                *pairs, last = split(item)
                assert isinstance(last[1], Block)
                return {"lost block": pairs, "repeated block": [*pairs, last, last], "lost task": []}[fault]

            return super().shuffle(label, spoil if label == "cooccurrence" else split, items, merge, partitions)

    with pytest.raises(WvError, match="lost or repeated"):
        counted(tmp_path, [LINES[:50]], runner=Faulty(2))
    assert not list(tmp_path.glob("cooccurrence/*/_manifest.json"))


def test_an_empty_table_is_refused(tmp_path):
    with pytest.raises(UserError, match="table is empty"):
        counted(tmp_path, [[["a"], ["b"]]])


@pytest.mark.parametrize("damage", ["flipped byte", "another file", "deleted"])
def test_a_damaged_file_is_named(tmp_path, damage):
    table = counted(tmp_path, [LINES]).table()
    first, second = (Path((table.folder / tiles[0].file).url) for tiles in table.files[:2])
    data = bytearray(first.read_bytes())
    data[200] ^= 1
    first.write_bytes(data if damage == "flipped byte" else second.read_bytes())
    if damage == "deleted":
        first.unlink()
    with pytest.raises(UserError, match=first.name):
        [table.read(tile) for tile in table.tiles]


def test_tiles_hold_their_stripes_and_a_file_shares_no_row(tmp_path):
    table = counted(tmp_path, [LINES]).table()
    for tiles in table.files:
        assert len({t.word_stripe for t in tiles}) == len({t.context_stripe for t in tiles}) == len(tiles) > 1
        for tile in tiles:
            words, contexts, _ = table.read(tile)
            assert set(words % table.tiling.side) == {tile.word_stripe}
            assert set(contexts % table.tiling.side) == {tile.context_stripe}


@pytest.mark.parametrize(("words", "sides"), [(30, [1]), (7000, [16]), (100_000, [64, 128])])
def test_the_number_of_files_stays_sane(words, sides):
    assert Tiling.fitted(np.full(words, 10**6), 20).side in sides


def test_a_store_holds_the_same_bytes(tmp_path):
    stored = counted(f"memory://{tmp_path.name}", [LINES[:500]])
    assert files_of(stored) == files_of(counted(tmp_path, [LINES[:500]]))
    assert sum(len(stored.table().read(tile).weights) for tile in stored.table().tiles) > 50_000


def test_spark_writes_the_same_bytes_and_three_readers_open_them(tmp_path, spark):
    stage = counted(tmp_path / "spark", [LINES], shard_tokens=30_011, runner=spark)
    assert files_of(stage) == files_of(counted(tmp_path / "local", [LINES]))
    folder, cells = stage.location.url, stage.manifest()["summary"]["cells"]
    expected = (cells, pytest.approx(len(LINES) * 2 * sum((20 - gap) / gap for gap in range(1, 11))))
    assert duckdb.sql(f"select count(*), sum(weight) from '{folder}/*.parquet'").fetchall() == [expected]
    frame = spark.session.read.parquet(folder)
    assert frame.dtypes == [("word_id", "int"), ("context_id", "int"), ("weight", "double")]
    assert tuple(frame.selectExpr("count(*)", "sum(weight)").first()) == expected
    assert pq.read_table(folder).num_rows == cells


@pytest.mark.parametrize("kind", ["glove", "svd"])
def test_the_budget_reaches_a_submitted_run_but_no_key(tmp_path, kind):
    run = run_settings({"models": {kind: {"memory_mb": 7}}})
    _write_run_file(tmp_path / "run.toml", run)
    assert run_settings(tomllib.loads((tmp_path / "run.toml").read_text())).models[kind].memory_mb == 7
    assert run.models[kind].keyed() == type(run.models[kind])().keyed()
