"""Our files in the programs that they are written for."""

import subprocess
import sys

import numpy as np
import pytest
from made_models import WORDS, made, with_pieces
from nights import topic_text

import wvcore
from wvcore.core import Location
from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors.exchange.exporting import ExportOptions, export

TEXTS = [
    "The King's men don’t pay $3.14, or 1,000 (well-known) new_york fees.",
    "Nai\u0308ve ﬁnal Java™ 3½ soft\xadhyphen no\xa0break",
    "ΟΔΟΣ ΣΟΦΟΣ İstanbul IŞIK Işığı",
    "हिन्दी भाषा, می\u200cخواهم",
    "北京 カタカナとひらがな ภาษาไทย",
    '<P class="x">Tom &amp; Jerry&#39;s&nbsp;<b>\x1b[1mbold</b> <unk> &amp;lt;',
    "long " * 600 + "end",
]


def exported(vectors, path, format, **options):
    export(vectors.model, Location.of(path), ExportOptions(format=format, **options))
    return str(path)


def knowing_the_texts(tokenizer):
    return made(sorted(set(tokenizer.tokenize(TEXTS).flatten().to_pylist())), tokenizer=tokenizer)


TOKENIZERS = [Tokenizer(), Tokenizer(lowercase=False), Tokenizer(turkish=True), Tokenizer("whitespace", False)]


@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=str)
def test_hugging_face_splits_text_as_the_model_does(tmp_path, tokenizer):
    import tokenizers

    vectors = knowing_the_texts(tokenizer)
    theirs = tokenizers.Tokenizer.from_file(exported(vectors, tmp_path, "model2vec") + "/tokenizer.json")
    words = [*vectors.words, "unknown"]
    assert [[words[row] for row in theirs.encode(text).ids] for text in TEXTS] == tokenizer.tokenize(TEXTS).to_pylist()


def test_model2vec_is_refused_a_tokenizer_that_it_cannot_run(tmp_path):
    with pytest.raises(wvcore.UserError, match="cannot segment Chinese"):
        exported(made(tokenizer=Tokenizer("chinese")), tmp_path / "model", "model2vec")
    assert not list(tmp_path.iterdir())


@pytest.mark.consumers
@pytest.mark.parametrize("float16", [False, True])
@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=str)
def test_model2vec(tmp_path, tokenizer, float16):
    from model2vec import StaticModel

    vectors, texts = knowing_the_texts(tokenizer), [*TEXTS, "long zzz", "zzz"]
    theirs = StaticModel.from_pretrained(exported(vectors, tmp_path, "model2vec", float16=float16))
    np.testing.assert_allclose(theirs.encode(texts), vectors.embed(texts), atol=3e-3 if float16 else 1e-4)


@pytest.mark.consumers
@pytest.mark.parametrize("kind", ["sgns", "contrastive"])
def test_model2vec_embeds_as_a_trained_model_does_by_default(tmp_path, kind):
    from model2vec import StaticModel

    vectors = wvcore.train(topic_text(0).splitlines(), kind, dim=16, epochs=2)
    texts = ["T1w1, t2w2 t2w2", "t3w0 zzz"]
    theirs = StaticModel.from_pretrained(exported(vectors, tmp_path, "model2vec"))
    np.testing.assert_allclose(theirs.encode(texts), vectors.embed(texts), atol=1e-5)


@pytest.mark.consumers
@pytest.mark.parametrize("byte_level", [False, True])
def test_model2vec_with_bpe(tmp_path, byte_level):
    from model2vec import StaticModel

    vectors = with_pieces(byte_level)
    theirs = StaticModel.from_pretrained(exported(vectors, tmp_path, "model2vec"))
    np.testing.assert_allclose(theirs.encode(["Kings, king"]), vectors.embed(["Kings, king"]), atol=1e-5)
    assert vectors.similarity(theirs.encode("sing king"), vectors.embed(["sing king"])[0]) == pytest.approx(1)


@pytest.mark.consumers
@pytest.mark.parametrize("ngrams", [True, False])
def test_fasttext(tmp_path, ngrams):
    import fasttext

    vectors = made(ngrams=ngrams)
    theirs = fasttext.load_model(exported(vectors, tmp_path / "model.bin", "fasttext"))
    assert theirs.words == WORDS
    for word in WORDS + ["kingdom", "naïveté", "हिन्द"] * ngrams:
        np.testing.assert_allclose(theirs.get_word_vector(word), vectors[word], atol=1e-5)


@pytest.mark.consumers
def test_spacy(tmp_path):
    import spacy

    vectors = made()
    file = exported(vectors, tmp_path / "vectors.txt.gz", "word2vec-text")
    subprocess.run([sys.executable, "-m", "spacy", "init", "vectors", "en", file, tmp_path / "pipeline"], check=True)
    vocabulary = spacy.load(tmp_path / "pipeline").vocab
    assert all((vocabulary[word].vector == vectors[word]).all() for word in WORDS)
