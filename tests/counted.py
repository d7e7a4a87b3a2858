"""Co-occurrence tables made straight from token lists, and the slow count that they are checked against."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pyarrow.parquet as pq
from prepared import ListedCorpus, complete

from wvcore.core import LocalRunner
from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.models.registry import fit
from wvcore.training.interface import TrainingJob


def counted(out, packs, settings=None, *, min_count=1, shard_tokens=10**9, runner=None, seed=1):
    vocabulary = VocabularyStage(ListedCorpus(out, packs, shard_tokens), VocabularySettings(min_count=min_count))
    return complete(CooccurrenceStage(vocabulary, settings or CountSettings(), seed), runner)


def fitted(out, lines, settings, *, threads=1, seed=1, **job):
    """(the stage that counted, what `fit` returned)."""
    stage = counted(out, [lines], settings)
    vocabulary = stage.sources[0].vocabulary()
    return stage, fit(settings, TrainingJob("model", vocabulary, [], stage, seed, threads, LocalRunner(), **job))


def cells_of(stage):
    words = stage.sources[0].vocabulary().words.to_pylist()
    rows = list(zip(*pq.read_table(stage.location.url).to_pydict().values(), strict=True))
    cells = {(words[word], words[context]): weight for word, context, weight in rows}
    assert len(cells) == len(rows), "a cell is stored twice"
    return cells


def dense(stage):
    table, words = pq.read_table(stage.location.url), len(stage.sources[0].vocabulary())
    matrix = np.zeros((words, words))
    matrix[table["word_id"].to_numpy(), table["context_id"].to_numpy()] = table["weight"].to_numpy()
    return matrix


def brute_force(lines, settings, min_count=1):
    counts, cells, window = Counter(token for line in lines for token in line), Counter(), settings.window
    weights = {
        gap: {"harmonic": Fraction(1, gap), "linear": Fraction(window - gap + 1, window), "flat": 1}[settings.weighting]
        for gap in range(1, window + 1)
    }
    for line in lines:
        line = [token for token in line if counts[token] >= min_count]
        for at, word in enumerate(line):
            for gap in range(1, min(window, at) + 1):
                cells[word, line[at - gap]] += weights[gap]
                if settings.symmetric:
                    cells[line[at - gap], word] += weights[gap]
    return {cell: float(weight) for cell, weight in cells.items()}
