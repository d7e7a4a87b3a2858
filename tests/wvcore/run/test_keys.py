"""A key changes when the output would, and not otherwise.

That no key has changed since the last release, nor any vector under an unchanged key, is tested in tests/released.
"""

import pkgutil
from dataclasses import dataclass
from importlib import import_module

import pytest
from nights import Team, manifest, reused
from pydantic import create_model

import wvcore
from wvcore.core import Location, Stage, in_order
from wvcore.core.section import Section
from wvcore.corpus.input.settings import Condition
from wvcore.corpus.tokenizing.from_files import TokenizeStage
from wvcore.corpus.transforms.word_lists import WordListStage
from wvcore.models import registry
from wvcore.models.word2vec.settings import SkipGramSettings
from wvcore.text.tokenizer import Tokenizer

EVERYTHING = {
    "phrases": {},
    "bpe": {"vocab_size": 60},
    "evaluation": {"holdout": 0.1},
    "models": {kind: {"dim": 8} | ({} if kind == "svd" else {"epochs": 1}) for kind in registry.KINDS},
}


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def plan(team):
    corpus = {"input": str(team.data), "deduplicate": "lines", "drop_words": "t0w0", "weight": 1.5}
    with team.plan(**EVERYTHING, corpus=corpus) as run:
        return run


def descendants(base):
    for module in pkgutil.walk_packages(wvcore.__path__, "wvcore."):
        import_module(module.name)
    children = [child for child in base.__subclasses__() if child.__module__.startswith("wvcore.")]
    return children + [grandchild for child in children for grandchild in descendants(child)]


def test_each_stage_and_model_states_its_own_algorithm_version():
    stages = [kind for kind in descendants(Stage) if not kind.__abstractmethods__]
    assert len(stages) > 15
    assert [kind for kind in [*stages, *registry.KINDS.values()] if "algorithm_version" not in vars(kind)] == []


def test_a_stages_version_changes_its_key_and_those_after_it_alone(team, monkeypatch):
    before = plan(team).plan.stages
    for kind in {type(stage) for stage in before}:
        with monkeypatch.context() as patch:
            patch.setattr(kind, "algorithm_version", kind.algorithm_version + 1)
            after = plan(team).plan.stages
        changed = [old.name for old, new in zip(before, after, strict=True) if old.key != new.key]
        assert changed == [one.name for one in before if any(type(read) is kind for read in in_order([one]))]


@pytest.mark.parametrize("kind", registry.KINDS)
def test_a_models_version_retrains_that_model_alone(team, monkeypatch, kind):
    models = {"models": EVERYTHING["models"]}
    team.run(**models)
    monkeypatch.setattr(registry.KINDS[kind], "algorithm_version", 99)
    assert [name for name, kept in reused(team.run(**models)).items() if not kept] == [
        f"train:{kind}",
        f"publish:{kind}",
    ]


@pytest.mark.parametrize("kind", [TokenizeStage, WordListStage])
def test_a_stages_version_passes_over_the_packs_that_it_wrote_before(team, monkeypatch, kind):
    corpus = {"input": str(team.data), "drop_words": "t0w0"}
    team.run(corpus=corpus)
    monkeypatch.setattr(kind, "algorithm_version", 99)
    team.run(corpus=corpus)
    assert not set(manifest(team.version(1))["packs"]) & set(manifest(team.version(2))["packs"])


def test_a_new_setting_enters_any_sections_key_only_when_it_is_used():
    required = {"format": "glove", "kind": "sgns"}
    sections = [one for one in descendants(Section) if one.always_keyed and not one.__abstractmethods__]
    assert len(sections) > 15
    for section in sections:
        assert set(section.always_keyed.split()) <= set(section.model_fields)
        given = {name: required[name] for name, field in section.model_fields.items() if field.is_required()}
        given = given or ({"min": 1} if section is Condition else {})
        later = create_model("Later", __base__=section, added=(int, 3))
        assert later(**given).keyed() == section(**given).keyed()
        assert later(**given, added=4).keyed() == section(**given).keyed() | {"added": 4}


def test_a_new_option_of_the_tokenizer_enters_its_record_only_when_it_is_used(monkeypatch):
    @dataclass(frozen=True)
    class Later(Tokenizer):
        stem: str | None = None

    before = Tokenizer().to_record()
    monkeypatch.setattr("wvcore.text.tokenizer.Tokenizer", Later)
    assert (Later().to_record(), Later(stem="english").to_record()) == (before, before | {"stem": "english"})


def test_a_new_setting_at_its_default_redoes_nothing(team, monkeypatch):
    team.run()
    monkeypatch.setitem(registry.KINDS, "sgns", create_model("Later", __base__=SkipGramSettings, added=(int, 3)))
    assert all(reused(team.run()).values())
    assert not reused(team.run(sgns={"added": 4}))["train:sgns"]


def test_raising_the_limit_on_expansion_redoes_nothing(team):
    team.run()
    assert all(reused(team.run(corpus={"input": str(team.data), "max_expansion": 900})).values())


def test_a_changed_default_changes_the_key():
    assert create_model("Later", __base__=SkipGramSettings, window=(int, 5))().keyed() != SkipGramSettings().keyed()


@pytest.mark.parametrize(
    ("given", "idle"),
    [({}, {"replicas": 3, "merges": 2}), ({"loss": "hierarchical"}, {"negatives": 2, "noise_power": 1})],
    ids=str,
)
def test_a_setting_that_is_in_no_key_changes_no_byte(team, given, idle):
    team.run(sgns=given)
    assert all(reused(team.run(sgns=given | idle)).values())
    afresh = team.run(sgns=given | idle, out=str(team.folder / "afresh")).outcomes["sgns"].version
    assert manifest(afresh)["files"]["vectors.npy"] == manifest(team.version(1))["files"]["vectors.npy"]


@pytest.mark.parametrize("setting", ["init_from", "alignment"])
def test_a_vector_file_on_a_store_counts_as_changed_when_it_is_replaced(team, setting):
    """This store, like several real ones, gives a file neither an `mtime` nor an ETag."""
    file = Location.of(f"memory://{team.folder.name}/theirs.txt")
    table = {"sgns": {"init_from": file.url}} if setting == "init_from" else {"alignment": {"to": file.url}}
    for number in (1, 2):
        file.write_bytes("".join(f"t{topic}w0{f' {number}' * 16}\n" for topic in range(12)).encode())
        team.run(**table)
        assert all(reused(team.run(**table)).values()) and team.latest() == f"v000{number}"
