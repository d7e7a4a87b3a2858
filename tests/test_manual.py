"""Every example in the README and in docs/ runs, in the order of its page."""

import re
import runpy
import shlex
import shutil
import tomllib
from contextlib import chdir
from pathlib import Path

import duckdb
import pytest
from examples_files import write, write_examples_files, write_guides_files

import wvcore

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These install, never end, or need a server or a cluster. tests/jobs, tests/pipelines and tests/released run them.
ELSEWHERE = ("make ", "pip ", "spark-submit ", "wv schedule ", "export PREFECT", "PREFECT_", "prefect ", "WV_FOLDER=")
SHOWN_ONLY = ("text", "json")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A working folder in which the models that the pages speak of have been trained."""
    with chdir(folder := tmp_path_factory.mktemp("manual")):
        write_examples_files()
        write_guides_files()
        models = {"sgns": {"epochs": 1}, "glove": {"epochs": 1}, "fasttext": {"epochs": 1, "dim": 8}}
        wvcore.run_pipeline({"corpus": {"input": "my-text"}, "models": models})
        wvcore.run_pipeline({"corpus": {"input": "my-text"}, "models": {"sgns": {"epochs": 2}}})
        wvcore.load("out/models/sgns").save("wikipedia/models/sgns")
        wvcore.train("histories.jsonl", "contrastive", text_field="items", epochs=1).save("out/models/contrastive")
    return folder


def run_commands(wv, text):
    for line in text.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "python":  # a benchmark, which takes minutes: see that it still has these flags
            script = ROOT / (f"{arguments[1].replace('.', '/')}/__main__.py" if arguments[0] == "-m" else arguments[0])
            assert all(flag.strip("-") in script.read_text() for flag in arguments if flag.startswith("--")), line
        elif not line.startswith(ELSEWHERE):
            done = wv(*arguments, *["--in-process"] * (arguments[0] == "run" and "--in-process" not in line))
            assert program == "wv" and done.status == 0 and done.out, (line, done.err)


def run_settings(wv, text):
    if named := re.match(r"# (\w+\.toml)\n", text):  # the page's own commands run it
        return write(named[1], text)
    write("run.toml", text)
    table = tomllib.loads(text)
    if "spark" in table:
        assert f"--master {table['spark']['master']}" in wv("submit", "run.toml").out
        return None
    # A block that shows one section is given what the others would say.
    more = [] if "corpus" in table else ["--input", "data"]
    if "gates" in table:
        more += ["--model", "sgns", "--model", "glove", "--set", "evaluation.files=eval", "--out", "gated"]
    return run_commands(wv, shlex.join(["wv", "run", "run.toml", *more]))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, template, wv, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "work"))
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            run_settings(wv, text)
        elif language == "sql":
            for name, stage in wvcore.load("out/models/glove").manifest["stages"].items():
                text = text.replace(f"{name}/KEY", stage["address"])
            assert duckdb.sql(text).fetchall()
        elif language not in SHOWN_ONLY:
            run_commands(wv, text)


def test_links_lead_to_pages_and_headings_that_exist():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page.name, file, anchor)


def test_the_reference_is_that_of_the_docstrings():
    script = runpy.run_path(str(ROOT / "docs/write_reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run: python docs/write_reference.py"
