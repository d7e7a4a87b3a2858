import bz2
import gzip
import lzma
import struct
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from made_models import in_gensim, made

import wvcore
from wvcore.vectors.exchange import word2vec_files

TEXT = b"2 3\nthe 0.5 -1.25 2.0\ncat 0.125 1e-3 -4\n"
ROWS = np.float32([[0.5, -1.25, 2], [0.125, 1e-3, -4]])
BINARY = b"2 3\nthe " + ROWS[0].tobytes() + b"\ncat " + ROWS[1].tobytes() + b"\n"


@pytest.fixture
def read(tmp_path):
    def load(data):
        (tmp_path / "vectors").write_bytes(data)
        return wvcore.load(tmp_path / "vectors")

    return load


SAVED_FORMS = {
    "text": TEXT,
    "trailing spaces": TEXT.replace(b"\n", b" \n"),
    "tabs": TEXT.replace(b" ", b"\t"),
    "aligned": TEXT.replace(b" ", b"   "),
    "windows": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "blank lines": b"\n" + TEXT.replace(b"\n", b"\n\n         \n"),
    "no last newline": TEXT[:-1],
    "glove": TEXT[4:],
    "binary": BINARY,
    "binary without newlines": BINARY.replace(b"\ncat", b"cat")[:-1],
    "gz": gzip.compress(BINARY),
    "bz2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zst": pa.compress(TEXT, "zstd", asbytes=True),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_every_saved_form_gives_the_same_vectors(read, form):
    vectors = read(SAVED_FORMS[form])
    assert vectors.words == ["the", "cat"] and (vectors.matrix == ROWS).all()


def test_a_zip_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        archive.writestr("50d.txt", TEXT)
    assert (wvcore.load(tmp_path / "v.zip").matrix == ROWS).all()
    with zipfile.ZipFile(tmp_path / "v.zip", "a") as archive:
        archive.writestr("100d.txt", TEXT)
    with pytest.raises(wvcore.UserError, match=r"50d.txt, 100d.txt"):
        wvcore.load(tmp_path / "v.zip")


def test_glove_words_may_hold_or_be_spaces(read):
    words = ["windows 7", ". . .", " ", "a\xa0b", "\x85", "3.14", "at 3.1", "the"]
    vectors = read("".join(f"{word} {row}.5 1.0\n" for row, word in enumerate(words)).encode())
    assert vectors.words == words and vectors.matrix[:, 0].tolist() == [row + 0.5 for row in range(8)]


def test_gloves_header_does_not_count_its_last_row(read):
    assert read(TEXT + b"<unk> 1 2 3\n").words == ["the", "cat", "<unk>"]


def test_cut_and_repeated_words_do_not_merge(read):
    vectors = read(
        b"".join([b"4 3\n", *(word + b" " + ROWS[0].tobytes() for word in (b"a\xc3", b"a\xc4", b"b", b"b"))])
    )
    assert vectors.words == ["a\\xc3", "a\\xc4", "b", "b#2"]
    assert len(vectors.model.manifest["warnings"]) == 2


def test_queries_are_lowered_only_where_the_words_were(read):
    assert "Cat" in read(TEXT) and "Cat" not in read(TEXT.replace(b"the", b"The"))


@pytest.mark.parametrize("binary", [False, True])
def test_gensims_files_across_many_blocks(tmp_path, monkeypatch, binary):
    monkeypatch.setattr(word2vec_files, "BLOCK_BYTES", 1000)
    original = made(500)
    in_gensim(original).save_word2vec_format(tmp_path / "v", binary=binary)
    vectors = wvcore.load(tmp_path / "v")
    assert vectors.words == original.words and (vectors.matrix == original.matrix).all()


@pytest.mark.parametrize("name", ["lee_fasttext", "lee_fasttext_new", "non_ascii_fasttext", "crime-and-punishment"])
def test_each_generation_of_fasttext_files(name):
    vectors, peer = wvcore.load(datapath(f"{name}.bin")), load_facebook_vectors(datapath(f"{name}.bin"))
    assert vectors.words == peer.index_to_key
    for word in [*(word for word in vectors.words if word != "</s>"), "unseenword", "který"]:
        np.testing.assert_allclose(vectors[word], peer[word], atol=1e-5)


@pytest.mark.parametrize("name", ["pang_lee_polarity_fasttext", "toy-model"])
def test_a_fasttext_bin_matches_the_vec_that_fasttext_wrote(name):
    full, listed = wvcore.load(datapath(f"{name}.bin")), wvcore.load(datapath(f"{name}.vec"))
    assert full.words == listed.words
    np.testing.assert_allclose(full.matrix, listed.matrix, atol=1e-4)


def test_a_real_glove_file():
    peer = KeyedVectors.load_word2vec_format(datapath("test_glove.txt"), no_header=True)
    assert (wvcore.load(datapath("test_glove.txt")).matrix == peer.vectors).all()


BROKEN = {
    "empty": (b"", "not a word2vec"),
    "prose": (b"It was a dark night.\n" * 9, "not a word2vec"),
    "pickle": (b"\x80\x04\x95\0\0", "save_word2vec_format"),
    "utf-16": (TEXT.decode().encode("utf-16"), "UTF-16"),
    "bare CR": (TEXT.replace(b"\n", b"\r"), "carriage returns"),
    "no rows": (b"0 3\n", "no vectors"),
    "too few words": (b"999999999999" + TEXT[1:], "states 999,999,999,999 words"),
    "too many words": (b"1" + BINARY[1:], "states 1 words"),
    "huge dim": (b"2 4000000000" + BINARY[3:], "4,000,000,000 dimensions"),
    "small dim": (b"2 2" + TEXT[3:], "its rows have 3"),
    "large dim": (b"2 4" + TEXT[3:], "its rows have 3"),
    "small binary dim": (b"2 2" + BINARY[3:], "header"),
    "cut text": (TEXT[:-6], "line 3"),
    "cut binary": (BINARY[:-6], "truncated"),
    "cut gz": (gzip.compress(TEXT)[:-12], "truncated"),
    "cut zst": (SAVED_FORMS["zst"][:-5], "truncated"),
    "extra number": (TEXT[4:] + b"dog 0.1234 1 2 3\n", "line 3"),
    "lost newline": (TEXT[4:] + b"dog 1 2 3 fox 1 2 3\n", "line 3"),
    "decimal commas": (TEXT.replace(b"0.125", b"0,125"), "line 3"),
    "nan": (TEXT.replace(b"-4", b"nan"), "not finite in the vector of 'cat'"),
    "overflow": (TEXT.replace(b"-4", b"1e50"), "not finite"),
    "bomb": (gzip.compress(b"9 9\n" + bytes(1 << 24), 1), "a word of over"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(read, fault):
    data, cause = BROKEN[fault]
    with pytest.raises(wvcore.UserError, match=cause):
        read(data)


def test_a_fasttext_file_that_is_cut_or_lies_is_refused(read):
    with open(datapath("toy-model.bin"), "rb") as file:
        data = file.read()
    lies = [data[:at] + struct.pack("<i", 2**31 - 1) + data[at + 4 :] for at in (4, 8, 40, 48, 64, 68)]
    for broken in [*(data[:size] for size in (6, 70, 150, len(data) // 2, len(data) - 1)), *lies]:
        with pytest.raises(wvcore.UserError, match=r"truncated|damaged|version"):
            read(broken)
