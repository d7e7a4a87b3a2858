import os

import fsspec
import pytest
from read_back import build, saved

from wvcore.core import LocalRunner, UserError
from wvcore.corpus.input import extents


def test_any_name_is_read_once(tmp_path):
    names = ["b[1].txt", "b1.txt", "a:b c.txt", "_notes", "deep/er/ü%20#?.txt", os.fsdecode(b"\xff.txt")]
    for number, name in enumerate(names):
        saved(tmp_path / name, f"w{number}")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "same.txt").symlink_to(tmp_path / "b1.txt")
    assert build([tmp_path, tmp_path / "b1.txt"]).counts == {f"w{number}": 1 for number in range(6)}
    assert build(tmp_path / "b[1].txt").lines == ["w0"]
    assert build(tmp_path / "**" / "ü*").lines == ["w4"]


def test_what_is_passed_over_is_listed(tmp_path):
    others = {".hidden": "h", "_SUCCESS": "", "a.txt.md5": "00", "image.bin": "\0\1", "page.html": "<html>x"}
    for name, content in (others | {"a.txt": "a"}).items():
        saved(tmp_path / name, content)
    os.mkfifo(tmp_path / "pipe")
    built = build(tmp_path)
    assert built.lines == ["a"]
    assert {os.path.basename(one["file"]) for one in built.summary["passed_over"]} == {*others, "pipe"}
    assert build([tmp_path, tmp_path / ".hidden"]).lines == ["h", "a"]


UNFINISHED = ["x.txt.tmp", "x.TMP", "x.txt.tmp.4711", "x.part", "x.partial", "x.crdownload", "x.inprogress"]
UNFINISHED += ["x.filepart", "x.txt._COPYING_", "x.txt_.gstmp", "#x.txt#", ".x.txt.Gq3xZ1", "day_$folder$", "_tmp.0_0"]


def test_unfinished_files_are_passed_over_unless_they_are_asked_for(tmp_path):
    real = ["corpus.part1", "part-00000", "x.part.txt", "x.tmp.txt", "tmp/x.txt", "counterpart", "x.template"]
    for name in [*UNFINISHED, *real]:
        saved(tmp_path / name, "real" if name in real else "half")
    built = build(tmp_path)
    assert built.counts == {"real": len(real)} and built.summary["files_passed_over"] == len(UNFINISHED)
    assert build(tmp_path / "x.txt.tmp").lines == build(tmp_path / "*.part").lines == ["half"]

    saved(tmp_path / "_temporary/0/x.txt", "half")
    assert build(tmp_path / "**/x.txt").lines == ["real"]
    assert build(tmp_path / "_temporary/*/*").lines == ["half"]


@pytest.mark.parametrize("store", ["", "local://"])
@pytest.mark.parametrize("inside", ["", "/data", "/data/day=1", "/data/*/*.parquet", "/**/*.parquet", "/*"])
@pytest.mark.parametrize(
    "log",
    [
        "metadata/v2.metadata.json",
        "metadata/00001-9c12d441-03fe-4693-9a96-a0705ddf69c1.gz.metadata.json",
        "_delta_log/00000000000000000000.json",
        ".hoodie/hoodie.properties",
    ],
)
def test_no_part_of_a_versioned_table_is_taken_for_a_folder_of_files(tmp_path, log, inside, store):
    saved(tmp_path / log, "{}")
    saved(tmp_path / "data/day=1/old.parquet", "")
    with pytest.raises(UserError, match=f"{tmp_path} is a versioned table.*corpus.table"):
        build(f"{store}{tmp_path}{inside}")


def test_a_tables_file_may_be_named_and_other_metadata_makes_no_table(tmp_path):
    saved(tmp_path / "metadata/books.metadata.json", "{}")
    file = saved(tmp_path / "data/part-0", "a")
    assert build(file.parent).lines == ["a"]
    saved(tmp_path / "metadata/v1.metadata.json", "{}")
    assert build(file).lines == ["a"]


def test_output_inside_the_input_is_not_read(tmp_path):
    saved(tmp_path / "a.txt", "a")
    first = build(tmp_path, out=tmp_path / "out")
    for name in (tmp_path, tmp_path / "**"):
        assert build(name, out=tmp_path / "out").stage.key == first.stage.key
    with pytest.raises(UserError, match="both the input and the output"):
        build(tmp_path, out=tmp_path)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("absent", {}, "does not exist"),
        ("*.none", {}, "no file matches"),
        ("hollow", {}, "holds no file"),
        ("a.txt", {"encoding": "utf-9"}, "not a known encoding"),
        ("a.txt", {"encoding": "hex"}, "not a known encoding"),
        ("a.txt", {"where": {"year": 1}}, "text without fields"),
        ("a.txt", {"drop_words_file": "absent"}, "word list"),
    ],
)
def test_early_refusals(tmp_path, name, settings, message):
    (tmp_path / "hollow").mkdir()
    saved(tmp_path / "a.txt", "a")
    with pytest.raises(UserError, match=message):
        build(tmp_path / name, **settings)


def test_input_and_output_on_a_store(tmp_path):
    store, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    store.pipe({f"{root}/in/a.txt": b"a", f"{root}/in/sub/b[1].csv": b"text,n\nb,1\n"})
    assert build(f"{root}/in", out=f"{root}/out").lines == ["a", "b"]
    assert build(f"{root}/in", out=f"{root}/out").summary["packs_reused"] == 1
    assert build(f"{root}/in/**/*.csv").lines == ["b"]
    store.rm(root, recursive=True)


def test_small_files_share_tasks():
    from wvcore.core import Location
    from wvcore.corpus.input.listing import InputFile

    files = [InputFile(Location(f"/in/{number}.txt"), 500, "", False) for number in range(100_000)]
    assert len(extents.group_extents(extents.extents_of(files))) < 20


def test_only_new_and_displaced_files_are_tokenized_again(tmp_path, monkeypatch):
    monkeypatch.setattr(extents, "PACK_BYTES", 8500)
    folder, out = tmp_path / "in", tmp_path / "out"
    for name in "bcdefg":
        saved(folder / name, name)

    def rebuilt():
        built = build(folder, out=out)
        assert built.counts == build(folder).counts
        return built.summary["packs_reused"], built.summary["packs"]

    assert rebuilt() == (0, 3)
    saved(folder / "a", "new")
    assert rebuilt() == (3, 4)
    saved(folder / "d", "changed")
    assert rebuilt() == (3, 4)
    (folder / "g").unlink()
    assert rebuilt() == (3, 4)
    assert build(folder, out=out, tokenizer={"lowercase": False}).summary["packs_reused"] == 0


def test_packs_have_the_same_bytes_wherever_they_are_made(tmp_path, monkeypatch, spark):
    monkeypatch.setattr(extents, "PACK_BYTES", 5000)
    file = saved(tmp_path / "a.txt", "".join(f"Wörd {number}\n" for number in range(2000)))
    made = []
    for out, runner in ((tmp_path / "one", LocalRunner(1)), (tmp_path / "two", spark)):
        build(file, out=out, runner=runner)
        made.append({path.relative_to(out): path.read_bytes() for path in out.glob("tokens/**/*.*")})
    assert made[0] == made[1]
    assert len(made[0]) > 9
