import shutil

import pytest
from nights import manifest, reused, shuffled, topic_text

from wvcore.core import Location, UserError
from wvcore.release.promotion import promote_by_hand
from wvcore.vectors.report.summary import summary_markdown

OPEN = {"max_score_drop": 1, "max_association_drop": 1}  # or the defaults would add their own reasons
BAD_NIGHTS = {
    "min_score": (0.6, shuffled(topic_text(0))),
    "max_score_drop": ({"pairs": 0.2}, shuffled(topic_text(0))),
    "max_token_drop": (0.2, topic_text(0, lines=450)),
    "max_vocabulary_drop": (0.2, topic_text(0, topics=range(9))),
    "min_neighbor_overlap": (0.5, shuffled(topic_text(0))),
    "min_cosine": (0.85, shuffled(topic_text(0))),
    "max_association_drop": (0.3, topic_text(0, lines=300) + shuffled(topic_text(1, lines=300))),
    "max_repetition_rise": (0.03, topic_text(0) + "no such page\n" * 150),
}


def roll_to(version):
    promote_by_hand(Location.of(version))


@pytest.mark.parametrize("gate", BAD_NIGHTS)
def test_a_bad_night_is_held_back_and_a_good_one_is_not(team, gate):
    limit, bad_text = BAD_NIGHTS[gate]
    table = {"gates": OPEN | {gate: limit}, "evaluation": {"files": team.pairs_file()}}
    assert team.run(**table).exit_status == 0

    team.add("a.txt", bad_text)
    for _ in range(2):
        summary = team.run(**table)
        (reason,) = summary.outcomes["sgns"].held_back_for
        assert f"gates.{gate}" in reason
        assert (summary.exit_status, team.latest(), team.versions()) == (3, "v0001", ["v0001", "v0002"])
    assert all(reused(summary).values())

    team.add("a.txt", topic_text(1))
    assert (team.run(**table).exit_status, team.latest()) == (0, "v0003")


def test_a_drop_of_exactly_the_limit_passes(team):
    team.run()
    team.add("a.txt", topic_text(0, lines=450))
    assert team.run(gates={"max_token_drop": 0.249}).exit_status == 3
    summary = team.run(gates={"max_token_drop": 0.25})
    assert all(reused(summary).values())
    assert (summary.exit_status, team.latest()) == (0, "v0002")


def test_a_first_version_that_fails_leaves_nothing_promoted(team):
    summary = team.run(gates={"min_score": 0.99}, evaluation={"files": team.pairs_file()})
    assert summary.exit_status == 3
    assert not (team.out / "models/sgns/LATEST").exists()


def test_a_promoted_version_that_was_never_scored_is_scored_for_the_gate(team):
    team.run()
    team.add("a.txt", shuffled(topic_text(0)))
    assert team.run(gates={"max_score_drop": 0.2}, evaluation={"files": team.pairs_file()}).exit_status == 3


def test_no_score_is_not_a_passing_score(team):
    team.add("a.txt", topic_text(0, prefix="x"))
    summary = team.run(gates={"min_score": -1}, evaluation={"files": team.pairs_file()})
    assert "has no score" in summary.outcomes["sgns"].held_back_for[0]


def test_each_model_may_have_its_own_limits(team):
    models = {"a": {"kind": "sgns", "dim": 16}, "b": {"kind": "sgns", "dim": 16}}
    gates = {"min_score": 0.99, "models": {"b": {"min_score": 0.1}}}
    summary = team.run(models=models, gates=gates, evaluation={"files": team.pairs_file()})
    assert {name: outcome.promoted for name, outcome in summary.outcomes.items()} == {"a": False, "b": True}
    assert summary.exit_status == 3


@pytest.mark.parametrize("way", ["command", "editor"])
def test_a_rerun_never_undoes_a_rollback_but_new_data_moves_on(team, way):
    team.run()
    team.run(seed=2)
    if way == "command":
        roll_to(team.version(1))
    else:
        (team.out / "models/sgns/LATEST").write_text("v0001")
    summary = team.run(seed=2)
    assert (summary.exit_status, summary.outcomes["sgns"].promoted, team.latest()) == (0, False, "v0001")
    team.add("b.txt", topic_text(1))
    team.run(seed=2)
    assert team.latest() == "v0003"


