"""Scores of sentence pairs, searches and last items, with their baselines; and the table of predictions."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from logs import walks, write_histories
from made_models import made
from nights import Team
from prepared import ListedCorpus, complete, lines_of

import wvcore
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.sets import read_sets
from wvcore.corpus.transforms.last_items import LastItemStage

VECTORS = made(["cat", "kitten", "car", "a", "is", "here"], [[1, 0], [1, 0.1], [0, 1], [0, 0], [0, 0], [0, 0]])


def score(path):
    ((name, labelled),) = read_sets([str(path)]).items()
    return name, Scorer(VECTORS, 100, False).score(labelled)


def collection(folder, judgments="query-id\tcorpus-id\tscore\r\nq\t1\t2\r\nq\tgone\t1\r\nq\t0\t0\r\nlost\t0\t1\r\n"):
    (folder / "qrels").mkdir(parents=True)
    documents = [{"_id": 0, "text": "kitten car car"}, {"_id": "1", "title": "cat", "text": ""}]
    queries = [{"_id": "q", "text": "kitten"}, {"_id": "lost", "text": "zebra"}, {"_id": "unjudged", "text": "cat"}]
    for name, records in (("corpus", documents), ("queries", queries)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "qrels/dev.tsv").write_bytes(judgments.encode())
    return folder.parent


def test_a_search_collection_is_scored_beside_bm25(tmp_path):
    name, result = score(collection(tmp_path / "pets.v1"))
    best = 2 + 1 / np.log2(3)
    assert (name, result["covered"], result["total"]) == ("pets.v1", 1, 2)
    assert result["score"] == pytest.approx(2 / best / 2)
    assert result["baselines"] == {"BM25": pytest.approx(2 / np.log2(3) / best / 2)}


@pytest.mark.parametrize(
    ("judgments", "said"), [("q\t1\t1\nq 1 1\n", "line 2"), ("q\tD1\t1\n", "same ids"), ("x\t1\t1\n", "line 1")]
)
def test_bad_judgments_are_explained(tmp_path, judgments, said):
    with pytest.raises(wvcore.UserError, match=said):
        score(collection(tmp_path / "pets", judgments))


@pytest.mark.parametrize("header", ["", "sentence1,sentence2,score\n"])
def test_sentence_pairs_are_scored_beside_tfidf(tmp_path, header):
    rows = '"A cat, is here",That kitten was there,4.5\nA cat is here,A car kitten is here,1\n'
    rows += "Not one known word,Not one known thing,0\n"
    (tmp_path / "sts.csv").write_text(header + rows)
    _, result = score(tmp_path / "sts.csv")
    assert (result["kind"], result["score"], result["covered"]) == ("sentences", pytest.approx(1), 2)
    assert result["baselines"] == {"TF-IDF": pytest.approx(-1)}


def test_last_items_are_held_out_however_shards_cut_the_histories(tmp_path):
    histories = [list(map(str, history)) for history in [*walks(200), [1, 2], [3]]]

    def sides(lines, share, shard_tokens):
        corpus = ListedCorpus(tmp_path, [lines], shard_tokens)
        return [lines_of(complete(LastItemStage(corpus, share, held_out)).packs()) for held_out in (False, True)]

    assert sides(histories, 1.0, 37) == [[one[:-1] if len(one) > 2 else one for one in histories], histories[:-2]]
    tested = sides(histories, 0.3, 37)[1]
    assert 30 < len(tested) < 90
    assert sides([[*one, "later"] for one in histories[:-2]], 0.3, 10**6)[1] == [[*one, "later"] for one in tested]


def test_a_log_is_scored_beside_popularity_and_counts_and_gated(tmp_path, wv):
    team, log = Team(tmp_path), tmp_path / "log.jsonl"
    histories = [*walks(), [1, 2, 1]]
    settings = {"corpus": {"input": write_histories(log, histories)}, "evaluation": {"last_item": 1.0, "k": 3}}
    settings["models"] = {
        "items": {"kind": "contrastive", "dim": 32},
        "tree": {"kind": "sgns", "loss": "hierarchical", "dim": 4},
    }
    outcomes = team.run(**settings).outcomes
    result = outcomes["items"].manifest["scores"]["next_item_hit_rate"]
    assert result["score"] > 0.95 and result["repeats"] == 1 and result["baselines"]["counts"] > 0.9
    assert outcomes["tree"].manifest["scores"]["next_item_hit_rate"]["score"] is None
    items, counts = np.unique([str(item) for history in histories for item in history[:-1]], return_counts=True)
    ranked = items[np.argsort(-counts, kind="stable")].astype(int).tolist()
    popular = [
        one[-1] in [item for item in ranked[:9] if item not in one[:-1]][:3] for one in set(map(tuple, histories[:-1]))
    ]
    assert result["baselines"]["popularity"] == pytest.approx(np.mean(popular))
    assert "popularity 0.0" in (team.version(1, "items") / "report.html").read_text()
    assert "next_item_hit_rate" in wv("versions", team.out).out.splitlines()[0]

    # The same log, and four times as much again that walks backwards and in leaps.
    wrong = [[item - item % 10 + item * 3 % 10 for item in history] for history in walks(6000, 1)]
    write_histories(log, histories + wrong)
    del settings["models"]["tree"]
    settings["evaluation"]["k"] = 1
    assert "next_item_hit_rate fell" in team.run(**settings).outcomes["items"].held_back_for[0]


def test_text_has_no_last_items(tmp_path):
    with pytest.raises(wvcore.UserError, match="is for logs"):
        Team(tmp_path).run(evaluation={"last_item": 0.5})


def test_predict_on_the_command_line_and_for_tables(tmp_path, wv):
    vectors = wvcore.train(walks(), "contrastive", dim=32).as_integers()
    model, expected = vectors.save(tmp_path / "model"), vectors.predict_batch([[12, 13], [999], [55]], 2)
    shown = json.loads(wv("predict", model, 12, 13, "-k", 2, "--integers", "--json").out)
    assert [one["item"] for one in shown] == [item for item, _ in expected[0]] and shown[0]["item"] == 14
    assert "min_count" in wv("predict", model, 999).err

    write_histories(tmp_path / "rows.jsonl", [[12, 13], [999], [55]])
    (tmp_path / "events.csv").write_text("user,text,at\nann,13,2\nbob,999,1\ncy,55,1\nann,12,1\n")
    for name, flags in (("rows.jsonl", []), ("events.csv", ["--group-by", "user", "--order-by", "at"])):
        done = wv(
            "predict", model, "--input", tmp_path / name, "--to", tmp_path / "next", "-k", 2, "--integers", *flags
        )
        table = pq.read_table(tmp_path / "next").to_pydict()
        assert done.status == 0 and "1 of 3 rows have no item" in done.err
        assert table["next"] == [[item for item, _ in one] for one in expected] and table["next_known"] == [2, 0, 1]
        np.testing.assert_allclose(table["next_scores"], [[value for _, value in one] for one in expected], rtol=1e-5)
    assert table["user"] == ["ann", "bob", "cy"]
    assert wv("neighbors", model, "--all", "--integers", "--to", tmp_path / "near").status == 0
    assert pq.read_table(tmp_path / "near")["word"][0].as_py() == vectors.words[0]


def test_a_query_that_is_in_the_corpus_does_not_answer_itself(tmp_path):
    collection(folder := tmp_path / "pets", 'score\tnote\tcorpus-id\tquery-id\n"1"\t\t"1"\t"q"\n')
    with (folder / "corpus.jsonl").open("a") as corpus:
        corpus.write('\n{"_id": "q", "text": "kitten"}')
    assert score(folder)[1]["score"] == 1
