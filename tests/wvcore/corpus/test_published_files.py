"""Files as public data sets and other tools write them."""

import io
import json
import zipfile

import numpy as np
import pytest
from read_back import build, saved

import wvcore
from wvcore.core import UserError
from wvcore.corpus.input import extents, streams, zip_members
from wvcore.corpus.input.streams import zstd

RATINGS = {"columns": ["user", "item", "rating", "time"], "text_field": "item", "group_by": "user", "order_by": "time"}


@pytest.mark.parametrize(
    ("name", "content", "settings", "expected"),
    [
        ("ratings.dat", '1::7::4::20\n2::"8::1::5\n1::9::3::10', RATINGS | {"delimiter": "::"}, [["9", "7"], ['"8']]),
        ("u.data", "1\t7\t4\t20\n1\t9\t3\t10\n", RATINGS, [["9", "7"]]),
        ("log", "1 7 4 20\n1 9 3 10\n", RATINGS | {"delimiter": " "}, [["9", "7"]]),
        ("a.csv", '"0","a; b, c"\r\n"4","text"\r\n', {"columns": ["label", "text"]}, [["a", "b", "c"], ["text"]]),
        ("a.csv", "0;a, b\n4;c\n5;d\n", {"columns": ["label", "text"]}, [["a", "b"], ["c"], ["d"]]),
        ("a.csv", "label,text\n0,a\n", {"columns": ["label", "text"]}, [["a"]]),
        ("a.csv", "a, b\nc\n", {"columns": "text"}, [["a", "b"], ["c"]]),
        ("a.csv", "n\ttext\n1\ta,b\n", {"delimiter": r"\t"}, [["a", "b"]]),
        ("a.csv", "n,text\n1,\"['A', 'b']\"\n", {"text_field": "text[]"}, [["a", "b"]]),
        ("a.txt", "n¦text\n1¦a\n", {"delimiter": "¦"}, [["a"]]),
        ("a.csv", 'eggs, Oat milk,,\n"a,b"\n\ntea', {"format": "lists"}, [["eggs", "Oat milk"], ["a,b"], ["tea"]]),
        ("a.tsv", "a,b\tc\n", {"format": "lists"}, [["a,b", "c"]]),
        ("a.txt", "A b;c\n", {"format": "lists", "delimiter": ";"}, [["A b", "c"]]),
        ("a.csv", 'text,n\n"a,1\nb",2\n', {"escape": "none"}, [["a"], ["b"]]),
    ],
    ids=lambda value: ascii(value)[:14],
)
def test_a_setting_says_how_a_table_is_laid_out(tmp_path, name, content, settings, expected):
    built = build(saved(tmp_path / name, content), **settings)
    assert (built.contexts, built.summary["damaged"]) == (expected, [])


@pytest.mark.parametrize("block_bytes", [37, 1 << 20])
def test_sparks_own_csv_is_read_with_its_escape(tmp_path, spark, monkeypatch, block_bytes):
    items = ['say "a", b', "back\\slash", 'both \\" and, \\', '"', 'two\n"lines"', "\\\\server"] * 20
    frame = spark.session.createDataFrame([(0, item) for item in items], ["user", "item"])
    frame.coalesce(1).write.csv(str(tmp_path / "csv"), header=True)
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    assert build(tmp_path / "csv", text_field="item", group_by="user", escape="\\").contexts == [items]
    with pytest.raises(UserError, match=r"corpus\.escape"):
        build(tmp_path / "csv", text_field="item")


def test_a_large_table_without_quoting_is_divided_among_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr(extents, "PACK_BYTES", 1000)
    file = saved(tmp_path / "a.dat", "".join(f'{n}::"w{n} x\n' for n in range(500)))
    built = build(file, columns=["n", "text"], delimiter="::")
    assert built.lines == [f"w{n} x" for n in range(500)] and len(built.packs) > 1


