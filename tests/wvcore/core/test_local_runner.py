import tracemalloc

import numpy as np

from wvcore.core import runner


def test_a_shuffle_larger_than_its_budget_is_whole_and_stays_out_of_memory(monkeypatch):
    def split(item):
        return ((block % 4, np.full(1 << 15, item)) for block in range(100))

    monkeypatch.setattr(runner, "memory_limit", lambda: 8 << 20)
    tracemalloc.start()
    sums = runner.LocalRunner(2).shuffle("add", split, [1, 2], lambda _, blocks: sum(map(np.mean, blocks)), 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sums == [75, 75, 75, 75, 0]
    assert peak < 10 << 20  # of 50 MB shuffled
