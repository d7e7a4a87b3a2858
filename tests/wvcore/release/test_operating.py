"""Runs that nobody watches: pins, damage, runs that overlap, and one model's failure."""

import errno
import json
import os

import numpy as np
import pytest
from nights import manifest, topic_text

import wvcore
from wvcore.core import Location, UserError
from wvcore.release.promotion import promote_by_hand


def test_a_pin_outlasts_new_data_until_the_next_promotion_by_hand(team, wv):
    team.run()
    team.run(seed=2)
    assert "pinned" in wv("promote", team.version(1), "--pin").out
    for night in (3, 4):
        team.add(f"{night}.txt", topic_text(night, lines=20))
        summary = team.run(retention={"keep": 1})
        assert (summary.exit_status, summary.outcomes["sgns"].state) == (0, "not promoted: LATEST is pinned")
        assert (team.latest(), team.versions()) == ("v0001", ["v0001", f"v000{night}"])
    wv("promote", team.version(1))
    team.add("5.txt", topic_text(5, lines=20))
    assert team.run().outcomes["sgns"].promoted


def test_a_rollback_needs_no_room(team, monkeypatch):
    team.run()
    team.run(seed=2)
    write = Location.write_bytes

    def full(file, data):
        if data:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(file, data)

    with monkeypatch.context() as patch:
        patch.setattr(Location, "write_bytes", full)
        promote_by_hand(Location.of(team.version(1)), pin=True)
    team.run(seed=2)
    team.run(seed=3)
    assert (team.out / "models/sgns/LATEST").read_text() == "v0001\n"


def test_an_older_run_that_ends_later_leaves_the_newer_model(team):
    older = team.plan()
    team.add("b.txt", topic_text(1, lines=50))
    team.run()
    summary = older.complete()
    assert (summary.exit_status, team.latest(), team.versions()) == (0, "v0001", ["v0001", "v0002"])
    (team.data / "b.txt").unlink()
    team.run()
    assert team.latest() == "v0002"


def zero_some(file):
    array = np.load(file, mmap_mode="r+")
    array[:10] = 0
    array.flush()


@pytest.mark.parametrize("use", ["exports", "own folder", "init_from", "state", "alignment", "save", "unpublished"])
def test_nothing_is_built_from_damaged_files(team, use):
    team.run()
    own, damaged = str(team.out / "models/sgns"), team.version(1)
    if use == "unpublished":
        with team.plan(seed=2) as killed:
            killed.perform_all(killed.plan.stages[:-1])
        (damaged,) = team.out.glob("training/*/model")
    zero_some(damaged / ("state/context.npy" if use == "state" else "vectors.npy"))
    alone = {"alignment": {"enabled": False}}
    build = {
        "exports": lambda: team.run(exports={"format": "glove"}, **alone),
        "own folder": lambda: team.run(sgns={"init_from": own}, **alone),
        "init_from": lambda: wvcore.train(topic_text(1).splitlines(), dim=16, init_from=damaged / "vectors.npy"),
        "state": lambda: team.run(sgns={"init_from": own}),
        "alignment": lambda: team.run(seed=2),
        "save": lambda: wvcore.load(own).save(team.out / "models/copy"),
        "unpublished": lambda: team.run(seed=2),
    }
    with pytest.raises(UserError, match=f"{damaged} is damaged .*npy does not match its checksum"):
        build[use]()
    assert list(team.out.glob("models/*/v*")) == [team.version(1)]


def test_one_models_divergence_does_not_stop_the_others(team):
    wild = {"dim": 16, "learning_rate": 1000, "adagrad": "coordinate"}
    summary = team.run(models={"glove": wild, "sgns": {"dim": 16}}, evaluation={"files": team.pairs_file()})
    assert (summary.exit_status, team.latest(), team.versions("glove")) == (2, "v0001", [])
    assert "models.glove.learning_rate" in summary.failures["glove"]


def test_a_stages_warnings_reach_the_manifest_and_a_rerun(team):
    team.add("a.txt", "这是一个没有空格的句子\n" * 50)
    table = {"evaluation": {"files": team.pairs_file()}}
    for summary in (team.run(**table), team.run(**table), team.run(**table, exports={"format": "glove"})):
        for warnings in (summary.to_record()["warnings"], summary.outcomes["sgns"].manifest["warnings"]):
            assert [sum(said in one for one in warnings) for said in ("spaces", "550 tokens", "no score")] == [1, 1, 1]


def test_a_monitor_learns_that_latest_is_stale_and_why(team, wv):
    team.run()
    assert wv("versions", team.out, "--max-age", "1").status == 0
    old = manifest(team.version(1)) | {"created": "2020-01-01T00:00:00+00:00"}
    (team.version(1) / "manifest.json").write_text(json.dumps(old))
    team.add("a.txt", topic_text(0, lines=50))
    team.run()
    done = wv("versions", team.out, "--max-age", "36", "--json")
    assert (done.status, len(json.loads(done.out)["sgns"])) == (1, 2)
    assert "sgns is stale: LATEST is v0001" in done.err and "v0002 was held back" in done.err
    assert wv("versions", team.out).status == 0
