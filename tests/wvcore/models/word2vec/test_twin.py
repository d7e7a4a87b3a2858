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

    def __init__(self, settings, inputs, outputs, buckets):
        self.settings, self.inputs, self.outputs, self.loss = settings, inputs.astype(float), outputs.astype(float), 0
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

    def train(self, tokens, bounds, noise):
        window, composed = self.settings.window, self.settings.kind == "fasttext"
        length = stretch_length(len(tokens), window) if self.settings.averaged else len(tokens)
        stretches = [range(len(tokens))[start : start + length] for start in range(0, len(tokens), length)]
        # A position near the end of a stretch has a slot in the next one too.
        slots, opened = np.zeros((len(stretches) * len(tokens), self.inputs.shape[1])), {}
        for step in range(-2 * window, length + 2 * window + 1):
            windows = []
            for number, stretch in enumerate(stretches):
                position, first_slot = stretch.start + step, number * len(tokens)
                needed = range(max(stretch.start - window, 0), min(stretch.stop + window, len(tokens)))
                if composed and position - window - 1 in needed:
                    self.close(slots, opened, first_slot + position - window - 1)
                if composed and position + window in needed:
                    self.open(slots, opened, first_slot + position + window, tokens[position + window])
                if position not in stretch:
                    continue
                line = np.searchsorted(bounds, position, side="right")
                reach = range(max(position - window, bounds[line - 1]), min(position + window + 1, bounds[line]))
                if context := [other for other in reach if other != position]:
                    windows.append((tokens[position], np.add(context, first_slot) if composed else tokens[context]))
            if windows:
                train = self.cbow if self.settings.averaged else self.skipgram
                train(slots if composed else self.inputs, windows, step, noise)

    def skipgram(self, table, windows, position, noise):
        [(word, rows)], spacing = windows, 2 * self.settings.window + 1
        targets, labels = self.own_targets(word)
        if self.settings.loss == "negative":
            fresh = -(-self.settings.negatives // NOISE_USES)
            for n in range(self.settings.negatives):
                targets.append(noise[(position + (NOISE_USES - n // fresh) * spacing) * fresh + n % fresh])
                labels.append(0)
        self.predict(table, rows, np.array(targets), np.array(labels))

    def cbow(self, table, windows, step, noise):
        means = np.array([table[rows].mean(axis=0) for _, rows in windows])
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
        {"dim": 1, "window": 1, "negatives": 1},
        {"dim": 17, "window": 12, "negatives": 14, "learning_rate": 0.2},
        {"dim": 40, "window": 3, "loss": "hierarchical"},
    ],
    ids=str,
)
def test_kernel_equals_its_twin(model, options):
    settings = model_settings("sgns", {"shrink_windows": False, "learning_rate": 0.05} | model | options)
    random, uniform = np.random.default_rng(0), np.ones(len(WORDS))
    trainer = WindowTrainer(settings, Vocabulary(pa.array(WORDS), COUNTS), (uniform, uniform), OneUnit(), 1)
    inputs, outputs = (trainer.tables[name][:, : settings.dim] for name in ("input", "output"))
    for table in inputs, outputs:
        table[:] = random.normal(0, settings.dim**-0.25, table.shape)
    tokens, bounds = random.integers(len(WORDS), size=70, dtype=np.int32), np.array([0, 1, 1, 4, 45, 70])
    noise = random.integers(len(WORDS), size=trainer.noise_draws(70), dtype=np.int32)

    twin, before = Twin(settings, inputs, outputs, trainer.buckets), inputs.copy()
    twin.train(tokens, bounds, noise)
    measured = trainer.train_tokens(tokens, bounds, noise, Turn(0, 0.0, 0.0), 0)

    assert abs(inputs - before).max() > 0.01
    np.testing.assert_allclose(inputs, twin.inputs, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(outputs, twin.outputs, atol=1e-3)
    assert measured.total == pytest.approx(twin.loss, rel=1e-3)
    assert not any(table[:, settings.dim :].any() for table in trainer.tables.values())


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
def test_stored_rows_stand_for_decayed_ones(kind):
    """Halfway, the rate has summed to 3/8 of epochs times its start: the decay so far is exp(-3/8 * 4 * 0.05 * 10)."""
    scale, tokens, bounds = np.exp(-0.75), np.arange(12, dtype=np.int32), np.array([0, 12])

    def trained(weight_decay, stored_per_true):
        settings = model_settings(kind, {"dim": 16, "epochs": 4, "learning_rate": 0.05, "weight_decay": weight_decay})
        trainer = WindowTrainer(settings, Vocabulary(pa.array(WORDS), COUNTS), (np.ones(12),) * 2, OneUnit(), 1)
        random = np.random.default_rng(0)
        for table in trainer.tables.values():
            table[:] = random.normal(0, 0.5, table.shape) * stored_per_true
        noise = random.integers(12, size=trainer.noise_draws(12), dtype=np.int32)
        trainer.train_tokens(tokens, bounds, noise, Turn(1, 0.5, 0.5), 0)
        return np.vstack(list(trainer.tables.values())) / stored_per_true

    np.testing.assert_allclose(trained(10, 1 / scale), trained(0, 1), atol=1e-4)
    assert abs(trained(0, 1 / scale) - trained(0, 1)).max() > 0.01


@pytest.mark.parametrize("kind", ["sgns", "cbow", "fasttext"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical"])
def test_twin_descends_the_gradient(kind, objective):
    """At a tiny rate, the change in every row is minus the rate times the summed loss's slope."""
    rate, random = 1e-7, np.random.default_rng(1)
    options = {"kind": kind, "dim": 3, "window": 2, "negatives": 3, "loss": objective, "learning_rate": rate}
    settings = model_settings("model", options | ({"architecture": "skipgram"} if kind == "fasttext" else {}))
    tokens, bounds, noise = np.array([3, 9, 5]), np.array([0, 3]), random.integers(len(WORDS), size=40)
    buckets = sorted({bucket for word in WORDS for bucket in ft_ngram_hashes(word, 3, 6, 2_000_000)})
    tables = [random.normal(size=(len(WORDS) + len(buckets), 3)), random.normal(size=(len(WORDS), 3))]

    def trained(inputs, outputs, settings=settings):
        twin = Twin(settings, inputs, outputs, buckets)
        twin.train(tokens, bounds, noise)
        return twin

    twin, frozen = trained(*tables), settings.model_copy(update={"learning_rate": 0})
    # fastText gives each of a word's rows the gradient of their mean, undivided.
    parts = [twin.parts[word] if kind == "fasttext" else [word] for word in tokens]
    checked = [(0, row, len(rows)) for rows in parts for row in rows] + [(1, row, 1) for row in range(len(WORDS))]
    for side, row, scale in checked:
        nudged = [[table.copy() for table in tables] for _ in range(2)]
        nudged[0][side][row, 0] += 1e-5
        nudged[1][side][row, 0] -= 1e-5
        slope = (trained(*nudged[0], frozen).loss - trained(*nudged[1], frozen).loss) / 2e-5
        change = (twin.inputs, twin.outputs)[side][row, 0] - tables[side][row, 0]
        assert change / twin.rate == pytest.approx(-slope * scale, abs=1e-4)


@pytest.mark.skipif("+avx2" not in get_host_cpu_features(), reason="needs a processor with AVX2")
def test_kernel_equals_its_twin_on_eight_lanes():
    haswell = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_kernel_equals_its_twin"]
    done = subprocess.run(command, env=haswell, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
