import json

import numpy as np
import pandas as pd
import pytest
from made_models import WORDS, made, with_pieces
from safetensors.numpy import save_file

import wvcore
from wvcore.artifacts import Versions
from wvcore.core import Location
from wvcore.release.alignment import Reference
from wvcore.run.run_file import run_settings
from wvcore.training.origin import Origin
from wvcore.vectors.exchange.exporting import ExportOptions, export

KEYS = ["red, wine", "NA", "007", "café"]
MATRIX = np.float32([[0.5, -1.25, 2.5], [0.125, 1e-3, -4.5], [1.5, 0.75, 0.25], [3.5, -0.5, 0.1]])
INDEXED = pd.DataFrame(MATRIX, index=KEYS)
NAMED = INDEXED.add_prefix("d").rename_axis("node").reset_index()
LISTS = pd.DataFrame({"id": range(4), "word": KEYS, "count": [9, 8, 7, 6], "vector": list(MATRIX)})

TABLES = {
    "pandas": INDEXED.to_csv,
    "tabs": lambda file: INDEXED.to_csv(file, sep="\t"),
    "spaces": lambda file: INDEXED.to_csv(file, sep=" "),
    "no header": lambda file: INDEXED.to_csv(file, header=False),
    "R": lambda file: INDEXED.add_prefix("V").to_csv(file, sep=" ", index_label=False, quoting=2),
    "spreadsheet": lambda file: NAMED.to_csv(file, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    "row numbers and a price": NAMED.assign(price=9.5).to_csv,
    "row numbers, coordinates from 0": INDEXED.rename_axis("word").reset_index().to_csv,
    "columns in another order": lambda file: NAMED[["d2", "d0", "d1", "node"]].to_csv(
        file, index=False, compression="gzip"
    ),
    "arrays": LISTS.to_csv,
    "lists": lambda file: LISTS.assign(vector=MATRIX.tolist()).to_csv(file, sep="\t", index=False),
    "Parquet columns": INDEXED.rename(columns=str).to_parquet,
    "Parquet lists": LISTS.to_parquet,
}


def exported(vectors, path, format, **options):
    export(vectors.model, Location.of(path), ExportOptions(format=format, **options))
    return str(path)


@pytest.mark.parametrize("table", TABLES)
def test_a_table_of_a_key_and_its_numbers(tmp_path, table):
    TABLES[table](tmp_path / "v")
    vectors = wvcore.load(tmp_path / "v")
    assert vectors.words == KEYS and vectors.matrix.tolist() == MATRIX.tolist()
    assert wvcore.load(tmp_path / "v", limit=2).words == KEYS[:2]


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
@pytest.mark.parametrize("name", ["movieId", "sku"])
def test_item_ids_are_keys(tmp_path, save, name):
    getattr(NAMED.assign(node=[31, 7, 12, 5]).rename(columns={"node": name}), save)(tmp_path / "v")
    vectors = wvcore.load(tmp_path / "v")
    assert vectors.words == ["31", "7", "12", "5"] and (vectors.matrix == MATRIX).all()


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda file: INDEXED.to_csv(file, index=False), "matrix without words"),
        (NAMED.drop(columns="node").to_parquet, "matrix without words"),
        (lambda file: NAMED.to_csv(file, header=False), "count, an id"),
        (NAMED.rename(columns={"node": "a"}).assign(b=KEYS).to_csv, "2 columns that could be its key"),
        (NAMED.assign(d1=[1.5, None, 2.5, 3.5]).to_csv, "line 3"),
        (NAMED.assign(d1=[1.5, None, 2.5, 3.5]).to_parquet, "not finite in the vector of 'NA'"),
        (LISTS.assign(vector=[[1.5], [1.5], [1.5], [1.5, 2.5]]).to_parquet, "of 1 and of 2 numbers"),
        (pd.DataFrame({"word": KEYS, "neighbor": KEYS, "similarity": 0.5}).to_parquet, "not a table of a key"),
    ],
)
def test_a_table_that_is_not_one_of_vectors_is_refused(tmp_path, save, cause):
    save(tmp_path / "v")
    with pytest.raises(wvcore.UserError, match=cause):
        wvcore.load(tmp_path / "v")


