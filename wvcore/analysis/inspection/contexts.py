"""The contexts of single words."""

from collections.abc import Sequence

import numpy as np

from wvcore.analysis.inspection.subject import Subject
from wvcore.core import Record
from wvcore.corpus.cooccurrence.count_table import CountTable, Triples
from wvcore.corpus.cooccurrence.pmi import Pmi


def read_row(table: CountTable, word: int) -> np.ndarray:
    """A word's weight with every context, by id. Only the tiles of its stripe are read."""
    row = np.zeros(table.tiling.words)
    for tile in table.tiles:
        if tile.word_stripe == word % table.tiling.side:
            word_ids, context_ids, weights = table.read(tile)
            row[context_ids[word_ids == word]] = weights[word_ids == word]
    return row


def strongest_contexts(subject: Subject, word: str, k: int, min_weight: float) -> Record:
    """The k contexts of most weight, and the k of highest PMI among those that weigh `min_weight` or more."""
    word_id = int(subject.ids([word])[0])
    row = read_row(subject.table, word_id)
    ids = np.flatnonzero(row).astype(np.int32)
    weights = row[ids]
    pmi = Pmi.smoothed(subject.totals).of(Triples(np.full_like(ids, word_id), ids, weights))

    def listed(order: np.ndarray) -> list[Record]:
        order = order[:k]
        columns = subject.index.spell(ids[order]), weights[order].tolist(), pmi[order].tolist()
        return [dict(zip(("context", "weight", "pmi"), cell, strict=True)) for cell in zip(*columns, strict=True)]

    by_pmi = np.argsort(-pmi, kind="stable")
    return {
        "by_weight": listed(np.argsort(-weights, kind="stable")),
        "by_pmi": listed(by_pmi[weights[by_pmi] >= min_weight]),
    }


def probe_ratios(subject: Subject, first: str, second: str, probes: Sequence[str]) -> list[Record]:
    """P(probe | first), P(probe | second) and their ratio, which is None where the second is 0."""
    probe_ids = subject.ids(probes)
    rows = [read_row(subject.table, int(word)) for word in subject.ids([first, second])]
    given_first, given_second = ((row[probe_ids] / (row.sum() or 1)).tolist() for row in rows)
    return [
        {"probe": probe, "given_first": a, "given_second": b, "ratio": a / b if b else None}
        for probe, a, b in zip(probes, given_first, given_second, strict=True)
    ]
