"""Files that change between two runs, or between a run's listing and its reading."""

import bz2
import gzip
import lzma
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from read_back import Built, build, saved

from wvcore.core import Location, digests, fingerprint
from wvcore.corpus.input.changes import InputChangedError
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.run.plan import corpus_stage
from wvcore.text.settings import TokenizerSettings


def text(words):
    return "".join(f"{word}\n" for word in words).encode()


def parquet(words):
    pq.write_table(pa.table({"text": words}), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


APPENDABLE = {
    "a.txt": text,
    "a.gz": lambda words: gzip.compress(text(words)),
    "a.bz2": lambda words: bz2.compress(text(words)),
    "a.xz": lambda words: lzma.compress(text(words)),
}
FORMATS = APPENDABLE | {
    "a.parquet": parquet,
    "events.csv": lambda words: b"text,user\n" + text(f"{w},{w}" for w in words),
}
LISTED = ["one", "two", "six"]


def listed(input, out, **corpus):
    return corpus_stage(Location.of(out), CorpusSettings(input=[str(input)], **corpus), TokenizerSettings())


def edit_keeping_mtime(file, content):
    before = file.stat()
    # Until the clock has ticked, the edit could not be told from the write before it.
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("words", [["one"], ["ten", "two", "six"], ["a", "longer", "list", "of", "words"]], ids=len)
def test_a_file_that_is_rewritten_after_listing_is_not_stored(tmp_path, name, words):
    settings = {"group_by": "user"} if name == "events.csv" else {}
    file, out = saved(tmp_path / name, FORMATS[name](LISTED)), tmp_path / "out"
    stage = listed(file, out, **settings)
    edit_keeping_mtime(file, FORMATS[name](words))
    with pytest.raises(InputChangedError, match=f"{name} .* after the input was listed.* Run again"):
        Built(stage)
    assert not list(out.rglob("_manifest.json"))
    assert build(file, out, **settings).lines == words


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_cut_short_is_not_called_damaged(tmp_path, name):
    file = saved(tmp_path / name, FORMATS[name](LISTED))
    stage, size = listed(file, tmp_path / "out"), file.stat().st_size
    os.truncate(file, size - 5)
    with pytest.raises(InputChangedError, match=f"shrank from {size} to {size - 5} bytes"):
        Built(stage)


def test_a_deleted_file_is_reported_through_spark(tmp_path, spark):
    stage = listed(file := saved(tmp_path / "a.txt", "one"), tmp_path / "out")
    file.unlink()
    with pytest.raises(InputChangedError, match="If it was deleted after the input was listed, run again"):
        Built(stage, spark)


@pytest.mark.parametrize("store", ["", "local://"])
@pytest.mark.parametrize("name", APPENDABLE)
def test_a_growing_file_is_read_as_far_as_it_was_listed(tmp_path, name, store):
    file, out = saved(tmp_path / name, APPENDABLE[name](LISTED)), tmp_path / "out"
    stage = listed(f"{store}{file}", out)
    with file.open("ab") as log:
        log.write(APPENDABLE[name](["more"]))
    assert Built(stage).lines == LISTED
    assert build(f"{store}{file}", out).lines == [*LISTED, "more"]


@pytest.mark.parametrize(("content", "said"), [(b"one", "shrank"), (b"ten two", "was rewritten")])
def test_a_file_that_is_replaced_on_a_store_is_not_stored(tmp_path, content, said):
    file = Location(f"memory://{tmp_path.name}/a.txt")
    file.write_bytes(b"one two")
    stage = listed(file.parent, tmp_path)
    file.write_bytes(content)
    with pytest.raises(InputChangedError, match=said):
        Built(stage)
    assert build(file.parent, tmp_path).lines == [content.decode()]
    file.parent.remove()


def test_a_longer_object_on_an_object_store_is_a_replacement(tmp_path, monkeypatch):
    describe = Location.describe
    monkeypatch.setattr(Location, "describe", lambda file: (found := describe(file)) | {"ETag": found.get("size")})
    stage = listed(f"local://{saved(tmp_path / 'a.txt', 'one')}", tmp_path / "out")
    saved(tmp_path / "a.txt", "ten two")
    with pytest.raises(InputChangedError, match="was rewritten"):
        Built(stage)


def test_a_file_that_was_only_written_is_known_by_its_mtime(tmp_path):
    file = saved(tmp_path / "a.txt", "one")
    (pack,) = build(file).packs
    assert pack.details["pieces"] == [fingerprint(str(file), 3, str(file.stat().st_mtime_ns), True, 0, 3)]
    assert Location.of(file).identity() == [str(file), 3, str(file.stat().st_mtime_ns)]


def test_an_edit_that_keeps_size_and_mtime_is_noticed_and_a_restored_copy_is_no_change(tmp_path, monkeypatch):
    read, digest = [], digests._digest
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(digests, "SETTLING_SECONDS", 0)
    monkeypatch.setattr(digests, "_digest", lambda file: read.append(file) or digest(file))
    file, out = saved(tmp_path / "a.txt", "one"), tmp_path / "out"
    identities = []
    for word in ("two", "six", "ten"):
        build(file, out)
        edit_keeping_mtime(file, word.encode())
        assert (built := build(file, out)).lines == [word]
        identities.append(tuple(Location.of(file).identity()))
    assert (len(set(identities)), len(read)) == (3, 3)

    file.chmod(0o600)
    assert listed(file, out).key == built.stage.key
    os.replace(shutil.copy2(file, tmp_path / "backup"), file)
    assert listed(file, out).key == built.stage.key
    next((tmp_path / "cache/wvcore/digests").iterdir()).write_text('{"cut sho')
    assert listed(file, out).key == built.stage.key