def test_spark_loads_our_export_and_we_load_what_it_saves(tmp_path, spark):
    from pyspark.ml.feature import Word2VecModel

    vectors, session = made(), spark.session
    theirs = Word2VecModel.load(exported(vectors, tmp_path / "ours", "spark", input_col="tokens"))
    (row,) = theirs.transform(session.sql("SELECT array('king', 'naïve') AS tokens")).collect()
    np.testing.assert_allclose(row.vector.toArray(), (vectors["king"] + vectors["naïve"]) / 2, atol=1e-6)
    assert dict(theirs.findSynonymsArray("king", 3)) == pytest.approx(dict(vectors.neighbors("king", 3)), abs=1e-5)

    theirs.save(str(tmp_path / "saved"))
    theirs.getVectors().write.parquet(str(tmp_path / "table"))
    for again in (wvcore.load(tmp_path / "saved"), wvcore.load(tmp_path / "table")):
        assert sorted(again.words) == sorted(WORDS) and all((again[word] == vectors[word]).all() for word in WORDS)
    with pytest.raises(wvcore.UserError, match="a model that Spark saved"):
        exported(vectors, tmp_path / "saved", "spark")


def test_a_spark_pipeline_is_named(tmp_path):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "part-00000").write_text(json.dumps({"class": "org.apache.spark.ml.PipelineModel"}))
    with pytest.raises(wvcore.UserError, match="under `stages`"):
        wvcore.load(tmp_path)


def test_model2vec_folders_of_whole_words(tmp_path):
    vectors = made(["a", "b"], [[1, 2], [3, 4]])
    again = wvcore.load(exported(vectors, tmp_path, "model2vec"))
    assert again.words == ["a", "b"] and again.matrix.tolist() == [[1, 2], [3, 4]]
    tensors = {"embeddings": vectors.matrix, "mapping": np.array([1, 1, 0]), "weights": np.array([2, 0.5, 1])}
    save_file(tensors, tmp_path / "model.safetensors")
    assert wvcore.load(tmp_path).matrix.tolist() == [[6, 8], [1.5, 2]]
    with pytest.raises(wvcore.UserError, match=r"sub-word pieces \(BPE\)"):
        wvcore.load(exported(with_pieces(), tmp_path, "model2vec"))


def test_a_folder_may_start_training_or_be_aligned_to(tmp_path):
    folder, own = exported(made(), tmp_path / "spark", "spark"), Versions(Location.of(tmp_path / "models" / "sgns"))
    run = run_settings({"corpus": {"input": "text.txt"}, "alignment": {"to": folder}})

    def identities():
        return Origin("sgns", folder, 12, own).identity, Reference(run, own, False).identity

    before = identities()
    assert Origin("sgns", folder, 12, own).model.words.to_pylist() == WORDS
    exported(made(5), folder, "spark")
    assert all(old != new for old, new in zip(before, identities(), strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\ta\t0.5\t0.25\n1\tb\t0.75\t0.5\n", "two columns before"),
        (",a,b,c,d,e,f,g,h,i,j,k\n" + "".join(f"{n}{',0.5' * 11}\n" for n in range(3)), "transpose"),
        ("word,x,y,cluster\na,0.5,0.25,3\nb,0.75,0.5,1\n", "not a table of a key"),
        ('word d0 d1\na 0.5 0.25\nb 0.1 0.2\n" 0.75 0.5\n"the 0.5 0.5\nc 0.1 0.2\n', "runs over several rows"),
    ],
)
def test_cells_are_not_taken_for_keys_or_coordinates(tmp_path, text, cause):
    (tmp_path / "table").write_text(text)
    with pytest.raises(wvcore.UserError, match=cause):
        wvcore.load(tmp_path / "table")


@pytest.mark.parametrize(
    "text", [",item2,0,1,2\n0,85,0.5,0.25,1.5\n1,7,1.5,2.5,0.5\n", '"85" 0.5 0.25 1.5\n"7" 1.5 2.5 0.5\n']
)
def test_keys_beside_row_numbers_or_in_quotes(tmp_path, text):
    (tmp_path / "table").write_text(text)
    vectors = wvcore.load(tmp_path / "table")
    assert (vectors.words, vectors.matrix.tolist()) == (["85", "7"], [[0.5, 0.25, 1.5], [1.5, 2.5, 0.5]])
