"""What a fastText model loses as a compact file, beside compress-fasttext (if it is installed) at about that size."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

import wvcore
from wvcore.analysis.evaluation.labelled import Scorer, spearman
from wvcore.analysis.evaluation.sets import AnalogySet, SimilaritySet, read_sets
from wvcore.vectors.exchange.shrinking import unseen_words
from wvcore.vectors.search import unit

LookUp = Callable[[list[str]], np.ndarray]
_CANDIDATES, _RARE_FROM = 300_000, 30_000


def row(name: str, size: int, seconds: float, look_up: LookUp, whole: wvcore.Vectors, sets: dict) -> str:
    """Every model answers for the whole one's vocabulary, so pruning hides no question."""
    rated = [one for one in sets.values() if isinstance(one, SimilaritySet)]
    asked = sorted({word.lower() for one in rated for pair in one.pairs for word in pair} - set(whole.words))
    words = whole.words + asked
    vectors = wvcore.Vectors(replace(whole.model, words=pa.array(words), matrix=look_up(words), ngrams=None))
    scores = [Scorer(vectors, min(_CANDIDATES, len(whole)), False).score(one)["score"] for one in sets.values()]
    largest = max(rated, key=lambda one: sum(word.lower() not in whole for pair in one.pairs for word in pair))
    rarest = vectors.lexicon.rows([word.lower() for pair in largest.pairs for word in pair]).reshape(-1, 2).max(axis=1)
    cosines, ratings = Scorer(vectors, 1, False).answers(largest), np.array(largest.ratings)
    parts = (rarest >= _RARE_FROM) & (rarest < len(whole)), rarest >= len(whole)
    apart = [spearman(cosines[part], ratings[part]) for part in parts]
    misspelt = unseen_words(whole.model.words).to_pylist()
    likeness = np.vecdot(unit(look_up(misspelt)), unit(whole.get(misspelt, 0))).mean()
    cells = " | ".join(f"{score:.3f}" for score in [*scores, np.mean(scores), *apart, likeness])
    return f"| {name} | {size / 1e6:.1f} MB | {seconds:.0f} s | {cells} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a fasttext model")
    parser.add_argument("--eval", nargs="+", required=True, help="similarity and analogy files")
    parser.add_argument("--peer", nargs="*", default=[], metavar="WORDS,NGRAMS,BYTES", help="compress-fasttext's sizes")
    options = parser.parse_args()
    whole, sets = wvcore.load(options.model), read_sets(options.eval)
    assert all(isinstance(one, SimilaritySet | AnalogySet) for one in sets.values()) and whole.model.ngrams
    print("| Model | Size | Made in |", " | ".join(sets), "| Mean | Rare pairs | Unseen pairs | Misspelt words |")
    print(
        row(
            "float32", whole.matrix.nbytes + whole.model.ngrams.matrix.nbytes, 0, lambda w: whole.get(w, 0), whole, sets
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        written = whole.export(f"{folder}/compact", "compact")
        seconds, small = time.perf_counter() - started, wvcore.load(f"{folder}/compact")
        print(
            row("compact", written["bytes"], seconds, lambda words: small.get(words, 0), whole, sets),
            written,
            flush=True,
        )
        if options.peer:
            from compress_fasttext import prune_ft_freq
            from gensim.models.fasttext import load_facebook_vectors

            whole.export(f"{folder}/whole.bin", "fasttext")
            theirs = load_facebook_vectors(f"{folder}/whole.bin")
        for sizes in options.peer:
            started, (words, ngrams, width) = time.perf_counter(), map(int, sizes.split(","))
            (peer := prune_ft_freq(theirs, words, ngrams, qdim=width, centroids=255)).save(file := f"{folder}/peer")
            seconds, name = time.perf_counter() - started, f"compress-fasttext, {sizes}"
            size = sum(entry.stat().st_size for entry in os.scandir(folder) if entry.path.startswith(file))
            print(
                row(name, size, seconds, lambda asked, p=peer: np.float32([p[w] for w in asked]), whole, sets),
                flush=True,
            )


if __name__ == "__main__":
    main()
