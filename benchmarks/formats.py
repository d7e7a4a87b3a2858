"""Reading and writing word2vec files, side by side with gensim.

gensim's cost is the same for every row, so it may be timed on the first --peer-words rows and scaled up.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from gensim.models import KeyedVectors
from queries import in_gensim, show, timed

import wvcore
from wvcore.artifacts.model import Model
from wvcore.formats.exporting import export
from wvcore.settings.export import ExportOptions
from wvcore.storage.location import Location
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer


def vectors_of(matrix):
    words = pa.array([f"word{row}" for row in range(len(matrix))])
    return wvcore.Vectors(Model(words, np.ones(len(matrix), np.int64), matrix, TextPipeline(Tokenizer())))


def compare(matrix, peer_words, format, folder):
    vectors, peer = vectors_of(matrix), in_gensim(vectors_of(matrix[:peer_words]))
    ours, theirs = Location.of(folder / "ours"), folder / "theirs"
    binary, scale = format == "word2vec-binary", len(matrix) / len(peer)
    # The kernels are compiled on first use, once for an installation.
    export(vectors, ours, ExportOptions(format=format, top=10))
    wvcore.load(ours)

    writing, _ = timed(lambda: export(vectors, ours, ExportOptions(format=format)))
    show(
        f"write {format}", writing, "gensim", scale * timed(lambda: peer.save_word2vec_format(theirs, binary=binary))[0]
    )
    reading, read = timed(lambda: wvcore.load(ours))
    peer_reading, _ = timed(lambda: KeyedVectors.load_word2vec_format(theirs, binary=binary))
    show(f"read {format}", reading, "gensim", scale * peer_reading)
    print(f"  read back exactly: {np.array_equal(read.matrix, matrix)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--peer-words", type=int, help="default: all")
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--formats", nargs="+", default=["word2vec-text", "word2vec-binary"])
    arguments = parser.parse_args()
    matrix = np.random.default_rng(0).standard_normal((arguments.words, arguments.dim), np.float32)
    matrix *= 0.2
    for format in arguments.formats:
        with tempfile.TemporaryDirectory() as folder:
            compare(matrix, arguments.peer_words, format, Path(folder))
