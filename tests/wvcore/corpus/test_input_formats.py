import bz2
import csv
import gzip
import io
import json
import lzma
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from read_back import build, saved

from wvcore.core import UserError
from wvcore.corpus.input import extents, streams
from wvcore.corpus.input import open_extent as opened
from wvcore.corpus.input.formats import delimited


def as_table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def as_parquet(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def records(texts):
    return [{"id": number, "text": text, "label": "secret"} for number, text in enumerate(texts)]


def rows(texts):
    return [("id", "text", "label"), *(record.values() for record in records(texts))]


FORMATS = {
    "a.txt": lambda texts: "\n\n".join(texts).encode(),
    "a.jsonl": lambda texts: as_lines(records(texts)),
    "wiki_01": lambda texts: as_lines(records(texts)),
    "compact.json": lambda texts: json.dumps(records(texts)).encode(),
    "indented.json": lambda texts: json.dumps(records(texts), indent=1, ensure_ascii=False).encode(),
    "a.csv": lambda texts: as_table(rows(texts)),
    "titled.csv": lambda texts: b"\xef\xbb\xbfExport, final;;\r\n\r\n" + as_table(rows(texts), delimiter=";"),
    "a.tsv": lambda texts: as_table(rows(texts), delimiter="\t"),
    "a.parquet": lambda texts: as_parquet({"text": texts, "label": ["secret"] * len(texts)}, row_group_size=20),
    "wiki_00": lambda texts: "".join(f'<doc id="1" title="T>">\n{text}<br>\n</doc>\n' for text in texts).encode(),
}
COMPRESSIONS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSIONS)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_tokens(tmp_path, name, suffix):
    content = COMPRESSIONS[suffix](FORMATS[name](['Café, "one"; two\nthree\t4', "हिन्दी five"]))
    built = build(saved(tmp_path / (name + suffix), content))
    assert built.lines == ["café one two", "three 4", "हिन्दी five"]


@pytest.mark.parametrize("context", ["line", "paragraph"])
@pytest.mark.parametrize("name", FORMATS)
def test_cutting_a_file_loses_and_doubles_nothing(tmp_path, monkeypatch, name, context):
    generator = random.Random(1)
    texts = [f'é{number}, "x", y\nb,c{" w" * generator.randrange(40)}' for number in range(300)]
    file = saved(tmp_path / name, FORMATS[name](texts))
    whole = build(file, context=context)
    monkeypatch.setattr(extents, "PACK_BYTES", 3100)
    monkeypatch.setattr(delimited, "CUT_STEP", 600)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 97)
    cut = build(file, context=context)
    assert cut.contexts == whole.contexts
    assert len(whole.contexts) == (600 if context == "line" else 300)
    assert name.endswith(".json") or sum(pack.tokens > 0 for pack in cut.packs) > 1


@pytest.mark.parametrize("suffix", list(COMPRESSIONS)[1:])
def test_archives_in_parts_are_read_and_truncated_ones_refused(tmp_path, suffix):
    compress = COMPRESSIONS[suffix]
    assert build(saved(tmp_path / f"a{suffix}", compress(b"a\n") + compress(b"b\n"))).lines == ["a", "b"]
    content = compress(" ".join(map(str, range(50_000))).encode())
    for size in (0, 12, len(content) // 2, len(content) - 1):
        with pytest.raises(UserError, match=f"cut{suffix}"):
            build([saved(tmp_path / f"cut{suffix}", content[:size]), tmp_path / f"a{suffix}"])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["a.txt", "a.csv", "indented.json"])
def test_other_encodings_are_named_never_guessed(tmp_path, name, encoding):
    file = saved(tmp_path / name, FORMATS[name](["Café crème"]).decode().encode(encoding))
    assert build(file, encoding=encoding).lines == ["café crème"]
    with pytest.raises(UserError, match=r"corpus\.encoding"):
        build(tmp_path)


