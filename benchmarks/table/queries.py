"""Opening a large model, neighbours, analogies and embedding.

gensim's loops cost the same for every item, so they are timed on a sample and scaled up.
"""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from gensim.models import KeyedVectors

import wvcore
from benchmarks.table.bench import Bench, Row
from benchmarks.table.ours import WV
from benchmarks.table.processes import best_of, run, timed
from benchmarks.table.training import USUAL, ours_at
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.sets import read_set
from wvcore.core import Location
from wvcore.vectors.exchange.exporting import ExportOptions, export
from wvcore.vectors.search import unit

WORDS, DIM = 1_000_000, 300
SAMPLED = "gensim (scaled up)"
_CANDIDATES, _EVERY = 300_000, 20


def grown(bench: Bench) -> wvcore.Vectors:
    """A trained model's vectors, rotated into more dimensions. The extra words are noisy copies."""
    trained = ours_at(bench, "training", "base", USUAL["sgns"])
    model, random = wvcore.load(trained["folder"] / trained["vectors"]).model, np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(DIM, model.matrix.shape[1])))[0].T.astype(np.float32)
    real = (unit(model.matrix) @ rotation)[:WORDS]
    matrix = random.standard_normal((WORDS, DIM), np.float32)
    matrix *= DIM**-0.5
    matrix[: len(real)] = 0
    matrix += np.resize(real, matrix.shape)
    names = model.words[:WORDS].to_pylist() + [f"extra{row}" for row in range(len(real), WORDS)]
    counts = np.pad(model.counts[:WORDS], (0, WORDS - len(real)), constant_values=1)
    return wvcore.Vectors(replace(model, words=pa.array(names), counts=counts, matrix=matrix, state={}))


def in_gensim(vectors: wvcore.Vectors, words: int = WORDS) -> KeyedVectors:
    peer = KeyedVectors(vectors.dim)
    peer.index_to_key, peer.vectors = vectors.words[:words], np.array(vectors.matrix[:words])
    peer.key_to_index = {word: row for row, word in enumerate(peer.index_to_key)}
    peer.fill_norms()
    return peer


def _opening(version: str, peer: KeyedVectors, folder: Path) -> Iterator[Row]:
    """gensim reads its own format, memory-mapped, which is its quickest."""
    peer.save(str(folder / "peer.kv"))
    word = peer.index_to_key[500]
    theirs = "import sys; from gensim.models import KeyedVectors as K; v = K.load('peer.kv', mmap='r'); v"
    ours = "import sys, wvcore; wvcore.load(sys.argv[2])[sys.argv[1]]"
    cases = {
        "Open a model and look up a word: Python": ([sys.executable, "-c", ours, word, version], "[sys.argv[1]]"),
        "`wv neighbors`": ([WV, "neighbors", version, word], ".most_similar(sys.argv[1])"),
    }
    for job, (command, asked) in cases.items():
        commands = command, [sys.executable, "-c", theirs + asked, word]
        mine, others = (best_of(2, partial(run, one, folder)) for one in commands)
        yield Row(job, mine, "gensim", others)


def _neighbors(version: str, peer: KeyedVectors) -> Row:
    words = peer.index_to_key[100:10_100:10]
    mine, found = timed(lambda: wvcore.load(version).neighbors_batch(words))
    theirs, expected = timed(lambda: [peer.most_similar(word) for word in words[::_EVERY]])
    same = sum(dict(a).keys() == dict(b).keys() for a, b in zip(found[::_EVERY], expected, strict=True))
    return Row("1,000 neighbour queries", mine, SAMPLED, theirs * _EVERY, f"{same} of {len(expected)} alike")


def _analogies(version: str, peer: KeyedVectors, file: Path, folder: Path) -> Row:
    def score(file: Path) -> dict:
        return Scorer(wvcore.load(version), _CANDIDATES, False).score(read_set(Location.of(file)))

    questions, part = read_set(Location.of(file)).questions[:: 2 * _EVERY - 1], folder / "questions.txt"
    part.write_text(": some\n" + "\n".join(map(" ".join, questions)))
    mine, whole = timed(partial(score, file))
    theirs, (accuracy, _) = timed(lambda: peer.evaluate_word_analogies(part, _CANDIDATES))
    same = score(part)
    scaled, accuracies = theirs * whole["covered"] / same["covered"], f"accuracy {same['score']:.3f}, {accuracy:.3f}"
    return Row(f"{whole['covered']:,} analogies", mine, SAMPLED, scaled, accuracies)


def _embedding(version: str, corpus: Path, folder: Path) -> Row:
    from model2vec import StaticModel

    tokens, vectors = corpus.read_text().split(), wvcore.load(version)
    texts = [" ".join(tokens[start : start + 50]) for start in range(0, len(tokens), 50)]
    export(vectors.model, Location.of(folder / "static"), ExportOptions(format="model2vec"))
    static = StaticModel.from_pretrained(folder / "static")
    difference = abs(vectors.embed(texts) - static.encode(texts)).max()
    mine, theirs = (best_of(2, partial(embed, texts)) for embed in (vectors.embed, static.encode))
    return Row(f"Embed {len(texts):,} texts", mine, "model2vec", theirs, f"differ by {difference:.0e}")


def rows(bench: Bench) -> list[Row]:
    def work(folder: Path) -> list[Row]:
        (folder := folder / "models").mkdir()
        version = grown(bench).save(folder / "grown")
        peer = in_gensim(wvcore.load(version))
        found = [*_opening(version, peer, folder), _neighbors(version, peer)]
        found += [_analogies(version, peer, bench.options.sets[0], folder)]
        found += [_embedding(version, bench.corpora["short"], folder)]
        shutil.rmtree(folder)
        return found

    return bench.side_by_side("queries", work)