@pytest.mark.parametrize(
    ("times", "time_format"),
    [
        (["2021-03-04 10:00:00 UTC", "2021-03-04 09:59:59.5 UTC"], None),
        (["9999-12-31", "2021-03-04"], None),
        (["2021-03-04T10:00:00Z", "2021-03-04 10:30:00+01:00"], None),
        (["10/1/2021 9:00", "9/30/2021 10:00"], "%m/%d/%Y %H:%M"),
        (["01022021", "02012021"], "%d%m%Y"),
        (["Wed Oct 10 20:19:24 +0000 2018", "Wed Oct 10 21:00:00 +0200 2018"], "%a %b %d %H:%M:%S %z %Y"),
    ],
)
def test_times(tmp_path, times, time_format):
    file = saved(tmp_path / "a.csv", f"user,time,text\n1,{times[0]},later\n1,{times[1]},earlier\n")
    events = {"group_by": "user", "order_by": "time", "where": {"time": {"min": "2018-01-01"}}}
    assert build(file, **events, time_format=time_format).lines == ["earlier later"]
    if time_format:
        with pytest.raises(UserError, match=r"corpus\.time_format"):
            build(file, **events)
        with pytest.raises(UserError, match="is not a format"):
            build(file, **events, time_format="%Q")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", '"0","some words"\n"4","more"\n', r"corpus\.columns"),
        ("ratings.dat", "1::7::4::20\n2::8::1::5\n", 'corpus.delimiter = "::"'),
        ("a.conllu", "# text = a\n" + "1\ta\ta\tDET\tDT\t_\t2\tdet\t_\t_\r\n" * 3, "is CoNLL-U"),
        ("train.txt", "-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\nrejects VBZ B-VP O\n", "its tags"),
        ("train.txt", f"__label__1 {'word ' * 3000}\n" * 2, "__label__"),
        ("a.txt", "Rome S-location\nis O\nold O\n", "its tags"),
        ("a.txt", "the\tDET\nriver\tNOUN\n", "its tags"),
        ("a.txt", "good film __label__1\nbad __label__0\n", "__label__"),
        ("a.csv", 'n,text\n1,[]\n2,"[SKU-1, Red Wine]"\n3,"{a,b}"\n', "lists that were saved as text"),
        ("a.txt", "['a', 'b']\n['c']\n", "printed Python lists"),
        ("a.csv", "n,text\n1,\"['SKU-1', 'Red Wine']\"\n", "lists that were saved as text"),
        ("a.csv", 'n,text\n1,"[1, 2]"\n2,[3 4]\n', "lists that were saved as text"),
    ],
    ids=lambda value: ascii(value)[:14],
)
def test_structure_is_not_read_as_prose(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        build(saved(tmp_path / name, content))
    assert build(tmp_path, format="text").counts


def test_a_flat_list_of_words_is_refused(tmp_path, wv):
    words = ("the well-worn path goes down to a river and on over the hills " * 50).split()
    with pytest.raises(UserError, match="Nearly every text or line is one token"):
        wvcore.train(words)
    file = saved(tmp_path / "a.txt", "\n".join(words))
    assert "one token" in wv("check", "--input", file).err
    for command in (["check"], ["run", "--in-process"]):
        assert wv(*command, "--input", file, "--out", tmp_path / "out", "--set", "corpus.context=paragraph").status == 0


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_half_an_emoji_costs_only_that_half(tmp_path, name):
    records = [{"text": "a b \ud83d", "other": "\udca9"}, {"text": "c \ud83d\ude00 \\ud83d"}]
    built = build(
        saved(tmp_path / name, json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records)))
    )
    assert [line[:3] for line in built.lines] == ["a b", "c u"]
    assert built.summary["dropped"] == {"halves of an emoji or other character (lone surrogates)": 2}


def test_a_long_zstd_window(tmp_path):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    content = compressor.compress(b'{"body": "a b"}\n' * 3) + compressor.flush()
    with pytest.raises(zstd.ZstdError):
        zstd.decompress(content)
    assert build(saved(tmp_path / "RC_2024-01.zst", content), text_field="body").lines == ["a b"] * 3


