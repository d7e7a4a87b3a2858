import shutil
import uuid

import pytest
from nights import Team, manifest, reused, topic_text

from wvcore.artifacts.verification import verify
from wvcore.core import Location, UserError
from wvcore.corpus.shards import corpus_stage as corpus_stages
from wvcore.release import pruning
from wvcore.release.promotion import promote_by_hand
from wvcore.release.pruning import prune

EVERY_STAGE = {
    "phrases": {},
    "evaluation": {"holdout": 0.1},
    "gates": {"max_score_drop": 1},  # models this small score by chance
    "models": {"sgns": {"dim": 8, "epochs": 1}, "glove": {"dim": 8, "epochs": 1}},
}


def pruned(team, keep, dry_run=False):
    return prune(Location.of(team.out), keep, dry_run)


def files(folder):
    return {str(file.relative_to(folder)): file.stat().st_size for file in folder.rglob("*") if file.is_file()}


def nights(team, count, **table):
    for night in range(1, count + 1):
        team.add("a.txt", topic_text(night))
        team.run(**table)


def stage_folders(out):
    return {str(place.relative_to(out)) for place in out.glob("[a-z]*/*") if place.parent.name != "models"}


@pytest.mark.parametrize("more", [{}, {"bpe": {"vocab_size": 60}, "phrases": None}], ids=["phrases", "bpe"])
def test_what_stays_is_what_the_last_run_alone_would_have_made(team, more):
    table = EVERY_STAGE | more | {"corpus": {"input": str(team.data), "deduplicate": "lines"}}
    nights(team, 2, **table)
    result = pruned(team, 1)
    team.run(**table, out=str(team.folder / "fresh"))
    assert result.spared == []
    assert team.versions() == team.versions("glove") == ["v0002"]
    assert stage_folders(team.out) == stage_folders(team.folder / "fresh")
    assert all(reused(team.run(**table)).values())


def test_a_dry_run_lists_the_same_and_removes_nothing(team):
    nights(team, 3)
    before = files(team.out)
    listed = pruned(team, 1, dry_run=True).removed
    assert files(team.out) == before
    assert pruned(team, 1).removed == listed
    assert sum(one.bytes for one in listed) == sum(before.values()) - sum(files(team.out).values()) > 0


def test_the_promoted_version_and_the_last_runs_are_kept(team):
    for seed in (1, 2, 3, 4, 2):
        team.run(seed=seed)
    promote_by_hand(Location.of(team.version(1)))
    kept = {version.name: reason for version, reason in pruned(team, 0).kept.items()}
    assert kept == {"v0001": pruning.Kept.PROMOTED, "v0002": pruning.Kept.LAST_RUN}
    assert team.versions() == ["v0001", "v0002"]
    assert all(reused(team.run(seed=2)).values())
    team.run(seed=5)
    assert team.latest() == "v0005"


def test_versions_that_the_settings_name_are_kept(team):
    nights(team, 3)
    table = {"sgns": {"init_from": str(team.version(1))}, "alignment": {"to": str(team.version(2))}}
    team.run(**table)
    pruned(team, 1)
    assert team.versions() == ["v0001", "v0002", "v0004"]
    assert all(reused(team.run(**table)).values())


def test_nothing_that_is_not_ours_is_removed(team):
    nights(team, 3)
    key = "0123456789abcdef0123"
    theirs = ["notes.txt", "vocab/mine.txt", f"tokens/{key}/thesis.tex", f"corpus/{key}", "models/sgns/v0001/notes.txt"]
    for name in [*theirs, "models/sgns/v0099/theirs.bin", "models/other/vectors.txt", "tables/sales.parquet"]:
        (team.out / name).parent.mkdir(exist_ok=True)
        (team.out / name).write_text("keep me")
    shutil.copytree(team.out / "vocab", team.out / "backup")
    (team.out / "sampling" / key).symlink_to(next((team.out / "backup").glob("?" * 20)))
    before = files(team.out)
    result = pruned(team, 1)
    gone = before.keys() - files(team.out).keys()
    assert not [name for name in gone if before[name] == len("keep me") or name.startswith("backup")]
    assert team.versions() == ["v0001", "v0003", "v0099"]
    assert len(result.spared) == 4


def test_a_folder_that_no_run_wrote_is_refused_untouched(team):
    with pytest.raises(UserError, match="not an output folder"):
        prune(Location.of(team.data), 1)
    assert [file.name for file in team.data.iterdir()] == ["a.txt"]


