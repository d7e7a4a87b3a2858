import gzip
import json

import pytest
from made_models import made, published

import wvcore


@pytest.fixture
def model(tmp_path):
    words = ["man", "king", "woman", "queen", "cat"]
    return published(made(words, [[1, 0, 0], [3, 0, 4], [0, 1, 0], [0, 3, 4], [-3, -4, 0]]), tmp_path / "out")


def test_neighbors(wv, model, tmp_path):
    assert wv("neighbors", model, "King", "-k", 2).out == "queen  0.640\nman    0.600\n"
    (tmp_path / "among.txt").write_bytes(b"\xef\xbb\xbfcat\r\nman\r\n")
    limits = "--among", tmp_path / "among.txt", "--min-similarity", 0
    found = json.loads(wv("neighbors", model, "king", "cat", *limits, "--json").out)
    assert found == {"king": [{"word": "man", "similarity": 0.6}], "cat": []}
    (tmp_path / "among.txt").write_text("\n")
    assert "holds no words" in wv("neighbors", model, "king", *limits).err


def test_a_versions_vector_file_stands_for_the_version(wv, model):
    assert wv("neighbors", f"{model}/v0001/vectors.parquet", "King", "-k", 1).out == "queen  0.640\n"


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogy(wv, model, method):
    answers = json.loads(wv("analogy", model, "man", "king", "woman", "--method", method, "--json").out)
    assert [answer["word"] for answer in answers] == ["queen", "cat"]


def test_eval(wv, model, tmp_path):
    (tmp_path / "pairs.txt").write_text("king queen 9\nman woman 5\nman cat 1\nman dog 1\n")
    (tmp_path / "royal.txt").write_text(": family\nMan King Woman Queen\n")
    done = wv("eval", model, tmp_path / "pairs.txt", tmp_path / "royal.txt", "--sections")
    assert [" ".join(line.split()) for line in done.out.splitlines()[1:5]] == [
        "pairs Spearman 1.000 75.0% (3 of 4)",
        "royal 3CosAdd 1.000 100.0% (1 of 1)",
        "royal 3CosMul 1.000 100.0% (1 of 1)",
        "family 3CosAdd 1.000 100.0% (1 of 1)",
    ]
    assert json.loads(wv("eval", model, tmp_path / "pairs.txt", "--json").out)["pairs"]["coverage"] == 0.75


def test_export_then_query_then_import(wv, model, tmp_path):
    file = tmp_path / "vectors.bin.gz"
    assert wv("export", model, "--format", "word2vec-binary", "--to", file).status == 0
    assert wv("neighbors", file, "king").out == wv("neighbors", model, "king").out
    assert wv("export", file, "--format", "glove", "--to", file).status == 2
    assert wv("import", file, "--out", tmp_path, "--name", "../up").status == 2
    assert wv("import", file, "--out", tmp_path, "--tokenizer", "unicode").status == 0
    imported = wvcore.load(tmp_path / "models/imported")
    assert (imported.matrix == wvcore.load(model).matrix).all() and imported.embed(["King!"]).tolist() == [[3, 0, 4]]
    assert (tmp_path / "models/imported/v0001/report.html").exists()


def test_the_spark_jobs_write_tables_that_spark_reads(wv, model, tmp_path, spark):
    (tmp_path / "t.csv").write_text("id,body\n1,King\n2,zzz\n")
    wv("export", model, "--format", "glove", "--to", tmp_path / "glove.txt")
    command = "embed", tmp_path / "glove.txt", tmp_path / "t.csv", "--to", tmp_path / "embedded"
    assert "Set --text-field" in wv(*command).err
    assert json.loads(wv(*command, "--text-field", "body", "--json").out)["rows_without_vector"] == 1
    rows = spark.session.read.parquet(str(tmp_path / "embedded")).orderBy("id").collect()
    assert list(map(tuple, rows)) == [("1", "King", [3, 0, 4], 1), ("2", "zzz", None, 0)]

    assert "5 neighbours of 5 words, exact" in wv("neighbors", model, "--all", "-k", 1, "--to", tmp_path / "all").out
    assert spark.session.read.parquet(str(tmp_path / "all")).where("word = 'king'").first().neighbor == "queen"
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("neighbors {} kinng", "Did you mean 'king'"),
        ("neighbors {} king -k 0", "at least 1"),
        ("neighbors {} --all", "--to FOLDER"),
        ("neighbors {}/nowhere king", "does not exist"),
        ("eval {} missing.txt", "Cannot read"),
        ("export {} --format onnx --to x", "word2vec-text"),
        ("export {0} --format glove --to {0}/v0001/vectors.npy", "never change"),
        ("export {0} --format glove --to {0}/v0001/state/context.npy", "never change"),
        ("neighbors {} king --min-similarity 70", "from -1 to 1"),
        ("import {}", "Name a word2vec"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(wv, model, command, cause):
    done = wv(*command.format(model).split())
    assert (done.status, done.out) == (2, "") and cause in done.err


def test_embed_names_the_flag_that_lets_a_file_expand(wv, model, tmp_path):
    """The limit holds from 256 MB on."""
    with gzip.open(tmp_path / "blank.txt.gz", "wb") as sink:
        sink.writelines([b" " * (1 << 20) + b"\n"] * 260)
    arguments = "embed", model, tmp_path / "blank.txt.gz", "--to", tmp_path / "embedded"
    assert "raise --max-expansion" in wv(*arguments).err
    assert wv(*arguments, "--max-expansion", 5000).out.endswith("260 rows\n")
