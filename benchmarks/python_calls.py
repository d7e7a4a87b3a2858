"""The everyday calls of `Vectors` beside gensim's `KeyedVectors`, on random vectors."""

import argparse
import tempfile
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd
from gensim.models import KeyedVectors

import wvcore


def seconds(call: Callable[[], object]) -> float:
    """After enough calls to fill both libraries' caches."""
    once = min(timeit.repeat(call, number=1, repeat=2))
    number = max(1, min(10_000, int(0.05 / once)))
    return min(timeit.repeat(call, number=number, repeat=5 if once < 0.3 else 1)) / number


def in_gensim(words: list[str], matrix: np.ndarray) -> KeyedVectors:
    peer = KeyedVectors(matrix.shape[1])
    peer.add_vectors(words, matrix)
    return peer


def compare(size: int, dim: int, folder: str) -> dict[str, tuple[float, float]]:
    words, counts = [f"word{row}" for row in range(size)], np.arange(size, 0, -1)
    matrix = np.random.default_rng(0).standard_normal((size, dim), np.float32)
    ours, peer = wvcore.Vectors.from_arrays(words, matrix, counts), in_gensim(words, matrix)
    peer.expandos["count"] = counts
    a, b, c, d = words[5], words[size // 2], words[-1], words[77]
    many, excluded = words[:: size // 10_000], set(words[:100])
    calls = {
        "`v[word]`": (lambda: ours[b], lambda: peer[b]),
        "`v.get(word)`": (lambda: ours.get(b), lambda: peer[b] if b in peer else None),  # noqa: SIM401
        "`v[10,000 words]`": (lambda: ours[many], lambda: peer[many]),
        "`similarity`": (lambda: ours.similarity(a, b), lambda: peer.similarity(a, b)),
        "`neighbors(word)`": (lambda: ours.neighbors(b), lambda: peer.most_similar(b)),
        "`neighbors(positive, negative)`": (
            lambda: ours.neighbors(positive=[a, b], negative=[c]),
            lambda: peer.most_similar([a, b], [c]),
        ),
        "`neighbors(exclude=100 words)`": (
            lambda: ours.neighbors(b, exclude=excluded),
            lambda: [pair for pair in peer.most_similar(b, topn=110) if pair[0] not in excluded][:10],
        ),
        "`odd_one_out`": (lambda: ours.odd_one_out([a, b, c, d]), lambda: peer.doesnt_match([a, b, c, d])),
        "`from_arrays`": (lambda: wvcore.Vectors.from_arrays(words, matrix), lambda: in_gensim(words, matrix)),
        "`to_frame`": (ours.to_frame, lambda: pd.DataFrame(peer.vectors, peer.index_to_key, copy=True)),
        "`export`, word2vec binary": (
            lambda: ours.export(f"{folder}/ours.bin", "word2vec-binary"),
            lambda: peer.save_word2vec_format(f"{folder}/peer.bin", binary=True),
        ),
    }
    return {name: (seconds(mine), seconds(theirs)) for name, (mine, theirs) in calls.items()}


def shown(time: float) -> str:
    scale, unit = (1e6, "µs") if time < 1e-3 else (1e3, "ms") if time < 1 else (1, "s")
    return f"{time * scale:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--dim", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [compare(size, options.dim, folder) for size in options.sizes]
    print("| Call |", " | ".join(f"{size:,} words | gensim | ratio" for size in options.sizes), "|")
    for name in results[0]:
        cells = (
            f"{shown(ours)} | {shown(theirs)} | {theirs / ours:.1f}x" for ours, theirs in (r[name] for r in results)
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
