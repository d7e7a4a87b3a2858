import csv
import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_models import made, published

import wvcore
from wvcore.analysis.batch.added_columns import add_columns
from wvcore.analysis.batch.document_vectors import EmbedOptions
from wvcore.core import LocalRunner, Location
from wvcore.corpus.input import extents, streams
from wvcore.corpus.input.settings import ReadingSettings

ROWS = [{"id": "007", "text": 'Cat, "cat"\nand dog'}, {"id": "8", "text": "zzz"}, {"id": "9", "text": ""}]
ADDED = [{"vector": [2, 2], "vector_tokens": 3}, *[{"vector": None, "vector_tokens": 0}] * 2]


@pytest.fixture
def embed(tmp_path):
    version = Location.of(published(made(["cat", "dog"], [[3, 0], [0, 6]]), tmp_path)) / "v0001"

    def embedded(source, **reading):
        target = Location.of(tmp_path / "embedded")
        add_columns([str(source)], ReadingSettings(**reading), EmbedOptions(), version, target, LocalRunner(2))
        return pq.read_table(target.url).to_pylist()

    return embedded


def save(rows, file):
    if file.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), file, row_group_size=50)
    elif file.suffix == ".csv":
        with open(file, "w", newline="", encoding="utf-8-sig") as sink:
            csv.writer(sink, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    else:
        text = json.dumps(rows, indent=1) if file.suffix == ".json" else "\n".join(map(json.dumps, rows))
        file.write_bytes(gzip.compress(text.encode()) if file.suffix == ".gz" else text.encode())
    return file


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.json", "t.jsonl", "t.jsonl.gz"])
def test_every_row_and_column_is_kept_in_order(embed, tmp_path, monkeypatch, name):
    monkeypatch.setattr(extents, "PACK_BYTES", 3000)
    rows = [row | {"n": str(number)} for number, row in enumerate(ROWS * 100)]
    assert embed(save(rows, tmp_path / name)) == [row | added for row, added in zip(rows, ADDED * 100, strict=True)]
    with pytest.raises(wvcore.UserError, match=r"no field 'body'.*'id', 'text'"):
        embed(tmp_path / name, text_field="body")
    assert len(pq.read_table(tmp_path / "embedded")) == 300


def test_json_keeps_its_types_across_files(embed, tmp_path, monkeypatch):
    monkeypatch.setattr(extents, "PACK_BYTES", 3000)
    (tmp_path / "in").mkdir()
    save([{"n": 1, "mixed": 1, "doc": {"title": "cat", "body": "dog"}, "none": {}}], tmp_path / "in/a.jsonl")
    save([{"n": 2.5, "mixed": "x", "doc": {"body": "dog"}, "tags": ["a"]}], tmp_path / "in/b.jsonl")
    rows = embed(tmp_path / "in", text_field=["doc.title", "doc.body"])
    assert [[row[key] for key in ("n", "mixed", "none", "tags", "vector")] for row in rows] == [
        [1, "1", "{}", None, [1.5, 3]],
        [2.5, "x", None, ["a"], [0, 6]],
    ]
    with pytest.raises(wvcore.UserError, match=r"no field 'doc\.boddy'"):
        embed(tmp_path / "in", text_field="doc.boddy")


def test_partition_columns_and_token_lists(embed, tmp_path):
    table = pa.table({"year": [1990, 2000], "text": [["cat", "Dog"], None]})
    pq.write_to_dataset(table, tmp_path / "in", partition_cols=["year"])
    assert [(row["year"], row["vector"]) for row in embed(tmp_path / "in")] == [("1990", [3, 0]), ("2000", None)]


def test_an_unnamed_column_is_kept(embed, tmp_path):
    (tmp_path / "t.csv").write_text("Text,,id\ncat,x,1\n")
    assert embed(tmp_path / "t.csv") == [{"Text": "cat", "_c1": "x", "id": "1", "vector": [3, 0], "vector_tokens": 1}]


def test_plain_text_is_a_document_a_line(embed, tmp_path):
    (tmp_path / "t.txt").write_bytes(b"cat\r\n\r\ndog")
    assert [row["vector"] for row in embed(tmp_path / "t.txt")] == [[3, 0], None, [0, 6]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.jsonl", b'{"text": "a"}\n' * 200 + b'{"text": \n', "line 201"),
        ("t.csv", b"id,text\n" + b"1,a\n" * 200 + b"2,b,c\n", "line 202"),
        ("t.txt", b"cat\n\xff\n", "line 2"),
        ("t.csv", b"vector,text\n1,a\n", "already has a column"),
        ("t.csv", b"id,text\n", "no rows"),
    ],
    ids=range(5),
)
def test_no_row_is_skipped_and_a_failure_leaves_nothing(embed, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(wvcore.UserError, match=cause):
        embed(tmp_path / name)
    assert {file.name for file in tmp_path.iterdir()} == {"models", name}


def test_times_as_spark_stores_them_keep_their_value(embed, tmp_path):
    times = [datetime(2020, 5, 1, 12, 30, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    table = pa.table({"text": ["cat", "dog"], "until": times})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert [row["until"] for row in embed(tmp_path / "t.parquet")] == times


NESTED = [
    {"paras": ["Cat", "dog dog"], "turns": [{"say": "cat"}, {"say": "dog dog"}], "a": ["cat"], "b": ["dog", "dog"]},
    {"paras": ["dog"], "turns": [{"say": "dog"}], "a": None, "b": ["dog"]},
]


@pytest.mark.parametrize("name", ["t.parquet", "t.json", "t.jsonl"])
@pytest.mark.parametrize("field", ["paras[]", "turns.say", ["a", "b"]], ids=str)
def test_every_field_that_training_reads_is_embedded(embed, tmp_path, name, field):
    added = [{"vector": [1, 4], "vector_tokens": 3}, {"vector": [0, 6], "vector_tokens": 1}]
    rows = embed(save(NESTED, tmp_path / name), text_field=field)
    assert rows == [row | more for row, more in zip(NESTED, added, strict=True)]


def _parquet_bytes(texts):
    pq.write_table(pa.table({"text": texts}), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


FILES = {
    "two on the first line.jsonl": b'{"text": "cat"}{"text": "dog"}\n{"text": "dog"}\n',
    "two on a later line.jsonl": b'{"text": "cat"}\n{"text": "dog"}{"text": "dog"}\n',
    "commas.jsonl": b'{"text": "cat"},\n{"text": "dog"},\n{"text": "dog"}\n',
    "repeated names.csv": b"text,n,n,,\ncat,1,2,,\ndog,1,2,,\ndog,1,2\n",
    "archived.parquet.gz": gzip.compress(_parquet_bytes(["cat", "dog", "dog"])),
    "wiki_00": b"".join(b'<doc id="1" title="t">\n%s\n</doc>\n' % text for text in (b"cat", b"dog\n\ndog", b"dog")),
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_that_training_reads_is_embedded(embed, tmp_path, monkeypatch, name):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 7 if name == "wiki_00" else 1000)
    (tmp_path / name).write_bytes(FILES[name])
    rows = embed(tmp_path / name)
    assert [row["vector"] for row in rows] == [[3, 0], [0, 6], [0, 6]]
    assert [row["text"][:3] for row in rows] == ["cat", "dog", "dog"]


def test_an_empty_article_keeps_its_row(embed, tmp_path):
    (tmp_path / "wiki").write_text("".join(f'<doc id="1">\n{text}</doc>\n' for text in ("", "cat", "", "dog")))
    assert [row["vector"] for row in embed(tmp_path / "wiki")] == [None, [3, 0], None, [0, 6]]


def test_a_field_that_comes_late_and_is_always_null_is_a_field(embed, tmp_path):
    file = save([{"text": "cat"}] * 200 + [{"text": "dog", "title": None}], tmp_path / "t.jsonl")
    assert embed(file, text_field=["title", "text"])[-1]["vector"] == [0, 6]


def test_numbers_that_no_column_holds_are_explained(embed, tmp_path, monkeypatch):
    monkeypatch.setattr(extents, "PACK_BYTES", 3000)
    (tmp_path / "in").mkdir()
    save([{"text": "cat", "n": 2**53 + 1}], tmp_path / "in/a.jsonl")
    save([{"text": "cat", "n": 1.5}], tmp_path / "in/b.jsonl")
    with pytest.raises(wvcore.UserError, match=r"9007199254740993.*as strings"):
        embed(tmp_path / "in")
    (tmp_path / "in/b.jsonl").write_text('{"text": "a"}\n{"text": "a", "n": %s}\n' % ("9" * 5000))
    with pytest.raises(wvcore.UserError, match=r"line 2: .* a number too long"):
        embed(tmp_path / "in")