@pytest.mark.parametrize(
    ("name", "head", "good", "bad", "reason"),
    [
        ("a.txt", b"x\n", b"x\n", b"caf\xe9\n", "not valid utf-8"),
        ("a.jsonl", b"\n", b'{"text": "x"}\n', b'{"text": "cut\n', "not valid JSON"),
        ("a.jsonl", b"\n", b'{"text": "x"}\n', b'{"text": "\xe9"}\n', "not valid utf-8"),
        ("a.jsonl", b"\n", b'{"text": "x"}\n', b'{"text": {"key": "y"}}\n', "a field holds an object, not text"),
        ("a.jsonl", b"\n", b'{"text": "x"}\n', b"[" * 5000 + b"\n", "not valid JSON"),
        ("a.csv", b"text,n\n", b"x,1\n", b"y,1,2\n", "the wrong number of cells"),
        ("a.csv", b"text,n\n", b'"x",1\n', b'"y,1\n', "a quote is not closed where its cell ends"),
        ("a.csv", b"text,n\n", b"x,1\n", b"caf\xe9,1\n", "not valid utf-8"),
    ],
)
def test_damage_is_located_and_then_refused(tmp_path, monkeypatch, name, head, good, bad, reason):
    file = saved(tmp_path / name, head + good * 900 + bad + good * 50)
    monkeypatch.setattr(extents, "PACK_BYTES", file.stat().st_size // 2 + 1)
    built = build(file)
    assert built.counts == {"x": 950 + (name == "a.txt")}
    assert built.summary["dropped"] == {f"damaged records ({reason})": 1}
    assert [(one["file"], one["at"]) for one in built.summary["damaged"]] == [(str(file), "line 902")]
    with pytest.raises(UserError, match=rf"(?s){name}.*max_damaged.*line 7: {reason}"):
        build(saved(file, head + good * 5 + bad + good * 5))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"id": 1, "meta": {"body": "x"}}', "found are: 'id', 'meta.body'"),
        ("a.csv", "type,body\nimage,x\ntext,y\ntext,z\n", "found are: 'type', 'body'"),
        ("a.csv", "text,text\nx,y\n", "2 columns named"),
        ("a.parquet", as_parquet({"meta": [{"body": "x"}]}), "found are: 'meta.body'"),
        ("a.parquet", as_parquet({"text": ["x"]})[:-9], "truncated"),
        ("a.json", '[{"text": "a"},\n{"text": "b"}', "never closes"),
        ("a.json", '[{"text": "a"},\n{"text": b}]', "line 2: not valid JSON"),
        ("dump.xml", '<mediawiki xmlns="x"><page>', "WikiExtractor"),
        ("page.html", "<html><p>x", "markup"),
        ("paper.pdf", "%PDF-1.4 x", "binary"),
        ("word.txt", "a" * 13_000_000, "no space or line break"),
        ("open.csv", 'id,text\n1,"' + "a\n" * 1_100_000, "line 2, has a record of over"),
        ("marks.txt", "... !!!", "no word"),
        ("empty.txt", "", "empty"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_refusals_name_their_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        build(saved(tmp_path / name, content))


def test_a_decompression_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_FREE_BYTES", opened.HEAD_BYTES)
    file = saved(tmp_path / "a.bz2", bz2.compress(b"a " * 100_000))
    with pytest.raises(UserError, match="max_expansion"):
        build(file)
    assert build(file, max_expansion=10**6).counts == {"a": 100_000}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", 'text\tn\n"a b\tno\nc"\tno\n"d" e\tno\n', ["a b", "c", "d e"]),
        ("a.csv", 'n, Text \n1, "a, b"\n2,5" disk\nn, Text \n\n,\n3,c,,', ["a b", "5 disk", "c"]),
        ("a.csv", 'text\na, b\n"c\nd"\n', ["a b", "c", "d"]),
        ("a.csv", 'text\n"a," b\nc\n', ["a b", "c"]),
        ("a.jsonl", '{"text": "a"}{"text": "b"}\n{"text": "c"}', ["a", "b", "c"]),
        ("a.jsonl", '{"text": [["A", "b"], ["c"]]}', ["A b c"]),
        ("a.jsonl", '{"text": [123456789012.0, 1.0]}', ["123456789012 1"]),
        ("a.parquet", as_parquet({"text": [123456789012.0, float("nan")]}), ["123456789012"]),
        ("walks", "[1,2]\n[3,4]\n", ["1 2", "3 4"]),
        ("wiki_00", '<doc id="1">\na formula_12 b\n{| style="margin:0"\n</doc>', ["a b"]),
        ("a.csv", "n,text\r1,a\r2,b", ["a", "b"]),
        ("a.jsonl", '{"text": "a"}\nnull\n{"text": 7}\n{}\n"b"', ["a", "7", "b"]),
        ("a.jsonl", '{"text": "a"}\nnull\n{"text": "b"}', ["a", "b"]),
        ("a.jsonl", '{"text": "<b>a</b>"},\n{"text": "b&nbsp;c"}', ["a", "b c"]),
        ("a.json", '["a b", "c"]', ["a b", "c"]),
        ("a.json", '{\n "text": "a"\n}\n{\n "text": "b"\n}', ["a", "b"]),
        ("a.parquet.gzip", as_parquet({"text": pa.array([b"a", None]).dictionary_encode()}), ["a"]),
        ("wiki_00", '{"id": "1", "url": "w?curid=1", "text": "a &lt;ref&gt;b &amp;amp; c"}', ["a b c"]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_files_as_they_are_really_saved(tmp_path, name, content, expected):
    assert build(saved(tmp_path / name, content)).lines == expected


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_nested_fields_and_token_lists(tmp_path, name):
    data = [
        {"q": {"body": "A b"}, "chat": [{"say": "C"}, {"say": "D"}], "items": ["Red Wine", "x"], "ids": [10, 2]},
        {"q": None, "chat": [{"say": "E"}], "items": [], "ids": [2]},
    ]
    file = saved(tmp_path / name, as_lines(data) if name == "a.jsonl" else as_parquet(pa.Table.from_pylist(data)))
    assert build(file, text_field="q.body").lines == ["a b"]
    assert build(file, text_field=["q.body", "chat.say"]).lines == ["a b", "c", "d", "e"]
    assert build(file, text_field=["q.body", "chat.say"], context="record").lines == ["a b c d", "e"]
    assert build(file, text_field="items[]").lines == ["red wine", "x"]
    assert build(file, text_field="ids").contexts == [["10", "2"], ["2"]]
    baskets = build(file, text_field="items")
    assert (baskets.contexts, baskets.summary["tokenizer"]["kind"]) == ([["Red Wine", "x"]], "verbatim")
    with pytest.raises(UserError, match="no field 'typo'"):
        build(file, text_field=["q.body", "typo"])


@pytest.mark.parametrize(
    ("name", "fields", "markup"),
    [
        ("gsm8k_test.jsonl", ["question", "answer"], "u2019"),
        ("wikiextractor_doc_de", "text", "onlyinclude"),
        ("wikiextractor_doc_en", "text", "doc"),
        ("wikiextractor_json_en", "text", "url"),
        ("wikipedia_articles.csv", "content", "https"),
        ("wikipedia_json_array.json", "text", "url"),
    ],
)
def test_real_files(shared_data, name, fields, markup):
    built = build(shared_data / "raw" / name, text_field=fields)
    assert built.summary["tokens"] > 30_000
    assert not built.summary["damaged"]
    assert built.counts[markup] < 3
    assert "curid" not in built.counts
