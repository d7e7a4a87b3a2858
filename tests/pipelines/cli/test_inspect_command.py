import json
import math
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from planted import Planted
from prepared import ListedCorpus, complete

from wvcore.analysis.inspection import subject
from wvcore.core import LocalRunner
from wvcore.run.plan import plan_run
from wvcore.run.run_file import run_settings

# With a window of 1: X[ice] = solid 6, gas 1, water 8; X[steam] = solid 2, gas 10, water 8; 70 in all.
PAIRS = {"ice solid": 6, "ice gas": 1, "ice water": 8, "steam solid": 2, "steam gas": 10, "steam water": 8}


def run(folder, text, **models):
    (folder / "text.txt").write_text(text)
    table = {"out": str(folder / "out"), "corpus": {"input": str(folder / "text.txt")}, "models": models}
    plan = plan_run(run_settings(table | {"threads": 1}))
    for stage in plan.stages:
        if not stage.done():
            stage.run(LocalRunner())
    for stage in plan.publishing.values():
        stage.conclude(planned=0)
    return folder / "out"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    text = "".join(f"{pair}\n" * times for pair, times in PAIRS.items())
    return run(tmp_path_factory.mktemp("inspect"), text, svd={"shift": 2.0, "smoothing": 1.0}, glove={"epochs": 2})


@pytest.fixture
def inspect(wv):
    def found(*arguments):
        done = wv("inspect", *arguments, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    return found


def test_strongest_contexts(out, inspect):
    found = inspect(out / "models/glove", "Ice")["contexts"]["Ice"]
    assert [(cell["context"], cell["weight"]) for cell in found["by_weight"]] == [
        ("water", 8),
        ("solid", 6),
        ("gas", 1),
    ]
    assert [cell["context"] for cell in found["by_pmi"]] == ["solid", "water"]
    assert found["by_pmi"][0]["pmi"] == pytest.approx(math.log(6 * 70 / (15 * 8)))


def test_ratios_from_a_model_or_from_the_table(out, inspect):
    for target in (out / "models/svd", *(out / "cooccurrence").glob("[0-9a-f]*")):
        ratios = inspect(target, "ice", "steam", "--probe", "solid", "gas", "ice")["ratios"]
        assert [each["ratio"] for each in ratios] == [pytest.approx(4), pytest.approx(2 / 15), None]


def test_the_exported_matrix_has_the_models_shift(out, inspect, tmp_path):
    assert inspect(out / "models/svd", "--ppmi-to", tmp_path / "ppmi.parquet")["ppmi"]["cells"] == 6
    values = sorted(pq.read_table(tmp_path / "ppmi.parquet")["ppmi"].to_pylist())
    assert values == pytest.approx(np.log(np.repeat([8 / 15 / 16, 10 / 20 / 11, 6 / 15 / 8], 2) * 70 / 2))


def test_plain_output(out, wv):
    assert "ice: by PMI" in wv("inspect", out / "models/glove", "ice").out
    assert "4.000" in wv("inspect", out / "models/glove", "ice", "steam", "--probe", "solid").out
    assert "log X less the biases" in wv("inspect", out / "models/glove").out
    assert "cells" in wv("inspect", out / "models/glove", "--min-weight", "1000").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["stean"], "Did you mean 'steam'"), (["ice", "--probe", "gas"], "two words"), (["-k", "0"], "at least 1")],
)
def test_mistakes_are_explained(out, wv, arguments, message):
    done = wv("inspect", out / "models/glove", *arguments)
    assert done.status == 2
    assert message in done.err


def test_missing_counts_are_explained(out, wv, tmp_path):
    shutil.copytree(out / "models/glove", tmp_path / "models/glove")
    assert "inspecting needs it" in wv("inspect", tmp_path / "models/glove").err
    assert "no counts to show" in wv("inspect", out / "vocab").err


def test_inner_products_converge_to_their_targets(tmp_path, inspect):
    text = "".join(" ".join(line) + "\n" for line in Planted(20, 4, 200_000, zipf=True).lines)
    sgns = {"dim": 32, "noise_power": 1.0, "sample": 0.0, "negatives": 5, "epochs": 5}
    sgns |= {"near_weight": 0, "weight_decay": 0}
    glove = {"epochs": 100, "chance_weight": 0}
    out = run(tmp_path, text, sgns=sgns, glove=glove, svd={}, cbow={"epochs": 1}, near={"kind": "sgns", "epochs": 1})
    assert inspect(out / "models/near")["fit"]["target_needs"] == "near_weight = 0 and weight_decay = 0"
    for name, error in {"sgns": 0.1, "glove": 0.05, "svd": 0.001}.items():
        fit = inspect(out / "models" / name)["fit"]
        assert fit["cells"] == 400 and "target_needs" not in fit
        assert fit["rms_error"] < error, name
        assert fit["correlation"] > 0.99
        assert fit["slope"] == pytest.approx(1, abs=0.1)
    assert inspect(out / "models/cbow")["fit"] is None


def test_a_large_corpus_is_counted_up_to_a_limit(tmp_path):
    packs = complete(ListedCorpus(tmp_path, [[["a"] * 30], [["b"] * 30], [["c"] * 30]], shard_tokens=10)).packs()
    assert [pack.tokens for pack in subject._first_tokens(packs, 45)] == [30, 20]


def test_the_exported_matrix_replaces_neither_a_version_nor_the_table(out, wv):
    for file in (out / "models/svd/v0001/vectors.parquet", next(out.glob("cooccurrence/*/*.parquet"))):
        before = file.read_bytes()
        assert wv("inspect", out / "models/svd", "--ppmi-to", file).status == 2
        assert file.read_bytes() == before
    assert wv("inspect", out / "models/svd", "--ppmi-to", out).status == 2
