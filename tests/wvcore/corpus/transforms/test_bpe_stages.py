import json

import numpy as np
import pyarrow as pa
import pytest
from planted import Planted
from prepared import ListedCorpus, complete, lines_of
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import wvcore
from wvcore.corpus.transforms.bpe import learn_merges, with_pieces
from wvcore.corpus.transforms.settings import BpeSettings
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.text.pieces import Pieces

CORPUS = Planted(tokens=20_000, zipf=True)


def test_merges_follow_the_counts():
    vocabulary = Vocabulary(pa.array(["ab", "cde", "cd"]), np.array([10**9, 3 * 10**8, 10**8]))
    description = learn_merges(vocabulary, 100)
    assert json.loads(description)["model"]["merges"] == [["a", "##b"], ["c", "##d"], ["cd", "##e"]]
    assert Pieces(description).stand_ins("cde", {"c", "##d", "##e"}.__contains__) == ["c", "##d", "##e"]


def test_tied_counts_give_the_same_merges_every_time():
    vocabulary = Vocabulary(pa.array(CORPUS.words), np.full(200, 3))
    assert len({learn_merges(vocabulary, 400) for _ in range(4)}) == 1


def test_shards_hold_the_pieces_that_the_stored_tokenizer_gives(spark, tmp_path):
    corpus = ListedCorpus(tmp_path, [CORPUS.lines[:300], CORPUS.lines[300:]], 5001)
    stage = complete(with_pieces(corpus, BpeSettings(vocab_size=300), None), spark)
    tokenizer = Tokenizer.from_str(stage.text().bpe)
    assert tokenizer.get_vocab_size() == 300
    assert lines_of(stage.packs()) == [tokenizer.encode(" ".join(line)).tokens for line in CORPUS.lines]


def test_a_given_byte_level_tokenizer_gives_the_pieces_of_running_text(tmp_path):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    texts = [" " + " ".join(line) for line in CORPUS.lines]
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=400, show_progress=False))
    expected = [tokenizer.encode(text).tokens for text in texts]
    tokenizer.enable_truncation(1)
    tokenizer.enable_padding(length=9)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    settings = BpeSettings(tokenizer=str(tmp_path / "tokenizer.json"))
    assert lines_of(complete(with_pieces(ListedCorpus(tmp_path, [CORPUS.lines]), settings, None)).packs()) == expected


def test_any_string_gets_a_vector():
    vectors = wvcore.train(map(" ".join, CORPUS.lines), dim=8, epochs=1, bpe={"vocab_size": 2000})
    for string in ["neverseen", CORPUS.words[0][:4], "q", "中文", "two words"]:
        assert vectors[string].any()


def test_a_file_that_is_no_tokenizer_is_refused(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": 1}')
    with pytest.raises(wvcore.UserError, match=r"vocab\.json as bpe\.tokenizer"):
        wvcore.train(CORPUS.lines, bpe={"tokenizer": str(tmp_path / "vocab.json")})


def test_rare_letters_outlast_the_scaling_and_need_room():
    letters = [chr(0x4E00 + number) for number in range(200)]
    vocabulary = Vocabulary(pa.array(["the", *letters]), np.array([10**9] + [50] * 200))
    pieces = Pieces(learn_merges(vocabulary, 1000))
    assert pieces.strings.take(pieces.encode(pa.array(letters)).flatten()).to_pylist() == letters
    with pytest.raises(wvcore.UserError, match="407 pieces"):
        learn_merges(vocabulary, 300)


@pytest.mark.parametrize("unknown", [0, None])
def test_unknown_letters_are_counted_or_refused(unknown, tmp_path):
    Tokenizer(models.Unigram([("?", -9.0), ("a", -1.0)], unknown)).save(str(tmp_path / "tokenizer.json"))
    corpus, settings = ListedCorpus(tmp_path, [[["a", "ab", "b"]]]), BpeSettings(tokenizer=f"{tmp_path}/tokenizer.json")
    if unknown is None:
        with pytest.raises(wvcore.UserError, match="unknown token"):
            with_pieces(corpus, settings, None)
    else:
        dropped = complete(with_pieces(corpus, settings, None)).manifest()["summary"]["dropped"]
        assert dropped == {"letters that BPE made its unknown piece": 2}
