"""Write a corpus with many times the tokens and the vocabulary of INPUT, a file of space-separated tokens.

Each copy respells all but the most frequent words, in one way on even lines and in another on odd ones.
"""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--shared", type=int, default=5000, help="how many words keep their spelling")
    flags = parser.parse_args()
    with open(flags.input, encoding="utf-8") as source:
        lines = pc.split_pattern(pa.array([line.rstrip("\n") for line in source], pa.large_string()), " ")
    tokens = lines.flatten().dictionary_encode()
    words, ids = tokens.dictionary.to_pylist(), tokens.indices.to_numpy()
    shared = set(np.argsort(-np.bincount(ids))[: flags.shared].tolist())
    respelled = ids + len(words) * (pc.list_parent_indices(lines).to_numpy() % 2)
    with open(flags.output, "w", encoding="utf-8") as sink:
        for copy in range(flags.copies):
            names = [w if n in shared else f"{w}_{copy}{half}" for half in "ab" for n, w in enumerate(words)]
            lists = pa.ListArray.from_arrays(lines.offsets, pa.array(names).take(respelled))
            sink.write("\n".join(pc.binary_join(lists, " ").to_pylist()) + "\n")


if __name__ == "__main__":
    main()
