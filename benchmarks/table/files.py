"""Writing and reading word2vec files. gensim's cost is the same for every row, so it is timed on the first ones."""

from functools import partial
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

import wvcore
from benchmarks.table.bench import Bench, Row
from benchmarks.table.processes import best_of
from benchmarks.table.queries import SAMPLED, WORDS, grown, in_gensim
from wvcore.core import Location
from wvcore.vectors.exchange.exporting import ExportOptions, export

_PEER_WORDS = {"word2vec-text": WORDS // 50, "word2vec-binary": WORDS}


def _compare(vectors: wvcore.Vectors, format: str, folder: Path) -> list[Row]:
    peer, ours, theirs = in_gensim(vectors, _PEER_WORDS[format]), Location.of(folder / "ours"), folder / "theirs"
    binary, scale = format == "word2vec-binary", WORDS / len(peer)
    name = "gensim" if scale == 1 else SAMPLED
    export(vectors.model, ours, ExportOptions(format=format, top=10))  # compiles the kernels
    wvcore.load(ours)

    writing = best_of(2, partial(export, vectors.model, ours, ExportOptions(format=format)))
    peer_writing = best_of(2, partial(peer.save_word2vec_format, theirs, binary=binary))
    reading = best_of(2, partial(wvcore.load, ours))
    peer_reading = best_of(2, partial(KeyedVectors.load_word2vec_format, theirs, binary=binary))
    if not np.array_equal(wvcore.load(ours).matrix, vectors.matrix):
        raise SystemExit(f"{format} did not read back as it was written.")
    ours.remove()
    theirs.unlink()
    return [
        Row(f"Write {format}", writing, name, scale * peer_writing),
        Row(f"Read {format}", reading, name, scale * peer_reading),
    ]


def rows(bench: Bench) -> list[Row]:
    def work(folder: Path) -> list[Row]:
        vectors = grown(bench)
        return [row for format in _PEER_WORDS for row in _compare(vectors, format, folder)]

    return bench.side_by_side("files", work)
