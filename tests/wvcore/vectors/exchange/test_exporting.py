import duckdb
import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from made_models import WORDS, made, published

import wvcore
from wvcore.core import Location
from wvcore.vectors.exchange import word2vec_files
from wvcore.vectors.exchange.exporting import ExportOptions, export


@pytest.fixture
def write(tmp_path):
    def written(vectors, /, format, name="exported", **options):
        export(vectors.model, Location.of(tmp_path / name), ExportOptions(format=format, **options))
        return tmp_path / name

    return written


@pytest.mark.parametrize("name", ["v", "v.gz", "v.bz2"])
@pytest.mark.parametrize("format", ["word2vec-text", "word2vec-binary", "glove"])
def test_gensim_reads_the_same_numbers(write, format, name):
    vectors = made()
    peer = KeyedVectors.load_word2vec_format(
        str(write(vectors, format, name)), binary=format == "word2vec-binary", no_header=format == "glove"
    )
    assert peer.index_to_key == WORDS and (peer.vectors == vectors.matrix).all()


@pytest.mark.parametrize("name", ["v.xz", "v.zst", "v.zip", "v.GZ", "v.gzip", "v.zstd", "v.ZIP"])
def test_the_other_compressions_read_back(write, name):
    file = write(made(), "glove", name)
    assert not file.read_bytes().startswith(b"the ") and (wvcore.load(file).matrix == made().matrix).all()


def test_a_fasttext_file_gives_seen_and_unseen_words_our_vectors(write):
    vectors = made(ngrams=True)
    file = write(vectors, "fasttext")
    for reader in (load_facebook_vectors(str(file)), wvcore.load(file)):
        for word in [*(word for word in WORDS if word != "</s>"), "kingdom", "naïveté"]:
            np.testing.assert_allclose(reader[word], vectors[word], atol=1e-5)


def test_duckdb_and_spark_read_a_version(tmp_path, spark):
    vectors = made()
    file = f"{published(vectors, tmp_path)}/v0001/vectors.parquet"
    by_duckdb = duckdb.execute("SELECT word, vector FROM read_parquet(?) ORDER BY id", [file]).fetchall()
    by_spark = spark.session.read.parquet(file).orderBy("id").select("word", "vector").collect()
    for rows in (by_duckdb, by_spark):
        assert [(word, list(vector)) for word, vector in rows] == list(zip(WORDS, vectors.matrix.tolist(), strict=True))


def test_top_unit_and_float16(write):
    vectors = made(["a", "b", "c"], [[3, 4], [0, 0], [1, 1]])
    assert write(vectors, "word2vec-text", top=2, unit=True).read_text() == "2 2\na 0.6 0.8\nb 0.0 0.0\n"
    assert write(vectors, "glove", top=1, unit=True, float16=True).read_text() == "a 0.6001 0.7998\n"
    with pytest.raises(wvcore.UserError, match="cannot hold float16"):
        write(vectors, "word2vec-binary", float16=True)
    with pytest.raises(wvcore.UserError, match="not finite as float16"):
        write(made(["a"], [[1e6]]), "glove", float16=True)


@pytest.mark.parametrize(("side", "expected"), [("word", [-2, 1]), ("context", [-20, 10]), ("summed", [-22, 11])])
def test_sides_are_rotated_as_the_published_vectors_were(write, side, expected):
    arrays = {"word": [[1, 2]], "context": [[10, 20]], "rotation": [[0, 1], [-1, 0]]}
    vectors = made(["a"], [[-22, 11]], state={name: np.float32(array) for name, array in arrays.items()})
    assert wvcore.load(write(vectors, "glove", vectors=side)).matrix.tolist() == [expected]


def test_a_model_without_context_vectors_says_so(write):
    with pytest.raises(wvcore.UserError, match="no context vectors"):
        write(made(), "glove", vectors="summed")


def test_words_that_a_format_cannot_hold(write, tmp_path):
    vectors = made(["red wine", "50%", "5% a\nb", "tea"])
    with pytest.raises(wvcore.UserError, match="cannot hold 2 of the words, such as 'red wine'"):
        write(vectors, "word2vec-binary")
    assert not list(tmp_path.iterdir())
    escaped = KeyedVectors.load_word2vec_format(write(vectors, "word2vec-text", unfit="escape"))
    assert escaped.index_to_key == ["red%20wine", "50%", "5%25%20a%0Ab", "tea"]
    dropped = wvcore.load(write(vectors, "glove", unfit="drop"))
    assert dropped.words == ["50%", "tea"] and (dropped.matrix == vectors.matrix[[1, 3]]).all()
    assert wvcore.load(write(vectors, "fasttext")).words == vectors.words
    with pytest.raises(wvcore.UserError, match="another word"):
        write(made(["a b", "a%20b"]), "glove", unfit="escape")


def test_a_failed_export_leaves_the_earlier_file(write, tmp_path, monkeypatch):
    before = write(made(), "word2vec-binary").read_bytes()

    def fill_the_disk(matrix):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(word2vec_files, "row_blocks", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write(made(3), "word2vec-binary")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_projector(write):
    folder = write(made(["red wine", "tea"], [[1, 2], [3, 4.5]]), "projector")
    assert (folder / "vectors.tsv").read_text() == "1.0\t2.0\n3.0\t4.5\n"
    assert (folder / "metadata.tsv").read_text() == "word\tcount\nred wine\t20\ntea\t10\n"
    with pytest.raises(wvcore.UserError, match="is a folder"):
        write(made(), "glove")


def test_synonyms_point_one_way_and_escape_the_syntax(write):
    vectors = made(["tv", "1,000", "#a=>b\\", "far"], [[1, 0], [4, 3], [3, 4], [-1, 0]])
    assert write(vectors, "synonyms").read_text().splitlines() == [
        r"tv => tv, 1\,000",
        r"1\,000 => 1\,000, \#a\=>b\\, tv",
        r"\#a\=>b\\ => \#a\=>b\\, 1\,000",
    ]


def test_an_object_store_is_written_and_read(tmp_path):
    target = Location.of(f"memory://{tmp_path.name}/vectors.bin.gz")
    export(made().model, target, ExportOptions(format="word2vec-binary"))
    assert (wvcore.load(target).matrix == made().matrix).all()


@pytest.mark.parametrize(("side", "expected"), [("word", [1, 2]), ("summed", [11, 22])])
def test_sides_of_a_model_with_ngrams_that_publishes_their_sum(write, side, expected):
    state = {"word": np.float32([[1, 2]]), "context": np.float32([[10, 20]])}
    vectors = made(["cat"], [[11, 22]], dim=2, ngrams=True, state=state)
    assert wvcore.load(write(vectors, "glove", vectors=side)).matrix.tolist() == [expected]


def test_synonyms_leave_out_what_an_analyzer_would_erase(tmp_path):
    words = ["tv", "--", "_", "½", "☺", "a\x01", "a\nb", "\u9fea", "电视"]
    options = ExportOptions(format="synonyms", k=1)
    written = export(made(words, [[1, 0]] * 8 + [[4, 3]]).model, Location.of(tmp_path / "s"), options)
    assert (written["words"], written["dropped"]) == (2, 7)
    assert (tmp_path / "s").read_text() == "tv => tv, 电视\n电视 => 电视, tv\n"