def test_the_leavings_of_a_killed_run_are_cleared(team):
    team.run()
    pruned(team, 1)
    before = files(team.out)
    partial, key = f".{uuid.uuid4().hex}.partial", "0123456789abcdef0123"
    vocab = next((team.out / "vocab").iterdir()).name
    for name in [
        "models/sgns/_claims/v0002",
        "models/sgns/.v0002.partial/vectors.npy",
        f"models/sgns/{partial}",
        f"training/{key}/checkpoint/checkpoint.json",
        f"tokens/{key}/runs/{partial}",
        f"vocab/{vocab}/{partial}",
        f".runs/{uuid.uuid4().hex}.json",
    ]:
        (team.out / name).parent.mkdir(parents=True, exist_ok=True)
        (team.out / name).write_bytes(b"")
    pruned(team, 1)
    assert files(team.out).keys() - before.keys() == {"models/sgns/_claims/v0002"}


def test_pruning_at_every_step_of_a_live_run_takes_nothing_from_it(team, monkeypatch):
    nights(team, 2)
    team.add("b.txt", topic_text(9))
    table = EVERY_STAGE | {"alignment": {"to": str(team.version(1))}}
    run, results = team.plan(**table), []
    totals = corpus_stages.Pack.to_record

    def pruning_first(work):
        return lambda *arguments: results.append(pruned(team, 0)) or work(*arguments)

    # Packs are turned into records when they are written, and again just before a corpus lists them.
    monkeypatch.setattr(corpus_stages.Pack, "to_record", pruning_first(totals))
    summary = run.complete(pruning_first(run.perform))
    monkeypatch.undo()
    assert summary.exit_status == 0
    assert {result.live_runs for result in results} == {1}
    assert manifest(team.version(3))["corpus"]["packs_reused"] == 1
    assert all(reused(team.run(**table)).values())
    assert pruned(team, 0).live_runs == 0


def test_old_versions_go_while_another_run_is_live(team):
    nights(team, 3)
    run = team.plan(seed=2)
    pruned(team, 1)
    assert team.versions() == ["v0003"]
    run.complete()


def test_on_a_store(tmp_path):
    team = Team(tmp_path, out=f"memory://{uuid.uuid4().hex}/out")
    nights(team, 3)
    out = Location.of(team.out)
    (out / "models/sgns/_claims/v0004").write_bytes(b"")
    (out / "models/sgns/v0004/vectors.npy").write_bytes(b"half")
    pruned(team, 1)
    assert [(version.name, faults) for version, faults in verify(out)] == [("v0003", [])]
    assert not (out / "models/sgns/v0004").children()
    assert len((out / "tokens").children()) == 1
    assert all(reused(team.run()).values())


def test_a_version_published_during_the_listing_is_left_alone(team, monkeypatch):
    team.run()
    run = team.plan(seed=2)
    *training, publishing = run.plan.stages
    for stage in training:
        run.perform(stage)
    wanted = pruning._Pruning._reasons_to_keep

    def publishing_meanwhile(*arguments):
        found = wanted(*arguments)
        run.perform(publishing)
        return found

    monkeypatch.setattr(pruning._Pruning, "_reasons_to_keep", publishing_meanwhile)
    pruned(team, 3)
    assert team.versions() == ["v0001", "v0002"]
    assert run.complete().outcomes["sgns"].promoted


def test_held_back_nights_do_not_push_out_the_version_to_roll_back_to(team):
    team.run()
    for seed in (2, 3):
        team.add("a.txt", topic_text(seed, lines=300))
        assert team.run(gates={"max_token_drop": 0.1}).exit_status == 3
    nights(team, 1)
    pruned(team, 2)
    assert team.versions() == ["v0001", "v0003", "v0004"]


@pytest.mark.parametrize("named", ["out/models/sgns/v0001/vectors.npy", "anchor", "same/models/sgns/v0001"])
def test_a_version_is_kept_however_the_settings_spell_it(team, named):
    team.run()
    (team.folder / "anchor").symlink_to(team.version(1))
    (team.folder / "same").symlink_to(team.out)
    table = {"seed": 2, "alignment": {"to": str(team.folder / named)}}
    team.run(**table)
    pruned(team, 1)
    assert all(reused(team.run(**table)).values())


def test_nothing_is_removed_through_a_link_to_a_model(team):
    nights(team, 2)
    team.run(alignment={"to": str(team.version(1))})
    (team.out / "models/production").symlink_to("sgns")
    assert [place.name for place, _ in pruned(team, 1).spared] == ["production"]
    assert team.versions() == ["v0001", "v0003"]


def test_a_model_folder_is_refused(team):
    team.run()
    with pytest.raises(UserError, match="not an output folder"):
        prune(Location.of(team.out / "models/sgns"), 1)
