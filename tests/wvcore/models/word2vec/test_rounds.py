import numpy as np
import pytest
from counted import brute_force, cells_of, counted
from planted import Planted
from prepared import ListedCorpus, complete

from wvcore.core import LocalRunner, Location, UserError
from wvcore.core.errors import DivergedError
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.models import registry
from wvcore.models.word2vec.replicas import slices
from wvcore.run.run_file import model_settings
from wvcore.training.checkpoints import Checkpoints
from wvcore.training.interface import TrainingJob

PLANTED = Planted(words=1000, tokens=200_000, zipf=True)


def vocabulary_of(out, lines, shard_tokens=3200):
    return complete(VocabularyStage(ListedCorpus(out, [lines], shard_tokens), VocabularySettings(min_count=1)))


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    return vocabulary_of(tmp_path_factory.mktemp("out"), PLANTED.lines)


def fit(vocabulary, kind="sgns", runner=None, folder=None, **keys):
    settings = model_settings(kind, {"dim": 24, "epochs": 5, "distributed": True, "replicas": 8} | keys)
    source, checkpoints = complete(settings.source_stage(vocabulary, 1)), folder and Checkpoints(folder, 300, "plan")
    packs = vocabulary.corpus.packs()
    return registry.fit(
        settings, TrainingJob(kind, vocabulary.vocabulary(), packs, source, 1, 1, runner or LocalRunner(), checkpoints)
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "sgns"},
        {"kind": "sgns", "loss": "hierarchical"},
        {"kind": "cbow"},
        {"kind": "fasttext", "buckets": 20_000},
    ],
    ids=str,
)
def test_eight_replicas_learn_what_one_machine_does(vocabulary, keys):
    words = vocabulary.vocabulary().words.to_pylist()
    alone, merged = fit(vocabulary, **keys, distributed=False, replicas=None), fit(vocabulary, **keys)
    assert PLANTED.precision(words, merged.matrix) > max(0.4, PLANTED.precision(words, alone.matrix) - 0.08)
    assert merged.training["losses"][-1] == pytest.approx(alone.training["losses"][-1], rel=0.15)


class Hostile(LocalRunner):
    """Runs every task twice, and delivers blocks backwards."""

    def shuffle(self, label, split, items, merge, partitions):
        def backwards(partition, blocks):
            return merge(partition, reversed(list(blocks)))

        super().shuffle(label, split, items, merge, partitions)
        return super().shuffle(label, split, items, backwards, partitions)


def test_repeated_tasks_and_block_order_change_nothing(vocabulary, monkeypatch):
    monkeypatch.setattr(slices, "_SLICE_BYTES", 30_000)
    assert np.array_equal(fit(vocabulary, epochs=1).matrix, fit(vocabulary, runner=Hostile(2), epochs=1).matrix)


def test_repeated_tasks_double_no_count(tmp_path):
    lines = PLANTED.lines[:300]
    stage = counted(tmp_path, [lines[:100], lines[100:]], runner=Hostile(2))
    assert stage.sources[0].vocabulary().counts.sum() == 6000
    assert cells_of(stage) == pytest.approx(brute_force(lines, CountSettings()), rel=1e-4)


def test_spark_gives_the_same_bytes(vocabulary, spark):
    keys = {"epochs": 1, "merges": 2, "replicas": 3}
    assert np.array_equal(fit(vocabulary, **keys).matrix, fit(vocabulary, runner=spark, **keys).matrix)


class Dying(LocalRunner):
    """Dies after a round's slices are written, before the driver has recorded it."""

    def __init__(self, slots, rounds):
        super().__init__(slots)
        self.left = rounds

    def shuffle(self, *job):
        results, self.left = super().shuffle(*job), self.left - 1
        if not self.left:
            raise KeyboardInterrupt
        return results


@pytest.mark.parametrize("dies_in", [2, 3, 4])
def test_a_killed_driver_loses_one_round_even_on_another_cluster(vocabulary, tmp_path, dies_in):
    keys, folder = {"epochs": 2, "merges": 2, "replicas": None}, Location.of(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        fit(vocabulary, runner=Dying(3, dies_in), folder=folder, **keys)
    again = Dying(2, 100)
    resumed, unbroken = (
        fit(vocabulary, runner=again, folder=folder, **keys),
        fit(vocabulary, runner=LocalRunner(3), **keys),
    )
    assert 100 - again.left == 5 - dies_in
    assert np.array_equal(resumed.matrix, unbroken.matrix) and resumed.training == unbroken.training
    assert len(list(tmp_path.glob("model-*"))) == 1


def test_divergence_names_the_rate(vocabulary):
    with pytest.raises(DivergedError, match=r"models\.sgns\.learning_rate"):
        fit(vocabulary, learning_rate=1000.0, negatives=60, sample=0.0)


def test_a_corpus_without_pairs_is_refused(tmp_path):
    with pytest.raises(UserError, match="no training pair"):
        fit(vocabulary_of(tmp_path, [["a"], ["b"]] * 50, 10), epochs=1)
