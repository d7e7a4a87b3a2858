import shutil

import numpy as np
import pytest
from made_models import made

from wvcore.core import Location
from wvcore.vectors.report.page import write_report
from wvcore.vectors.report.summary import summary_markdown
from wvcore.vectors.report.word_map import layout

MARKUP = "</script><script>document.title='run'</script><img src=x>"
MANIFEST = {
    "name": "sgns",
    "version": "v0002",
    "corpus": {"tokens": 1234567, "dropped": {"empty records": 7}, "passed_over": [{"file": MARKUP, "reason": "a|b"}]},
    "vocabulary": {"words": 4, "dropped_words": 31},
    "training": {"losses": [2.5, 2.0]},
    "scores": {"men": {"score": 0.61, "coverage": 0.9}, "rare": {"score": None, "coverage": 0.0}},
    "warnings": [MARKUP],
}


@pytest.fixture
def report(tmp_path):
    vectors = made(["cat", MARKUP, "<script>", "dog"], [[1, 0], [4, 3], [3, 4], [-1, 0]], manifest=MANIFEST)
    others = {"glove": {"kind": "glove", "scores": {"men": {"score": 0.45}}}}
    previous = {"version": "v0001", "scores": {"men": {"score": 0.6}}}
    write_report(Location.of(tmp_path / "report.html"), vectors.model, others, previous)
    return tmp_path / "report.html"


def test_the_page_holds_the_figures_and_no_markup_from_the_corpus(report):
    page = report.read_text()
    assert "<td>men</td><td>0.610</td><td>90%</td><td>0.600</td><td>+0.010</td><td>0.450</td>" in page
    assert "<td>empty records</td><td>7</td>" in page and "1,234,567" in page
    assert page.count("<script") == 2 and "<img" not in page and "://" not in page


@pytest.mark.parametrize("matrix", [np.ones((1, 1)), np.zeros((5, 3)), np.ones((50, 2))], ids=str)
def test_a_degenerate_model_with_an_empty_manifest_has_a_report(tmp_path, matrix):
    write_report(Location.of(tmp_path / "report.html"), made(len(matrix), matrix).model, {}, None)
    assert "(nan" not in (tmp_path / "report.html").read_text()


def test_the_page_stays_small(tmp_path):
    write_report(Location.of(tmp_path / "report.html"), made(60_000, dim=100).model, {}, None)
    assert (tmp_path / "report.html").stat().st_size < 2_500_000


def test_the_map_keeps_clusters_together():
    random = np.random.default_rng(0)
    points = layout((np.eye(10).repeat(20, axis=0) + random.normal(0, 0.1, (200, 10))).astype(np.float32))
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:6]
    assert (nearest // 20 == np.arange(200)[:, None] // 20).mean() > 0.95


def test_markdown_shows_the_same_figures_as_text():
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(summary_markdown(MANIFEST))
    assert "<td>0.610</td>" in page and "<td>1,234,567</td>" in page and "a|b</td>" in page
    assert "<script" not in page and "&lt;script&gt;" in page


@pytest.mark.consumers
def test_in_chromium(report):
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "Install Chromium, for example with: apt-get install chromium"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(report.as_uri())
        page.fill("#query", " Cat")
        assert page.locator("#neighbors bdi").all_text_contents() == [MARKUP, "<script>", "dog"]
        assert page.locator("#neighbors span").all_text_contents() == ["0.80", "0.60", "-1.00"]
        page.locator("#neighbors button").nth(1).click()
        assert page.input_value("#query") == "<script>"
        page.locator("#map text", has_text="cat").click()
        assert page.input_value("#query") == "cat"
        page.fill("#query", "<b>x</b>")
        assert "“<b>x</b>” is not among" in page.inner_text("#message")
        assert page.inner_text(".warning") == MARKUP
        assert (page.title(), requests, problems) == ("sgns v0002", [report.as_uri()], [])
