import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def test_a_small_input_is_counted_exactly_and_nothing_is_written(wv, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + '1,"The King, \x1b[2J"\n' * 5 + "2,rare\n")
    (tmp_path / "_SUCCESS").touch()
    flags = "--input", tmp_path, "--out", tmp_path / "out", "--set", "corpus.drop_words=the"
    found = json.loads(wv("check", *flags, "--json").out)
    assert (found["tokens"], found["vocabulary"], found["read_all"]) == (11, 2, True)
    assert found["models"]["sgns"]["memory_bytes"] == 2 * 5 * 100 * 4  # word, context, published, left and right
    shown = wv("check", *flags, "--set", "tokenizer.kind=whitespace")
    assert "The | King, | \\x1b[2J" in shown.out
    assert "_SUCCESS: marker file" in shown.out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.parquet"])
def test_a_large_input_is_estimated(wv, tmp_path, name):
    generator = random.Random(0)
    lines = [" ".join(f"{generator.randrange(3000):030d}" for _ in range(20)) for _ in range(2000)] * 25
    if name == "a.parquet":
        pq.write_table(pa.table({"text": lines}), tmp_path / name)
    else:
        text = "\n".join(lines).encode()
        (tmp_path / name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
    found = json.loads(wv("check", "--input", tmp_path / name, "--json").out)
    assert not found["read_all"]
    assert (found["tokens"], found["vocabulary"]) == pytest.approx((1_000_000, 3000), rel=0.1)


def test_only_a_model_that_cannot_fit_is_refused(wv, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text((" ".join(f"w{number}" for number in range(1000)) + "\n") * 10)
    for limit, status in ((2_000_000, 0), (1_999_999, 2)):
        for module in ("run.estimates", "training.interface"):
            monkeypatch.setattr(f"wvcore.{module}.memory_limit", lambda limit=limit: limit)
        done = wv("check", "--input", tmp_path)
        assert done.status == status
    assert "Lower models.sgns.dim" in done.err
