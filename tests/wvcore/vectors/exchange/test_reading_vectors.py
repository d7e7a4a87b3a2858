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
    def load(data, **options):
        (tmp_path / "vectors").write_bytes(data)
        return wvcore.load(tmp_path / "vectors", **options)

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
    "huge value": (TEXT.replace(b"-4", b"-4e30"), r"size 4e\+30 in the vector of 'cat'"),
    "no words": (b"0.5\t1.5\t2.5\n-0.25\t1.0\t3.5\n", "matrix without words"),
    "no words, aligned": (b" 0.5  1.5  2.5\n-0.2  1.0  3.5\n", "matrix without words|line"),
    "no words, whole numbers": (b"12 -7 3\n-90 4 55\n", "matrix without words"),
    "no words under a header": (b"2 3\n0.5 1.5 2.5\n0.2 1.0 3.5\n", "a word before each row"),
    "a count before the vector": (b"a 90 0.5 0.1\nb 70 0.2 0.3\nc 5 0.4 0.6\n", "such as 90, so that is a count"),
    "commas after a space": (b"a 0.5,1.5,2.5\nb 0.2,1.0,3.5\n", "keys that end in a coordinate"),
    "decimal commas, no header": (b"a 0,5 1,5\nb 0,2 1,0\n", "not a word2vec"),
    "npy": (b"\x93NUMPY\1\0v\0{'descr': '<f4'", r"NumPy \.npy.*to_csv"),
    "rds": (gzip.compress(b"X\n\0\0\0\3\0\4"), "write.csv"),
    "json": (b'{"the": [0.5, 1.5]}', "is JSON"),
    "glove's binary": (np.linspace(-1, 1, 18).tobytes(), "GloVe's -binary"),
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


@pytest.mark.parametrize(("member", "cause"), [("archive/data.pkl", "PyTorch"), ("arr_0.npy", "npz")])
def test_other_zip_containers_are_named(tmp_path, member, cause):
    with zipfile.ZipFile(tmp_path / "v", "w") as archive:
        archive.writestr(member, b"")
    with pytest.raises(wvcore.UserError, match=cause):
        wvcore.load(tmp_path / "v")


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_keys_may_hold_spaces(read, monkeypatch, end):
    monkeypatch.setattr(word2vec_files, "BLOCK_BYTES", 1500)
    endings = ["", " wine", " tea", " b", " york city", " 7", " café", " of the year 2000", " 北京"]
    original = made([f"w{number}{ending}" for number in range(30) for ending in endings])
    rows = (word.encode() + b" " + row.tobytes() + end for word, row in zip(original, original.matrix, strict=True))
    vectors = read(b"270 12\n" + b"".join(rows))
    assert vectors.words == original.words and (vectors.matrix == original.matrix).all()


@pytest.mark.parametrize(("header", "gap"), [("2 2\n", " "), ("", "\t")])
def test_keys_may_end_in_numbers(read, header, gap):
    vectors = read(f"{header}aisle 1{gap}0.5{gap}1.5\naisle 2{gap}2.5{gap}3.5\n".encode())
    assert vectors.words == ["aisle 1", "aisle 2"] and vectors.matrix.tolist() == [[0.5, 1.5], [2.5, 3.5]]


def test_keys_may_be_numbers(read):
    assert read(b"007 0.5 1.5\n-12 2.5 3.5\n").words == ["007", "-12"]
    assert read(b"2 2\n250.01 0.5 1.5\n401.9 2.5 3.5\n").words == ["250.01", "401.9"]


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "utf-16"])
def test_another_encoding_is_read_once_named(read, encoding):
    assert read("2 2\n河流 0.5 1.5\n面包 2.5 3.5\n".encode(encoding), encoding=encoding)["面包"].tolist() == [2.5, 3.5]


def test_words_that_are_not_utf8_point_to_the_option(read, caplog):
    assert read("über 0.5\n".encode("cp1252")).words == ["\\xfcber"]
    assert "wv import --encoding" in caplog.text


@pytest.mark.parametrize("data", [TEXT, BINARY])
def test_limit_takes_the_first_rows_whatever_follows(read, data):
    with pytest.raises(wvcore.UserError, match="wv import --limit 2"):
        read(b"3" + data[1:])
    assert (read(b"3" + data[1:], limit=2).matrix == ROWS).all()
    assert read(data[:-6], limit=1).words == ["the"]
    assert read(data, limit=9).words == ["the", "cat"]
    with pytest.raises(wvcore.UserError, match="holds 2"):
        read(b"9" + data[1:], limit=5)


def test_wv_import_takes_the_reading_options(wv, tmp_path):
    (tmp_path / "v").write_bytes("9 1\nüber 1\nniño 2\ntea 3\n".encode("cp1252"))
    assert wv("import", tmp_path / "v", "--out", tmp_path, "--encoding", "cp1252", "--limit", 2).status == 0
    assert wvcore.load(tmp_path / "models" / "imported").words == ["über", "niño"]
