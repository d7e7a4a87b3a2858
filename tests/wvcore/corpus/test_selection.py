import datetime
import json
import random
from collections import defaultdict

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from read_back import build, saved

from wvcore.core import UserError
from wvcore.corpus.input import extents, streams
from wvcore.corpus.shards import writer
from wvcore.corpus.transforms import duplicates

NOW = datetime.datetime.now(datetime.UTC).replace(tzinfo=None, microsecond=0)
ROWS = [
    {"text": "a", "year": 1989, "at": datetime.datetime(1999, 12, 31, 23), "lang": "en", "ok": True},
    {"text": "b", "year": 1990, "at": NOW - datetime.timedelta(days=100), "lang": "de", "ok": False},
    {"text": "c", "year": 1999, "at": NOW - datetime.timedelta(days=80), "lang": "fr", "ok": True},
    {"text": "d", "year": None, "at": None, "lang": None, "ok": None},
]


def write(path, rows):
    if path.suffix == ".jsonl":
        return saved(path, "\n".join(json.dumps(row, default=str) for row in rows))
    (pq.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv)(pa.Table.from_pylist(rows), path)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"year": {"min": 1990, "max": 1999}}, "bc"),
        ({"year": {"max": 1989.5}}, "a"),
        ({"year": {"min": "200", "max": "1990"}}, "ab"),
        ({"at": {"last_days": 90}}, "c"),
        ({"at": {"max": datetime.date(1999, 12, 31)}}, "a"),
        ({"lang": ["en", "de"], "ok": True}, "a"),
        ({"lang": {"not_equals": "en"}}, "bcd"),
    ],
)
def test_row_filter(tmp_path, name, where, expected):
    built = build(write(tmp_path / name, ROWS), where=where)
    assert built.lines == list(expected)
    assert built.summary["dropped"] == {"records that corpus.where leaves out": 4 - len(expected)}


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    with pytest.raises(UserError, match="line 4: 'at' is not a date: '01/02/2024'"):
        build(
            saved(tmp_path / "a.csv", 'text,at\n"a\nb",2024-01-02\nc,01/02/2024\n'), where={"at": {"last_days": 9999}}
        )


def test_half_a_date_is_not_compared_as_text(tmp_path):
    with pytest.raises(ValueError, match="whole date"):
        build(tmp_path, where={"at": {"max": "1999-12"}})


def test_padding_after_a_comma_is_no_part_of_an_event(tmp_path):
    file = saved(tmp_path / "a.csv", "user, item\n1, Red Wine\n1,Red Wine\n")
    assert build(file, text_field="item", group_by="user").contexts == [["Red Wine", "Red Wine"]]


def test_filter_on_partition_folders(tmp_path):
    pq.write_to_dataset(pa.Table.from_pylist(ROWS), tmp_path, partition_cols=["year"])
    assert build(tmp_path, where={"year": 1990}).lines == ["b"]


@pytest.mark.parametrize(("name", "as_time"), [("csv", False), ("jsonl", True), ("parquet", True), ("parquet", False)])
def test_events_become_sequences(tmp_path, monkeypatch, spark, name, as_time):
    monkeypatch.setattr(extents, "PACK_BYTES", 16_000)
    generator, expected = random.Random(0), defaultdict(list)
    events = [{"user": generator.randrange(9), "at": generator.randrange(120), "item": f"It {n}"} for n in range(300)]
    for event in sorted(events, key=lambda event: event["at"]):
        expected[event["user"]].append(event["item"])
    if as_time:
        events = [event | {"at": NOW + datetime.timedelta(seconds=event["at"])} for event in events]
    events.append({"user": None, "at": None, "item": "lost"})
    files = [write(tmp_path / f"{part}.{name}", events[76 * part : 76 * part + 76]) for part in range(4)]
    built = build(files, text_field="item", group_by="user", order_by="at", runner=spark if name == "csv" else None)
    assert sorted(built.contexts) == sorted(expected.values())
    assert built.summary["dropped"] == {"events with no group, order or token": 1}
    assert built.summary["packs"] > 1


def test_sources_have_their_own_fields_and_weights(tmp_path):
    one = write(tmp_path / "a.jsonl", [{"body": "a"}] * 1000)
    two = write(tmp_path / "b.csv", [{"title": "b", "body": "no"}] * 1000)
    sources = [{"input": str(one), "weight": 2.5}, {"input": str(two), "text_field": "title", "weight": 0.1}]
    built = build(sources=sources, text_field="body")
    assert built.counts == pytest.approx({"a": 2500, "b": 100}, abs=2)
    assert built.summary["dropped"] == {"tokens that a weight below 1 leaves out": 1000 - built.counts["b"]}


def test_word_lists(tmp_path):
    file = saved(tmp_path / "a.txt", "The café of Paris\nthe\nof it")
    stop = saved(tmp_path / "stop.txt", "\ufeffThe\r\n\r\nCafe\u0301 \r\n")
    built = build(file, drop_words="it", drop_words_file=str(stop))
    assert built.lines == ["of paris", "of"]
    assert built.summary["dropped"] == {"tokens that the word lists leave out": 4}
    assert build(file, keep_words=["PARIS", "the"]).lines == ["the paris", "the"]


@pytest.mark.parametrize("unit", ["documents", "lines"])
def test_only_first_copies_are_kept(tmp_path, monkeypatch, unit):
    monkeypatch.setattr(extents, "PACK_BYTES", 5000)
    monkeypatch.setattr(duplicates, "_PARTITION_TOKENS", 200)
    monkeypatch.setattr(writer, "FRAGMENT_TOKENS", 2)
    monkeypatch.setattr(writer, "GROUP_TOKENS", 25)
    generator = random.Random(0)
    texts = [" ".join(generator.choices("ab", k=3)) + "\n" + generator.choice("cde") for _ in range(150)]
    files = [write(tmp_path / f"{n}.jsonl", [{"text": text} for text in texts[50 * n : 50 * n + 50]]) for n in range(3)]
    units = texts if unit == "documents" else "\n".join(texts).split("\n")
    built = build(files, deduplicate=unit)
    assert built.lines == "\n".join(dict.fromkeys(units)).split("\n")
    assert built.summary["dropped"] == {f"duplicate {unit}": len(units) - len(set(units))}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("context", ["line", "paragraph"])
def test_a_document_of_plain_text_is_its_context(tmp_path, monkeypatch, context, end):
    monkeypatch.setattr(extents, "PACK_BYTES", 500)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 37)
    generator = random.Random(0)
    texts = [" ".join(generator.choices("abc", k=3)) for _ in range(150)]
    content = end.join(texts) if context == "line" else (end + " " + end).join(t.replace(" ", end, 1) for t in texts)
    file = saved(tmp_path / "a.txt", content)
    assert build(file, out=tmp_path / "out", context=context).lines == texts
    built = build(file, out=tmp_path / "out", context=context, deduplicate="documents")
    assert built.lines == list(dict.fromkeys(texts))
    assert built.summary["dropped"] == {"duplicate documents": 150 - len(set(texts))}


def test_whole_files_are_documents_where_they_are_contexts(tmp_path):
    files = [saved(tmp_path / name, text) for name, text in (("a", "x\nx"), ("b", "x\nx"), ("c", "x\ny"))]
    assert build(files, deduplicate="documents", context="record").lines == ["x x", "x y"]


def test_deduplicating_on_spark_comes_before_weights(tmp_path, spark):
    files = [saved(tmp_path / name, text) for name, text in (("a", "x y"), ("b", "x y"), ("c", "y x"))]
    assert build(files, deduplicate="documents", weight=2, runner=spark).lines == ["x y", "y x"] * 2
