"""The kernel against a slow NumPy twin, and the twin's gradients against finite differences."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from numba.core.codegen import get_host_cpu_features
from scipy.special import expit

from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.models.word2vec.cbow import stretch_length
from wvcore.models.word2vec.step import INPUTS, MAX_PULL, OUTPUTS
from wvcore.models.word2vec.subwords import MAX_SHARES
from wvcore.models.word2vec.targets import NOISE_USES, huffman_paths
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.models.word2vec.windows import Text
from wvcore.run.run_file import model_settings
from wvcore.training.loop import Turn

WORDS = ["banana", "bandana", "aaaaaaaaa", "cab", "a", "über", "nab", "can", "bananas", "z", "zz", "band"]
COUNTS = np.array([900, 400, 200, 90, 50, 20, 10, 9, 5, 3, 2, 1])


def loss(x, c, labels):
    scores = x @ c.T
    return (np.logaddexp(0, scores) - labels * scores).sum()


def pulls(x, c, labels):
    """Minus the loss's derivative by each score."""
    return labels - expit(x @ c.T)


class OneUnit:
    open_shards = 1

    def units(self, epoch):
        return [None]


class Twin:
    """One step after another, in float64, with a fixed window size and rate."""

    def __init__(self, settings, inputs, outputs, near, buckets):
        self.settings, self.inputs, self.outputs, self.loss = settings, inputs.astype(float), outputs.astype(float), 0
        self.near, self.near_loss = near.astype(float), 0
        self.rate = settings.learning_rate * settings.step_per_rate
        row_of = {bucket: len(WORDS) + row for row, bucket in enumerate(buckets)}
        if settings.kind == "fasttext":
            hashes = [ft_ngram_hashes(word, 3, 6, settings.buckets) for word in WORDS]
            self.parts = [[own, *(row_of[bucket] for bucket in hashes[own])] for own in range(len(WORDS))]

    def own_targets(self, word):
        if self.settings.loss == "negative":
            return [word], [1]
        offsets, nodes, labels = huffman_paths(COUNTS)
        path = list(nodes[offsets[word] : offsets[word + 1]])
        return path, [labels[word] >> depth & 1 for depth in range(len(path))]

    def predict(self, table, rows, targets, labels):
        for at, first in itertools.product(range(0, len(targets), OUTPUTS), range(0, len(rows), INPUTS)):
            some_rows, some_targets = rows[first : first + INPUTS], targets[at : at + OUTPUTS]
            x, c, y = table[some_rows], self.outputs[some_targets], labels[at : at + OUTPUTS]
            self.loss += loss(x, c, y)
            g = self.rate * pulls(x, c, y)
            g *= MAX_PULL / np.maximum(abs(g.sum(axis=0)), MAX_PULL)
            for row, row_pulls in zip(some_rows, g, strict=True):
                np.add.at(self.outputs, some_targets, np.outer(row_pulls, table[row]))
                table[row] += row_pulls @ c

    def train(self, text):
        tokens, bounds, _, noise = text
        window, composed = self.settings.window, self.settings.kind == "fasttext"
        length = stretch_length(len(tokens), window) if self.settings.averaged else len(tokens)
        stretches = [range(len(tokens))[start : start + length] for start in range(0, len(tokens), length)]
        # A position near the end of a stretch has a slot in the next one too.
        slots, opened = np.zeros((len(stretches) * len(tokens), self.inputs.shape[1])), {}
        for step in range(-2 * window, length + 2 * window + 1):
            windows, centres = [], []
            for number, stretch in enumerate(stretches):
                position, first_slot = stretch.start + step, number * len(tokens)
                needed = range(max(stretch.start - window, 0), min(stretch.stop + window, len(tokens)))
                if composed and position - window - 1 in needed:
                    self.close(slots, opened, first_slot + position - window - 1)
                if composed and position + window in needed:
                    self.open(slots, opened, first_slot + position + window, tokens[position + window])
                if position not in stretch:
                    continue
                centres.append((position, first_slot + position if composed else tokens[position]))
                line = np.searchsorted(bounds, position, side="right")
                reach = range(max(position - window, bounds[line - 1]), min(position + window + 1, bounds[line]))
                if context := [other for other in reach if other != position]:
                    windows.append((tokens[position], np.add(context, first_slot) if composed else tokens[context]))
            table = slots if composed else self.inputs
            means = np.array([table[rows].mean(axis=0) for _, rows in windows])
            if self.settings.averaged:
                self.near_head(table, centres, text)
            elif centres and step % 6 == 0:
                self.near_head_apart(range(step // 6, len(tokens), -(-len(tokens) // 6)), text)
            if windows and self.settings.averaged:
                self.cbow(table, windows, means, step, noise)
            elif windows:
                self.skipgram(table, windows, step, noise)

    def near_head(self, table, centres, text):
        """Ids -2 and -1 are a line's end and a rare word. So is any id past the table's end."""
        centres = [(position, row) for position, row in centres if text.neighbours[position].tolist() != [-2, -2]]
        if len(centres) < 2 or not self.settings.near:
            return
        positions, rows = map(list, zip(*centres, strict=True))
        ids = text.neighbours[positions]
        sides = 2 * (2 + np.where(ids < len(self.near) // 2 - 2, ids, -1)) + [0, 1]
        surrounds, labels = self.near[sides].mean(axis=1), np.eye(len(rows))
        self.near_loss += self.settings.near * loss(table[rows], surrounds, labels)
        g = self.rate * self.settings.near * pulls(table[rows], surrounds, labels)
        g *= MAX_PULL / np.maximum(abs(g.sum(axis=0)), MAX_PULL)
        for row, row_pulls in zip(rows, g, strict=True):
            np.add.at(self.near, sides, np.outer(row_pulls, table[row])[:, None] / 2)
            table[row] += row_pulls @ surrounds

    def near_head_apart(self, positions, text):
        if self.settings.kind != "fasttext":
            self.near_head(self.inputs, [(position, text.tokens[position]) for position in positions], text)
            return
        slots, opened = np.zeros((6, self.inputs.shape[1])), {}
        for slot, position in enumerate(positions):
            self.open(slots, opened, slot, text.tokens[position])
        self.near_head(slots, [(position, slot) for slot, position in enumerate(positions)], text)
        for slot in range(len(positions)):
            self.close(slots, opened, slot)

    def skipgram(self, table, windows, position, noise):
        [(word, rows)], spacing = windows, 2 * self.settings.window + 1
        targets, labels = self.own_targets(word)
        if self.settings.loss == "negative":
            fresh = -(-self.settings.negatives // NOISE_USES)
            for n in range(self.settings.negatives):
                targets.append(noise[(position + (NOISE_USES - n // fresh) * spacing) * fresh + n % fresh])
                labels.append(0)
        self.predict(table, rows, np.array(targets), np.array(labels))

    def cbow(self, table, windows, means, step, noise):
        moved, paths = means.copy(), [list(zip(*self.own_targets(word), strict=True)) for word, _ in windows]
        for depth in range(max(map(len, paths))):
            pairs = [(moved[window], *path[depth]) for window, path in enumerate(paths) if depth < len(path)]
            self.loss += sum(loss(x, self.outputs[row], label) for x, row, label in pairs)
            steps = [self.rate * pulls(x, self.outputs[row], label) for x, row, label in pairs]
            for (x, row, _), g in zip(pairs, steps, strict=True):
                x[:], self.outputs[row] = x + g * self.outputs[row], self.outputs[row] + g * x
        if self.settings.loss == "negative":
            drawn = noise[step * self.settings.negatives :][: self.settings.negatives]
            self.predict(moved, list(range(len(windows))), drawn, np.zeros(len(drawn)))
        for (_, rows), change in zip(windows, moved - means, strict=True):
            np.add.at(table, rows, change / len(rows))

    def open(self, slots, opened, slot, word):
        slots[slot] = self.inputs[self.parts[word]].mean(axis=0)
        opened[slot] = word, slots[slot].copy()

    def close(self, slots, opened, slot):
        holders = np.bincount([row for word, _ in opened.values() for row in self.parts[word]])
        word, began = opened.pop(slot)
        shares = np.minimum(1, MAX_SHARES / holders[self.parts[word]])
        shares[0] *= 1 + (1 - shares[1:]).sum()
        np.add.at(self.inputs, self.parts[word], np.outer(shares, slots[slot] - began))


@pytest.mark.parametrize(
    "model", [{}, {"kind": "cbow"}, {"kind": "fasttext"}, {"kind": "fasttext", "architecture": "skipgram"}], ids=str
)
@pytest.mark.parametrize(
    "options",
    [
        {"dim": 100, "window": 5, "negatives": 5},
        {"dim": 100, "window": 5, "negatives": 5, "near_weight": 0},
        {"dim": 1, "window": 1, "negatives": 1},
        {"dim": 17, "window": 12, "negatives": 14, "learning_rate": 0.2},
        {"dim": 40, "window": 7, "loss": "hierarchical"},
    ],
    ids=str,
)
def test_kernel_equals_its_twin(model, options, monkeypatch):
    monkeypatch.setattr("wvcore.models.word2vec.settings._NEAR_WORDS", 9)
    settings = model_settings("sgns", {"shrink_windows": False, "learning_rate": 0.05} | model | options)
    random, uniform = np.random.default_rng(0), np.ones(len(WORDS))
    trainer = WindowTrainer(settings, Vocabulary(pa.array(WORDS), COUNTS), (uniform, uniform), OneUnit(), 1)
    tables = {"near": np.zeros((0, settings.dim))} | trainer.tables
    inputs, outputs, near = (tables[name][:, : settings.dim] for name in ("input", "output", "near"))
    for table in inputs, outputs, near:
        table[:] = random.normal(0, settings.dim**-0.25, table.shape)
    tokens, bounds = random.integers(len(WORDS), size=70, dtype=np.int32), np.array([0, 1, 1, 4, 45, 70])
    noise = random.integers(len(WORDS), size=trainer.noise_draws(70), dtype=np.int32)
    neighbours = random.integers(-2, len(WORDS), size=(70, 2), dtype=np.int32)
    neighbours[[0, 33]] = -2

    twin, before = Twin(settings, inputs, outputs, near, trainer.buckets), inputs.copy()
    twin.train(text := Text(tokens, bounds, neighbours, noise))
    measured = trainer.train_text(text, Turn(0, 0.0, 0.0), 0)

    assert abs(inputs - before).max() > 0.01
    np.testing.assert_allclose(inputs, twin.inputs, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(outputs, twin.outputs, atol=1e-3)
    np.testing.assert_allclose(near, twin.near, atol=1e-3)
    assert (twin.near_loss > 0) == ("near_weight" not in options)
    assert measured.total == pytest.approx(twin.loss, rel=1e-3)
    assert not any(table[:, settings.dim :].any() for table in trainer.tables.values())


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_stored_rows_stand_for_decayed_ones(kind):
    """Halfway, the rate has summed to 3/8 of epochs times its start: the decay so far is exp(-3/8 * 4 * 0.05 * 10)."""
    scale, tokens, bounds = np.exp(-0.75), np.arange(60, dtype=np.int32) % 12, np.array([0, 60])
    neighbours = np.column_stack([np.roll(tokens, 1), np.roll(tokens, -1)])

    def trained(weight_decay, stored_per_true):
        settings = model_settings(kind, {"dim": 16, "epochs": 4, "learning_rate": 0.05, "weight_decay": weight_decay})
        trainer = WindowTrainer(settings, Vocabulary(pa.array(WORDS), COUNTS), (np.ones(12),) * 2, OneUnit(), 1)
        random = np.random.default_rng(0)
        for table in trainer.tables.values():
            table[:] = random.normal(0, 0.5, table.shape) * stored_per_true
        noise = random.integers(12, size=trainer.noise_draws(60), dtype=np.int32)
        trainer.train_text(Text(tokens, bounds, neighbours, noise), Turn(1, 0.5, 0.5), 0)
        return np.vstack(list(trainer.tables.values())) / stored_per_true

    np.testing.assert_allclose(trained(10, 1 / scale), trained(0, 1), atol=1e-4)
    assert abs(trained(0, 1 / scale) - trained(0, 1)).max() > 0.01


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_twin_descends_the_gradient(kind, objective, monkeypatch):
    """At a tiny rate, the change in every row is minus the rate times the summed loss's slope."""
    monkeypatch.setitem(globals(), "MAX_SHARES", 100)
    rate, random = 1e-7, np.random.default_rng(1)
    options = {"kind": kind, "dim": 3, "window": 2, "negatives": 3, "loss": objective, "learning_rate": rate}
    settings = model_settings("model", options | ({"architecture": "skipgram"} if kind == "fasttext" else {}))
    # Seven tokens are the fewest that give the near head a batch. CBOW's second stretch starts at the last.
    tokens, neighbours = np.array([3, 9, 5, 3, 9, 9, 5]), random.integers(-1, len(WORDS), size=(7, 2))
    text = Text(tokens, np.array([0, 7]), neighbours, random.integers(len(WORDS), size=40))
    buckets = sorted({bucket for word in WORDS for bucket in ft_ngram_hashes(word, 3, 6, 2_000_000)})
    tables = [random.normal(size=(rows, 3)) for rows in (len(WORDS) + len(buckets), len(WORDS), 2 * len(WORDS) + 4)]

    def trained(inputs, outputs, near, settings=settings):
        twin = Twin(settings, inputs, outputs, near, buckets)
        twin.train(text)
        return twin

    def whole_loss(tables):
        twin = trained(*tables, frozen)
        assert twin.near_loss > 0
        return twin.loss + twin.near_loss

    twin, frozen = trained(*tables), settings.model_copy(update={"learning_rate": 0})
    # fastText gives each of a word's rows the gradient of their mean, undivided.
    parts = [twin.parts[word] if kind == "fasttext" else [word] for word in tokens]
    checked = [(0, row, len(rows)) for rows in parts for row in rows] + [(1, row, 1) for row in range(len(WORDS))]
    for side, row, scale in {*checked, *((2, row, 1) for row in range(len(tables[2])))}:
        nudged = [[table.copy() for table in tables] for _ in range(2)]
        nudged[0][side][row, 0] += 1e-5
        nudged[1][side][row, 0] -= 1e-5
        slope = (whole_loss(nudged[0]) - whole_loss(nudged[1])) / 2e-5
        change = (twin.inputs, twin.outputs, twin.near)[side][row, 0] - tables[side][row, 0]
        assert change / twin.rate == pytest.approx(-slope * scale, abs=1e-4)


@pytest.mark.skipif("+avx2" not in get_host_cpu_features(), reason="needs a processor with AVX2")
def test_kernel_equals_its_twin_on_eight_lanes():
    haswell = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_kernel_equals_its_twin"]
    done = subprocess.run(command, env=haswell, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
