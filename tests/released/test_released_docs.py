"""What the manual of wvcore 0.1.0 showed keeps working: its commands, run files and Python names."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from examples_files import TOPICS, write, write_examples_files

import wvcore
from wvcore.run.run_file import load_settings

EXAMPLES = (Path(__file__).with_name("0.1.0") / "examples.md").read_text()


def blocks(*languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", EXAMPLES, re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(program):
    lines = [line for text in blocks("", "sh") for line in text.splitlines()]
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{program} ")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_examples_files()
    return tmp_path


def test_the_commands_and_the_python_examples(wv, folder):
    # `wv schedule` never ends. Its flags are those of tests/pipelines/test_scheduled.py, where a server fires it.
    shown = sorted(commands("wv"), key=lambda arguments: {"run": 0, "import": 2, "prune": 3}.get(arguments[0], 1))
    assert len(shown) == 18
    for arguments in [one for one in shown if one[0] != "schedule"]:
        done = wv(*arguments)
        assert done.status == 0 and done.out, (arguments, done.err)
    assert pq.read_table("embedded").column_names == ["title", "body", "vector", "vector_tokens"]
    assert pq.read_table("neighbors").column_names == ["word", "rank", "neighbor", "similarity"]

    for code in blocks("python"):
        exec(code, names := {})
        assert names["vectors"].neighbors("king", k=1)[0][0] in ("queen", "man", "woman")
    stages = wvcore.load("out/models/svd").model.manifest["stages"]
    query = blocks("sql")[0].replace("cooccurrence/KEY", stages["cooccurrence"]["address"])
    contexts = duckdb.sql(query.replace("vocab/KEY", stages["vocab"]["address"])).fetchall()
    assert {word for word, _ in contexts} == set(TOPICS[2].split())


@pytest.mark.parametrize("text", blocks("toml"), ids=range(len(blocks("toml"))))
def test_the_run_files(wv, folder, text):
    write("run.toml", text)
    table = tomllib.loads(text)
    if "master" in table.get("spark", {}):
        # These name a cluster, so they go as far as the command that would be submitted.
        assert f"--master {table['spark']['master']}" in wv("submit", "run.toml").out
        return
    # A block that shows one section is given what the others would say.
    more = [] if "corpus" in table else ["--input", "data"]
    if "gates" in table and "evaluation" not in table:
        more += ["--model", "sgns", "--model", "glove", "--set", "evaluation.files=eval"]
    done = wv("run", "run.toml", *more, "--json")
    assert done.status == 0, done.err
    assert all(model["promoted"] for model in json.loads(done.out)["models"].values())


def test_the_entry_script_takes_a_run_file_of_ones_own(wv, folder):
    write("run.toml", 'corpus.input = "data"\n')
    assert wv("submit", "run.toml").status == 0
    (arguments,) = commands("spark-submit")
    command = [Path(sys.executable).with_name("spark-submit"), *(one.replace("yarn", "local[1]") for one in arguments)]
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert pq.read_table(next(folder.glob("out/vocab/*")))["count"].to_numpy().sum() == 16_000


def test_the_work_pools_flow():
    module, _, name = re.search(r"entrypoint: (\S+)", blocks("yaml")[0])[1].rpartition(".")
    flow = getattr(import_module(module), name)
    assert (flow.name, list(flow.parameters.properties)) == ("wvcore", ["run_file", "folder"])


def test_the_python_names_in_the_prose(folder, spark):
    from jobs.tables import spool_frame
    from wvcore.core import Location
    from wvcore.corpus.input.settings import CorpusSettings
    from wvcore.vectors import UnknownWordError

    options = {"seed": 2, "threads": 1, "max_size": 12, "tokenizer": {"kind": "whitespace"}, "phrases": {}}
    vectors = wvcore.train(Path("corpus.txt").read_text().splitlines(), **options)
    assert vectors.matrix.shape == (len(vectors.words), 100) == (12, 100)
    first, second, third = vectors.words[:3]
    assert [word for word, _ in vectors.neighbors(first, 5, among=[second], top=9, min_similarity=-1)] == [second]
    assert len(vectors.analogy(first, second, third, k=2, top=9, method="mul")) == 2
    assert vectors.embed([first], weighting="frequency")[0] == pytest.approx(vectors[first])
    assert vectors.embed_and_count([f"{first} zzz"])[1].tolist() == [1]
    with pytest.raises(UnknownWordError) as unknown:
        vectors["zzz"]
    assert isinstance(unknown.value, KeyError) and issubclass(wvcore.UserError, ValueError)

    frame = spark.session.createDataFrame([("a raw sentence",)], ["body"])
    settings = spool_frame(frame, CorpusSettings(text_field="body"), Location.of("out"))
    assert pq.read_table(settings.input[0]).to_pylist() == [{"body": "a raw sentence"}]


FLAGS = {
    "run": "--input --out --model --set --json --verbose",
    "check": "--input --out --model --set --json",
    "schedule": "--cron --timezone --name --port --verbose",
    "submit": "--input --out --model --set --to --pack --until --run",
    "neighbors": "-k --top --among --min-similarity --all --to --approximate --recall --master --json",
    "analogy": "-k --top --method --json",
    "eval": "--encoding --candidates --match-case --sections --json",
    "inspect": "-k --probe --ppmi-to --min-weight --json",
    "embed": "--text-field --to --column --weighting --encoding --format --master --json",
    "export": "--format --to --top --unit --float16 --vectors --min-similarity -k --unfit",
    "import": "--out --name --tokenizer --lowercase --no-lowercase",
    "versions": "--json",
    "diff": "-k --eval --top --among --json",
    "promote": "--json",
    "verify": "--json",
    "prune": "--keep --dry-run --json",
}


@pytest.mark.parametrize("command", FLAGS)
def test_the_flags_in_the_tables(wv, command):
    assert set(FLAGS[command].split()) <= set(re.findall(r"--?[\w-]+", wv(command, "--help").out))


WINDOWED = "dim=8 window=3 shrink_windows=false epochs=1 learning_rate=0.1 loss=negative negatives=5 noise_power=0.75"
WINDOWED += " sample=0 weight_decay=0 vectors=half init_from=a replay=0.1 distributed=true replicas=2 merges=2"
COUNTED = "dim=8 window=3 symmetric=false weighting=linear sample=0 memory_mb=64"
SETTINGS = {
    "": "out=o seed=2 threads=1 checkpoint_seconds=5 vocab.min_count=2 vocab.max_size=9",
    "corpus.": "table=t format=csv encoding=cp1252 text_field=a context=record group_by=g order_by=o max_damaged=0.5"
    " max_expansion=9 deduplicate=lines keep_words=a drop_words=b keep_words_file=k drop_words_file=d"
    " where.a.not_equals=x where.b.min=1 where.b.max=2 where.c.last_days=3",
    "tokenizer.": "kind=japanese lowercase=false turkish=true keep_markup=true",
    "phrases.": "score=mikolov threshold=5 min_count=2 passes=2 delimiter=+",
    "bpe.": "tokenizer=tokenizer.json",
    "models.sgns.": WINDOWED,
    "models.cbow.": WINDOWED,
    "models.fasttext.": f"{WINDOWED} architecture=skipgram min_n=2 max_n=4 buckets=99",
    "models.glove.": f"{COUNTED} x_max=5 alpha=1 epochs=1 learning_rate=0.1 decay=false adagrad=coordinate"
    " vectors=word init_from=a",
    "models.svd.": f"{COUNTED} shift=2 smoothing=1 exponent=1 iterations=2",
    "evaluation.": "files=e encoding=cp1252 candidates=9 match_case=true holdout=0.1 k=3",
    "gates.": "min_score=0 max_score_drop=0 max_token_drop=0 max_vocabulary_drop=0 min_neighbor_overlap=0 min_cosine=0",
    "alignment.": "enabled=false",
    "exports.": "format=synonyms name=n models=sgns top=5 unit=true vectors=word unfit=drop min_similarity=0.5 k=2",
    "neighbors.": "k=2 top=5 min_similarity=0.5 approximate=true recall=0.5 name=n models=sgns distributed=true",
    "spark.": "master=yarn launch=submit ship_package=false share_credentials=false wait_seconds=5",
    "storage.": "cache_gb=1 cache_folder=c",
}


@pytest.mark.parametrize("section", SETTINGS)
def test_the_settings_in_the_tables(section):
    assert load_settings(overrides=[section + one for one in SETTINGS[section].split()]) != load_settings()
