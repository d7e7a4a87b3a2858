import numpy as np
import pytest
from made_models import in_gensim, made

from wvcore.analysis.evaluation import analogies
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.sets import AnalogySet, SimilaritySet, read_sets
from wvcore.text.tokenizer import Tokenizer


@pytest.fixture(scope="module")
def planted():
    """Noisy pairs a0:b0, a1:b1, ... with one offset, among other words, some of which differ only in case."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(1500, 10))
    matrix[30:60] = matrix[:30] + 1 + 0.4 * random.normal(size=(30, 10))
    matrix[60:80] = matrix[20:40] + 0.4 * random.normal(size=(20, 10))
    words = [f"{side}{n}" for side in "ab" for n in range(30)]
    words += [word.upper() for word in words[20:40]] + [f"w{n}" for n in range(1420)]
    order = np.append(random.permutation(1000), np.arange(1000, 1500))
    return made([words[row] for row in order], matrix[order], tokenizer=Tokenizer("whitespace", False))


QUESTIONS = [(f"a{i}", f"b{i}", f"a{j}", f"b{j}") for i in range(0, 32, 3) for j in range(32)]


@pytest.mark.parametrize(("candidates", "match_case"), [(5000, False), (700, False), (5000, True)])
def test_analogy_accuracy_equals_gensims(planted, tmp_path, monkeypatch, candidates, match_case):
    monkeypatch.setattr(analogies, "_QUESTIONS_AT_ONCE", 200)
    file = tmp_path / "questions.txt"
    file.write_text(": all\n" + "\n".join(map(" ".join, QUESTIONS)))
    result = Scorer(planted, candidates, match_case).score(read_sets([str(file)])["questions"])
    accuracy, (*_, total) = in_gensim(planted).evaluate_word_analogies(file, candidates, not match_case)
    assert 0.1 < accuracy < 0.9
    assert result["score"] == result["sections"]["all"]["score"] == pytest.approx(accuracy)
    assert (result["covered"], result["total"]) == (len(total["correct"] + total["incorrect"]), len(QUESTIONS))


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_3cosmul_accuracy_equals_gensims_answers(planted):
    peer, known = in_gensim(planted), [question for question in QUESTIONS if all(w in planted for w in question)]
    right = [peer.most_similar_cosmul([b, c], [a], topn=1)[0][0] == answer for a, b, c, answer in known]
    result = Scorer(planted, 5000, True).score(AnalogySet(known, [""] * len(known)))
    assert result["score_mul"] == pytest.approx(np.mean(right))


def test_a_model_of_equal_vectors_answers_nothing():
    result = Scorer(made(9, np.ones((9, 2))), 9, False).score(AnalogySet([("w1", "w2", "w3", "w0")], [""]))
    assert result["score"] == result["score_mul"] == 0


def test_spearman_equals_gensims(planted, tmp_path):
    ratings = np.random.default_rng(0).integers(0, 5, 40)
    file = tmp_path / "pairs.tsv"
    file.write_text("".join(f"A{n}\tW{n}\t{rating}\n" for n, rating in enumerate(ratings)))
    result = Scorer(planted, 5000, False).score(read_sets([str(file)])["pairs"])
    _, spearman, unknown_percent = in_gensim(planted).evaluate_word_pairs(file)
    assert (result["score"], result["coverage"]) == pytest.approx((spearman[0], 1 - unknown_percent / 100))


def test_no_coverage_gives_no_score_and_ngrams_cover_unseen_words():
    pairs = SimilaritySet([("kings", "queens"), ("cats", "dogs")], [1, 2])
    questions = AnalogySet([("kings", "queens", "mans", "woman")], [""])
    for labelled in (pairs, questions):
        result = Scorer(made(), 99, False).score(labelled)
        assert (result["score"], result["coverage"]) == (None, 0)
        assert Scorer(made(ngrams=True), 99, False).score(labelled)["coverage"] == 1


def test_any_listed_answer_is_right():
    vectors = made(list("abcde"), [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [0, -1, 0]])
    questions = [tuple("abced"), tuple("abce"), tuple("abczd"), tuple("abcyz")]
    np.testing.assert_equal(Scorer(vectors, 9, False).answers(AnalogySet(questions, [""] * 4)), [1, 0, 1, np.nan])


def rated(tag):
    return SimilaritySet([(f"river{tag}", f"{word}{tag}") for word in ("lake", "sea", "sand")], [3, 1, 2])


def waters(tag, ngrams=False):
    words = [word + tag for word in ("river", "lake", "sea", "sand")]
    return made(words, [[1, 0], [3, 1], [1, 1], [0, 1]], dim=2, ngrams=ngrams, tokenizer=Tokenizer(lowercase=False))


@pytest.mark.parametrize("ngrams", [False, True])
@pytest.mark.parametrize(("in_set", "in_model"), [("-n", ""), ("_NOUN", ""), (".n.01", ""), ("-n", "-n")])
def test_a_tagged_set_gets_the_plain_sets_score(in_set, in_model, ngrams):
    result = Scorer(waters(in_model, ngrams), 9, False).score(rated(in_set))
    assert (result["score"], result["coverage"]) == pytest.approx((0.5, 1))


def test_a_tagged_model_is_named_as_the_cause(caplog):
    assert Scorer(waters("_NOUN"), 9, False).score(rated(""))["coverage"] == 0
    assert "part-of-speech tags, as in 'river_NOUN'" in caplog.text
    with pytest.raises(KeyError, match="Did you mean 'river_NOUN'"):
        waters("_NOUN")["river"]
