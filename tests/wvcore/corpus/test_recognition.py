"""Plain text is never taken for another format, nor a table for plain text."""

import bz2
import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from read_back import build, saved

from wvcore.core import UserError
from wvcore.corpus.input import open_extent as opened
from wvcore.corpus.input import streams
from wvcore.corpus.input.formats import parquet_rows as parquet


@pytest.mark.parametrize(
    "start",
    [
        "[1] A note",
        '["Hello"]',
        '{"Hello": he said, and went on his way} to town',
        '{"key": 1} is an object',
        "{braces}",
        "<html> is the root tag",
        "<!DOCTYPE html> comes first",
        "<?xml version='1.0'?> comes first",
        "<mediawiki> opens a dump",
        "<doc id=5 is not closed",
        "<s> one </s>",
        "GIF89a is a format",
        "%PDF-1.4 opens a paper",
        "{\\rtf opens a letter",
        "a " * 128 + "gustar mucho",
        "Text, images and sound",
        "name\tage",
        "one stray \0 byte" + " a" * 600,
    ],
    ids=lambda start: ascii(start[:12]),
)
@pytest.mark.parametrize("name", ["a.txt", "corpus"])
def test_prose_is_read_as_prose(tmp_path, name, start):
    content = f"{start}\nIt rained, so we\tstayed.\nThen, we\tleft.\n"
    built = build(saved(tmp_path / name, content))
    assert built.contexts[0]
    assert built.lines[1:] == ["it rained so we stayed", "then we left"]


def test_an_archive_of_files_is_not_prose(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"), io.BytesIO())
    with pytest.raises(UserError, match="archive of files"):
        build(tmp_path / "a.tar.gz")


@pytest.mark.parametrize(
    ("name", "content", "field"),
    [
        ("part-00000", "id,text,label\n1,a b,no\n2,c,no\n", "text"),
        ("export.txt", "Id\tText\r\n1\ta b\r\n2\tc\r\n", "text"),
        ("export.txt", "Reviews, 2024\n\nid;body;price ($)\n1;a b;no\n2;c;no\n", "body"),
        ("a.psv", "body|n\na b|1\nc|2", "body"),
        ("xab", 'xt": "cut"}\n{"text": "a b"}\n{"text": "c"}\n', "text"),
        ("wiki_00", '<doc id="1">a b</doc>\n<doc id="2" title="x">c</doc>\n', "text"),
    ],
)
def test_records_under_any_name_give_only_their_text(tmp_path, name, content, field):
    assert build(saved(tmp_path / name, content), text_field=field, max_damaged=0.5).lines == ["a b", "c"]


def test_a_mistyped_field_does_not_make_a_table_prose(tmp_path):
    with pytest.raises(UserError, match="found are: 'id', 'body'"):
        build(saved(tmp_path / "export.txt", "id\tbody\n1\ta\n"), text_field="bdy")


def test_a_readme_is_passed_over_only_beside_tables(tmp_path):
    saved(tmp_path / "README.md", "about")
    saved(tmp_path / "data" / "train.jsonl", '{"text": "a"}')
    built = build(tmp_path)
    assert (built.lines, built.summary["files_passed_over"]) == (["a"], 1)
    saved(tmp_path / "guide.md", "b")
    assert build(tmp_path).lines == ["about", "a", "b"]


def test_a_repeated_sentence_may_expand_further_than_a_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_FREE_BYTES", opened.HEAD_BYTES)
    file = saved(tmp_path / "a.bz2", bz2.compress(b"the cat sat down\n" * 10_000))
    assert build(file).counts["cat"] == 10_000
    monkeypatch.setattr(streams, "EXPANSION_FREE_PROSE_BYTES", 100_000)
    with pytest.raises(UserError, match="max_expansion"):
        build(file)


def test_a_parquet_bomb_among_many_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "EXPANSION_FREE_BYTES", 100_000)
    pq.write_table(pa.table({"text": ["b"] * 100 + ["a" * 1_000_000]}), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(UserError, match="max_expansion"):
        build(tmp_path)
