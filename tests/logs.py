"""A log whose next items are known: users walk along aisles of ten items, numbered aisle * 10 + place."""

import json

import numpy as np

AISLES = 30


def walks(users=1500, seed=0, aisles=range(AISLES)):
    random = np.random.default_rng(seed)
    starts = zip(random.choice(list(aisles), users).tolist(), random.integers(10, size=users).tolist(), strict=True)
    return [[10 * aisle + (place + step) % 10 for step in range(random.integers(3, 7))] for aisle, place in starts]


def aisles_of(items):
    return {item: [f"aisle={item % 1000 // 10}"] for item in items}


def write_histories(path, histories):
    path.write_text("".join(json.dumps({"text": history}) + "\n" for history in histories))
    return str(path)
