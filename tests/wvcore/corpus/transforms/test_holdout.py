from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from made_models import made

import wvcore
from wvcore.analysis.evaluation.prediction import score_held_out
from wvcore.analysis.evaluation.scoring import EvaluateStage
from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.core import LocalRunner, Location, Stage
from wvcore.corpus.shards import writer
from wvcore.corpus.tokenizing.from_memory import MemoryStage
from wvcore.corpus.transforms.holdout import split_corpus
from wvcore.text.tokenizer import Tokenizer


def tokenized(folder, texts):
    corpus = MemoryStage(Location.of(folder), texts, Tokenizer())
    corpus.run(LocalRunner())
    return corpus


def split(folder, texts, share=0.2):
    sides = split_corpus(tokenized(folder, texts), share)
    for side in sides:
        side.run(LocalRunner())
    return sides


def lines_of(corpus):
    lines = []
    for shard in (shard for pack in corpus.packs() for shard in pack.shards):
        words = shard.words()["word"].to_pylist()
        for runs in shard.groups():
            for start, stop, continues in zip(runs.offsets, runs.offsets[1:], runs.continues, strict=False):
                before = lines.pop() if continues else ()
                lines.append((*before, *(words[word] for word in runs.ids[start:stop])))
    return lines


DOCUMENTS = [f"first{n} a b c d e f g\nsecond{n} h i" for n in range(1000)]


def test_documents_are_split_whole_and_nothing_is_lost(tmp_path):
    training, held_out = split(tmp_path, DOCUMENTS)
    held = lines_of(held_out)
    assert 150 < len(held) / 2 < 250
    assert [line[0][5:] for line in held[::2]] == [line[0][6:] for line in held[1::2]]
    assert Counter(held + lines_of(training)) == Counter(tuple(s.split()) for d in DOCUMENTS for s in d.split("\n"))
    summary = training.manifest()["summary"]
    assert summary["held_out"] == {"documents": len(held) // 2, "contexts": len(held), "tokens": 11 * len(held) // 2}
    assert summary["tokens"] == 11_000 - summary["held_out"]["tokens"]


def test_a_document_keeps_its_side_in_any_corpus_however_it_is_stored(tmp_path, monkeypatch):
    before = lines_of(split(tmp_path / "before", DOCUMENTS[:200])[1])
    monkeypatch.setattr(writer, "FRAGMENT_TOKENS", 3)
    monkeypatch.setattr(writer, "GROUP_TOKENS", 50)
    after = lines_of(split(tmp_path / "after", DOCUMENTS[300::-1])[1])
    assert {line for line in after if int(line[0].lstrip("firstecond")) < 200} == set(before)


def test_one_long_document_is_split_by_line(tmp_path):
    assert 300 < len(lines_of(split(tmp_path, ["\n".join(DOCUMENTS)])[1])) < 500


def test_scores_by_hand(tmp_path):
    vectors = made(["a", "b", "c", "d"], [[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    packs = tokenized(tmp_path, ["a b", "c d", "b c", "d c", "a a", "a unknown"]).packs()
    result = score_held_out(vectors, packs, 1, 99)["holdout_hit_rate"]
    assert (result["score"], result["covered"], result["total"]) == (3 / 4, 4, 5)


def test_planted_topics_beat_random_vectors(tmp_path):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{10 * (n % 20) + word}" for word in random.integers(0, 10, 8)) for n in range(2000)]
    packs = tokenized(tmp_path, texts).packs()
    good = score_held_out(made(200, np.eye(20).repeat(10, axis=0)), packs, 9, 999)
    chance = score_held_out(made(200), packs, 9, 999)
    # A dealt pair shares a topic 9 times in 199, and then ties.
    assert good["holdout_hit_rate"]["score"] == 1 and good["holdout_auc"]["score"] == pytest.approx(0.977, abs=0.005)
    assert chance["holdout_hit_rate"]["score"] < 0.08 and chance["holdout_auc"]["score"] == pytest.approx(0.5, abs=0.03)


class Trained(Stage):
    algorithm_version, request = 1, SimpleNamespace(name="sgns")

    def build(self, runner):
        return {}

    def model(self):
        return made().model


def test_the_stage_is_keyed_on_what_its_files_hold(tmp_path):
    out, file = Location.of(tmp_path), tmp_path / "pairs.txt"

    def stage(text, held_out=None):
        file.write_text(text)
        settings = EvaluationSettings(files=[str(file)])
        return EvaluateStage(Trained("train", out, "trained", [], {}), held_out, None, settings)

    pairs = "king king 9\ncat dog 1\nzz dog 1\n"
    assert stage(pairs).key == stage(f"# again\n{pairs}").key != stage(pairs.replace("9", "8")).key
    scores = stage(pairs, split(tmp_path, ["the cat"], 1e-9)[1]).build(LocalRunner())["scores"]
    assert (scores["pairs"]["score"], scores["pairs"]["coverage"]) == pytest.approx((1, 2 / 3))
    assert scores["holdout_auc"]["score"] is scores["holdout_hit_rate"]["score"] is None
    with pytest.raises(wvcore.UserError, match="line 4"):
        stage(pairs + "cat\n")
