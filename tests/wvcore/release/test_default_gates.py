"""What is held back with no gate set, and what is compared with what."""

import numpy as np
import pytest
from nights import manifest, shuffled, topic_text

from wvcore.core import Location
from wvcore.release.promotion import promote_by_hand

TEXT, SPAM = topic_text(0), "error could not reach the server\n" * 330
BROKEN = {
    "max_association_drop": shuffled(TEXT),
    "max_token_drop": topic_text(0, lines=96),
    "max_repetition_rise": TEXT + SPAM,
}
SOUND = {
    "growth": TEXT + topic_text(1, lines=2000),
    "a copy": TEXT * 2,
    "a new topic": TEXT + topic_text(1, lines=300, topics=[0], prefix="new"),
    "turnover": topic_text(1, topics=range(4)) + topic_text(2, prefix="new"),
    "all new": topic_text(1, prefix="new"),
    "a third less": topic_text(0, lines=400),
}


def reasons(summary):
    return summary.outcomes["sgns"].held_back_for


@pytest.mark.parametrize("continued", [False, True])
@pytest.mark.parametrize("gate", BROKEN)
def test_broken_text_is_held_back_and_the_mended_text_is_promoted(team, gate, continued):
    table = {"sgns": {"init_from": str(team.out / "models/sgns")}} if continued else {}
    team.run(**table)
    team.add("a.txt", BROKEN[gate])
    summary = team.run(**table)
    assert (summary.exit_status, team.latest()) == (3, "v0001")
    assert f"gates.{gate}" in reasons(summary)[0]
    assert summary.outcomes["sgns"].advice.endswith(f"wv promote {team.version(2)}")
    team.add("a.txt", TEXT + topic_text(1, lines=10))
    assert (team.run(**table).exit_status, team.latest()) == (0, "v0003")


@pytest.mark.parametrize("night", SOUND)
def test_sound_text_passes(team, night):
    table = {"evaluation": {"files": team.pairs_file(), "holdout": 0.1}}
    team.run(**table)
    team.add("a.txt", SOUND[night])
    assert (reasons(team.run(**table)), team.latest()) == ([], "v0002")


def test_log_lines_that_differ_in_times_and_ids_are_repetition(team):
    team.run()
    team.add("log.txt", "".join(f"12:{n // 60}:{n % 60} request a{n * 7919} failed after {n} ms\n" for n in range(250)))
    assert "gates.max_repetition_rise" in reasons(team.run())[0]


def test_files_that_a_shells_glob_no_longer_finds_are_a_loss_and_other_files_only_a_warning(team):
    team.add("b.txt", topic_text(1, lines=90))
    team.add("c.txt", topic_text(2, lines=90))
    first, second, third = sorted(map(str, team.data.iterdir()))
    team.run(corpus={"input": [first, second]})
    assert team.run(corpus={"input": [second]}).exit_status == 3
    summary = team.run(corpus={"input": [third]})
    assert summary.exit_status == 0 and any("tokens fell by 87.0%" in one for one in summary.warnings)


def test_a_damaged_last_retrain_stops_nothing(team):
    for night in range(3):
        team.add(f"{night}.txt", topic_text(night + 1, lines=10))
        if night == 2:
            (team.version(1) / "vectors.npy").unlink()
        summary = team.run(sgns={"init_from": str(team.out / "models/sgns")}, evaluation={"files": team.pairs_file()})
    assert team.latest() == "v0003" and any("v0001 is damaged" in one for one in summary.warnings)


def test_a_changed_setting_explains_a_loss_but_naming_one_more_file_does_not(team):
    first, second = str(team.data / "a.txt"), str(team.data / "b.txt")
    team.run(corpus={"input": first})
    team.add("b.txt", SPAM)
    assert team.run(corpus={"input": [first, second]}).exit_status == 3
    assert team.run(corpus={"input": [first, second]}, sgns={"window": 2}).exit_status == 3
    assert team.run(corpus={"input": first}, vocab={"max_size": 20}).exit_status == 0


def regrouped(text):
    """As well formed as `text`, but word j of topic i has moved to topic i + j."""
    return "".join(
        " ".join(f"t{(int(word[1:-2]) + int(word[-1])) % 12}w{word[-1]}" for word in line.split()) + "\n"
        for line in text.splitlines()
    )


def all_pairs(team):
    rows = [f"t{i}w{j} t{k}w{j + 1} {int(i == k)}\n" for i in range(12) for j in range(7) for k in (i, (i + 1) % 12)]
    (team.folder / "pairs.txt").write_text("".join(rows))
    return {"files": str(team.folder / "pairs.txt")}


def test_a_fall_in_a_score_is_held_back_unless_the_model_was_changed(team):
    team.run(evaluation=all_pairs(team))
    team.add("a.txt", regrouped(TEXT))
    (reason,) = reasons(team.run(evaluation=all_pairs(team)))
    assert reason.startswith("pairs fell from 0.8")
    assert team.run(evaluation=all_pairs(team), sgns={"window": 2}).exit_status == 0


def test_hard_items_that_only_the_new_version_covers_are_no_fall(team):
    table = {"evaluation": {"files": team.pairs_file()}, "gates": {"max_score_drop": 0.01}}
    with open(table["evaluation"]["files"], "a") as file:
        file.writelines(f"n{i}w0 n{(i + apart) % 12}w1 {1 + 8 * apart}\n" for i in range(12) for apart in (0, 1))
    team.run(**table)
    team.add("b.txt", topic_text(1, prefix="n"))
    assert reasons(team.run(**table)) == []
    assert [manifest(team.version(n))["scores"]["pairs"]["score"] > 0.5 for n in (1, 2)] == [True, False]


def test_spam_neither_raises_the_held_out_score_nor_blocks_the_nights_after_it(team):
    table = {"evaluation": {"holdout": 0.3}, "gates": {"max_score_drop": {"holdout_auc": 0.02}}}
    text = topic_text(0, lines=3000)
    team.add("a.txt", text + "".join(f"error {n} could not reach the server\n" * 100 for n in range(20)))
    team.run(**table)
    team.add("a.txt", text)
    assert reasons(team.run(**table)) == []
    with_spam, clean = (manifest(team.version(n))["scores"]["holdout_auc"] for n in (1, 2))
    assert 0 < with_spam["total"] - clean["total"] <= 20 * 6


def test_a_history_that_grew_into_the_hold_out_does_not_favour_the_version_that_trained_on_it(team):
    random, table = np.random.default_rng(0), {"evaluation": {"holdout": 0.3}, "gates": {"max_score_drop": 0.1}}
    histories = [" ".join(f"item{n}" for n in random.integers(0, 600, 8)) for _ in range(800)]
    for grown in (0, 300):
        team.add("a.txt", "".join(line + " item0" * (n < grown) + "\n" for n, line in enumerate(histories)))
        assert reasons(team.run(**table, vocab={"min_count": 1}, sgns={"dim": 64, "epochs": 60})) == []


def test_slow_drift_shows_against_the_last_retrain_until_a_person_accepts_it(team):
    table = {"sgns": {"init_from": str(team.out / "models/sgns")}, "retention": {"keep": 1}}
    for night in range(3):
        team.add("b.txt", "no such page\n" * 150 * night)
        summary = team.run(**table)
    (reason,) = reasons(summary)
    assert reason.startswith("since v0001, repeated text rose") and team.versions() == ["v0001", "v0002", "v0003"]
    promote_by_hand(Location.of(team.version(3)))
    for night in (5, 6):
        team.add(f"{night}.txt", topic_text(night, lines=10))
        assert team.run(**table).exit_status == 0
