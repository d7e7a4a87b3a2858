import math
import re
import time

import numpy as np
import pytest

import wvcore
from wvcore.core import Location
from wvcore.core.errors import DivergedError
from wvcore.training.checkpoints import Checkpoints
from wvcore.training.loop import Loss, run_epochs


class Tally:
    """Counts each unit's visits, and notes each visit's turn."""

    epochs, learning_rate, measure = 3, 0.5, "things"

    def __init__(self, fail_after=math.inf, loss=1.0):
        self.tables, self.turns, self.fail_after, self.loss = {"visits": np.zeros(6)}, [], fail_after, loss

    def rounds(self, epoch):
        return [[0, 1, 2, 3], [4, 5]]

    def size(self, unit):
        return 5 if unit == 0 else 1

    def file(self, unit):
        return Location("/unread")

    def train(self, unit, turn):
        if len(self.turns) >= self.fail_after:
            raise KeyboardInterrupt
        time.sleep(0.01 * (unit == 1))
        self.turns.append((unit, turn))
        self.tables["visits"][unit] += 1
        return Loss(self.loss * (turn.epoch + 1), 1, 1)


def test_turns_follow_the_sizes_and_rounds_never_overlap():
    tally = Tally()
    assert run_epochs("m", tally, 3, None) == [1, 2, 3]
    assert sorted(unit for unit, _ in tally.turns[:4]) == [0, 1, 2, 3]
    turn = dict(tally.turns[6:12])[0]
    assert (turn.epoch, turn.start, turn.stop) == (1, 1 / 3, 0.5)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("fail_after", [0, 3, 4, 6, 17])
def test_carrying_on_visits_each_unit_as_often_as_an_unbroken_run(fail_after, threads, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_epochs("m", Tally(fail_after), threads, Checkpoints(Location.of(tmp_path), 0, "plan"))
    resumed = Tally()
    assert run_epochs("m", resumed, threads, Checkpoints(Location.of(tmp_path), 0, "plan")) == [1, 2, 3]
    assert resumed.tables["visits"].tolist() == [3] * 6
    assert len(resumed.turns) == 18 - fail_after


@pytest.mark.parametrize("plan", ["plan", "another plan"])
def test_a_damaged_or_foreign_checkpoint_is_not_used(plan, tmp_path):
    run_epochs("m", Tally(), 1, Checkpoints(Location.of(tmp_path), 0, "plan"))
    if plan == "plan":
        next(tmp_path.glob("tables-*")).write_bytes(bytes(48))
    again = Tally()
    run_epochs("m", again, 1, Checkpoints(Location.of(tmp_path), 0, plan))
    assert len(again.turns) == 18


@pytest.mark.parametrize("loss", [math.nan, 1e6])
def test_divergence_stops_at_once_and_names_the_setting(loss):
    tally = Tally(loss=loss)
    with pytest.raises(DivergedError, match=r"models\.m\.learning_rate from 0\.5"):
        run_epochs("m", tally, 1, None)
    assert len(tally.turns) <= 2


def test_a_table_that_is_not_finite_is_refused_whatever_the_loss():
    tally = Tally()
    tally.tables["visits"][2] = math.inf
    with pytest.raises(DivergedError, match="not finite"):
        run_epochs("m", tally, 1, None)


def test_many_quick_epochs_share_ten_lines_of_the_log(caplog):
    with caplog.at_level("INFO", "wvcore"):
        vectors = wvcore.train([list("abcdef")] * 20, dim=4, epochs=50)
    assert re.findall(r"epoch (\d+) of 50", caplog.text) == [str(number) for number in range(5, 51, 5)]
    assert len(vectors.losses) == 50