def test_going_back_to_earlier_settings_promotes_their_version(team):
    team.run()
    team.run(seed=2)
    assert all(reused(team.run()).values())
    assert team.latest() == "v0001"


def test_a_held_version_stays_held_through_a_rollback_until_it_is_promoted_by_hand(team):
    team.run()
    team.run(seed=2)
    team.add("a.txt", topic_text(0, lines=400))
    gates = {"max_token_drop": 0.1}
    team.run(gates=gates)
    roll_to(team.version(1))
    assert team.run(gates=gates).exit_status == 3
    roll_to(team.version(3))
    assert (team.run(gates=gates).exit_status, team.latest()) == (0, "v0003")


def test_a_run_killed_before_it_promoted_respects_a_rollback_made_since(team):
    team.run()
    team.run(seed=2)
    with team.plan(seed=3) as killed:
        killed.perform_all(killed.plan.stages)
    roll_to(team.version(1))
    team.run(seed=3)
    assert team.latest() == "v0001"


def test_divergence_leaves_the_promoted_version_alone(team):
    team.run(models={"glove": {"dim": 16}})
    with pytest.raises(UserError, match=r"diverged.*models\.glove\.learning_rate"):
        team.run(models={"glove": {"dim": 16, "learning_rate": 1000, "adagrad": "coordinate"}})
    assert team.versions("glove") == [team.latest("glove")] == ["v0001"]


@pytest.mark.parametrize(
    ("gates", "scored", "message"),
    [
        ({"min_score": 0.5}, False, "needs scores"),
        ({"min_score": {"pears": 0.5}}, True, "'pears', which is not scored. Use: pairs"),
        ({"max_score_drop": "high"}, True, "a number from -1 to 1"),
        ({"max_token_drop": 20}, False, "gates.max_token_drop is 20"),
        ({"models": {"glove": {}}}, False, "'glove', which is no model"),
    ],
)
def test_a_gate_that_could_never_act_is_refused(team, gates, scored, message):
    with pytest.raises(UserError, match=message):
        team.plan(gates=gates, evaluation={"files": [team.pairs_file()] * scored})


def test_new_exports_do_not_bring_back_vectors_that_were_rolled_back(team):
    team.run()
    team.run(seed=2)
    roll_to(team.version(1))
    for name in ("a.txt", "b.txt"):
        assert team.run(seed=2, exports={"format": "glove", "name": name}).exit_status == 0
        assert team.latest() == "v0001"
    team.run(exports={"format": "glove"})
    assert team.latest() == "v0005"


def test_a_live_run_does_not_undo_a_rollback_from_the_version_that_it_continues(team):
    table = {"sgns": {"init_from": str(team.out / "models/sgns")}}
    team.run(**table)
    team.add("b.txt", topic_text(1))
    team.run(**table)
    team.add("c.txt", topic_text(2))
    live = team.plan(**table)
    roll_to(team.version(1))
    assert (live.complete().exit_status, team.latest()) == (0, "v0001")
    team.add("d.txt", topic_text(3))
    team.run(**table)
    assert team.latest() == "v0004"


def test_a_rerun_does_not_promote_an_old_version_that_has_been_damaged(team):
    team.run()
    team.run(seed=2)
    (team.version(1) / "vectors.npy").write_bytes(b"cut short")
    (reason,) = team.run().outcomes["sgns"].held_back_for
    assert "vectors.npy has 9 bytes" in reason
    assert team.latest() == "v0002"
    shutil.rmtree(team.version(1))
    assert (team.run().exit_status, team.latest()) == (0, "v0003")


def test_the_summary_for_prefect_compares_as_the_report_does(team):
    models = {"a": {"kind": "sgns", "dim": 16}, "b": {"kind": "sgns", "dim": 8}}
    for seed in (1, 2):
        team.run(seed=seed, models=models, evaluation={"files": team.pairs_file()})
    now, then, other = (manifest(team.version(*at)) for at in [(2, "a"), (1, "a"), (2, "b")])
    rows = [line.strip("| ").split(" | ") for line in summary_markdown(now).splitlines()]
    at = rows.index(["set", "this version", "coverage", "previous (v0001)", "change", "b"])
    assert rows[at + 2][1::2] == [f"{one['scores']['pairs']['score']:.3f}" for one in (now, then, other)]