def zipped(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def test_a_zip_is_read_as_a_folder_and_once(tmp_path):
    members = {"d/b.csv": "text\nb\n", "d/a.jsonl": '{"text": "a"}', "d/README": "no", "__MACOSX/d/._a": "no", "e/": ""}
    built = build(saved(tmp_path / "in/d.zip", zipped(members)))
    assert (built.lines, built.summary["files_passed_over"], built.summary["files"]) == (["a", "b"], 2, 2)
    saved(tmp_path / "in/text8.zip", zipped({"text8": "c"}))
    assert build(tmp_path / "in").lines == ["a", "b", "c"]
    saved(tmp_path / "in/text8", "c")
    saved(tmp_path / "in/d/a.txt", "a")
    assert build(tmp_path / "in").lines == ["a", "c"]


def test_a_bad_zip_is_refused(tmp_path, monkeypatch):
    content = zipped({"a": " ".join(map(str, range(5000)))})
    for broken in (content[:-30], content[:500] + b"\0" * 9 + content[509:]):
        with pytest.raises(UserError, match="damaged zip"):
            build(saved(tmp_path / "a.zip", broken))
    monkeypatch.setattr(zip_members, "EXPANSION_FREE_BYTES", 1000)
    with pytest.raises(UserError, match="max_expansion"):
        build(saved(tmp_path / "a.zip", zipped({"a": "a " * 1_000_000})))


@pytest.fixture
def news(tmp_path):
    for number in range(300):
        saved(tmp_path / f"news/{number:03}.txt", "a title\n\nit costs £5\nor so\n")
    return tmp_path / "news"


def test_damage_is_judged_over_the_source_by_run_and_check_alike(news, wv):
    saved(news / "000.txt", "a title\n\nit costs £5\n".encode("cp1252"))
    built = build(news)
    assert (built.counts["title"], built.counts["costs"], len(built.summary["damaged"])) == (300, 299, 1)
    assert wv("check", "--input", news).status == 0
    for number in range(1, 20):
        saved(news / f"{number:03}.txt", "a title\n\nit costs £5\n".encode("cp1252"))
    with pytest.raises(UserError, match=r"20 of 1,160 records.*000\.txt, line 3.*corpus\.encoding"):
        build(news, out=news.parent / "out")
    assert wv("check", "--input", news).status == 2
    assert build(news, out=news.parent / "out", max_damaged=0.1).summary["packs_reused"] == 1


@pytest.mark.parametrize(
    ("text", "encoding"), [("这是 中文\n" * 3, "gbk"), (("plain words\n" * 9 + "café\n") * 10, "cp1252")]
)
def test_a_whole_file_in_another_encoding_is_named_however_large_the_source(news, text, encoding):
    saved(news / "other.txt", text.encode(encoding))
    with pytest.raises(UserError, match=r"other\.txt: .*corpus\.encoding"):
        build(news)


def test_check_fails_on_the_part_of_a_large_file_that_it_read(tmp_path, wv, monkeypatch):
    monkeypatch.setattr("wvcore.run.estimates.BLOCK_BYTES", 1000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1000)
    lines = np.where(np.arange(9000) % 20, '{"text": "a b"}\n', "{cut\n")
    done = wv("check", "--input", saved(tmp_path / "a.jsonl", "".join(lines[1:])))
    assert done.status == 2 and "not valid JSON" in done.err and "of 8,999" not in done.err


def test_check_fails_on_what_else_would_stop_the_run(tmp_path, wv):
    assert "No word read occurs 5 times" in wv("check", "--input", saved(tmp_path / "a.txt", "a b\n")).err
    done = wv("check", "--input", saved(tmp_path / "a.txt", "a b\n" * 9), "--set", f"evaluation.files={tmp_path}/no")
    assert done.status == 2


@pytest.mark.parametrize(
    ("content", "settings", "status"),
    [
        ("word\n" * 2500 + "a whole sentence of words\n" * 2500, [], 0),
        ("a whole sentence of words\n" * 2100 + "word\n" * 40_000, [], 2),
        ("milk;tea\n" * 200 + "1,5\n", ["format=lists"], 2),
        ("user,text\n" + "".join(f"{n},item\n" for n in range(9)), ["group_by=user"], 2),
        ("the cat\nthe dog\n" * 9, ["drop_words=the"], 2),
    ],
    ids=range(5),
)
def test_check_and_run_agree_on_whether_there_are_pairs(tmp_path, wv, content, settings, status):
    flags = ["--input", saved(tmp_path / "a", content), "--out", tmp_path / "out", "--set", "models.sgns.epochs=1"]
    for command in (["check"], ["run", "--in-process"]):
        done = wv(*command, *flags, *(f"--set=corpus.{one}" for one in settings))
        assert (done.status, "training pair" in done.err) == (status, bool(status))
