import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from read_back import Built, build, saved

from wvcore.core import Location, UserError
from wvcore.corpus.input.batch import Batch
from wvcore.corpus.tokenizing import encoder
from wvcore.corpus.tokenizing.from_memory import MemoryStage
from wvcore.text import words
from wvcore.text.tokenizer import Tokenizer, as_strings

TEXT = st.text("aI1Σİı.,'’_- \n\r\t\xa0\xad\u0301\u200c<½™北ーकि\0", max_size=30)


def slow_tokens(line, kind):
    """The rules applied to a whole line, with no chunks."""
    if kind == "whitespace":
        return line.split()
    return [words.lower(word, False) for word in words.find_words(words.normalize(line))]


@settings(max_examples=400)
@given(st.lists(TEXT, min_size=1, max_size=4), st.sampled_from(["unicode", "whitespace"]))
def test_chunking_changes_no_token(texts, kind):
    tokenizer = Tokenizer(kind, lowercase=kind == "unicode")
    coder = encoder.Encoder(tokenizer, "line")
    runs = coder.encode(Batch.of_documents(as_strings(texts)))
    spelled = np.array(coder.words.strings().to_pylist(), object)[runs.ids]
    found = [list(run) for run in np.split(spelled, runs.offsets[1:-1]) if len(run)]
    expected = [[slow_tokens(line, kind) for line in re.split("[\r\n]", text)] for text in texts]
    assert found == [line for lines in expected for line in lines if line]
    assert tokenizer.tokenize(texts).to_pylist() == [[word for line in lines for word in line] for lines in expected]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_contexts(tmp_path, end):
    file = saved(tmp_path / "book.txt", "\ufeffOne two\nthree.\n \xa0\n\nFour\n*\nfive\n".replace("\n", end))
    assert build(file).lines == ["one two", "three", "four", "five"]
    assert build(file, context="paragraph").lines == ["one two three", "four five"]
    assert build(file, context="record").lines == ["one two three four five"]


def test_a_context_never_joins_two_files(tmp_path):
    files = [saved(tmp_path / name, name) for name in "ab"]
    assert build(files, context="record").lines == ["a", "b"]


def test_a_long_line_is_one_context_across_blocks_and_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "SHARD_WORDS", 1000)
    line = [f"w{number:040d}" for number in range(150_000)]
    built = build(saved(tmp_path / "line.txt", " ".join(line) + "\nlast"))
    assert built.contexts == [line, ["last"]]
    assert len(built.packs[0].shards) > 1


def test_an_overlong_token_is_dropped_and_counted(tmp_path):
    built = build(saved(tmp_path / "a.txt", f"a {'x' * 4097} {'y' * 4096} {'x' * 4097} b"))
    assert built.contexts == [["a", "y" * 4096, "b"]]
    assert built.summary["dropped"] == {"tokens longer than 4096 bytes": 2}


def test_unsegmented_text_gets_a_warning(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("wvcore.core.progress.log.warning", warnings.append)
    assert build(saved(tmp_path / "zh.txt", "我爱北京")).lines == ["我 爱 北 京"]
    assert "tokenizer.kind" in warnings[0]


def in_memory(tmp_path, documents):
    return Built(MemoryStage(Location.of(tmp_path), documents, Tokenizer()))


def test_texts_in_memory(tmp_path):
    long = ["w" * 100] * 50_000
    built = in_memory(tmp_path, iter(["A b.\nC", "", " ".join(long)]))
    assert (built.contexts, built.summary["documents"]) == ([["a", "b"], ["c"], long], 2)


def test_token_lists_in_memory_are_verbatim(tmp_path):
    built = in_memory(tmp_path, [["New York", 7, None], np.array([1, 2]), ("Ünï",), []])
    assert built.contexts == [["New York", "7"], ["1", "2"], ["Ünï"]]
    assert built.summary["tokenizer"]["kind"] == "verbatim"
    assert built.summary["dropped"] == {"empty tokens": 1}


@pytest.mark.parametrize("documents", ["one string", [], [b"bytes"], [[1.5]], [None], ["\ud800"], ["text", ["list"]]])
def test_what_is_no_corpus_is_refused(tmp_path, documents):
    with pytest.raises(UserError):
        in_memory(tmp_path, documents)
