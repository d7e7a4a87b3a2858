"""Corpora whose right neighbours are known: each line draws most of its words from one cluster."""

import numpy as np


class Planted:
    def __init__(self, words=200, clusters=10, tokens=200_000, line=20, purity=0.8, spell=None, zipf=False, seed=0):
        random = np.random.default_rng(seed)
        letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (words, 7))
        self.words = [(spell or (lambda _, word: word))(index, "".join(row)) for index, row in enumerate(letters)]
        # Neither a word's spelling nor its number tells its cluster.
        members = random.permutation(words).reshape(clusters, -1)
        self.cluster = {self.words[word]: cluster for cluster, row in enumerate(members) for word in row}
        self.size = members.shape[1]
        shape = tokens // line, line
        topics = np.where(
            random.random(shape) < purity, *(random.integers(clusters, size=s) for s in ((shape[0], 1), shape))
        )
        weights = 1 / np.arange(1, self.size + 1) if zipf else np.ones(self.size)
        ids = members[topics, random.choice(self.size, shape, p=weights / weights.sum())]
        self.lines = np.array(self.words, object)[ids].tolist()

    def write(self, path):
        path.write_text("".join(" ".join(line) + "\n" for line in self.lines))
        return path

    def precision(self, words, matrix):
        """The share of each word's nearest neighbours that are in its own cluster."""
        rows = [row for row, word in enumerate(words) if word in self.cluster]
        unit = matrix[rows] / np.linalg.norm(matrix[rows], axis=1, keepdims=True)
        clusters = np.array([self.cluster[words[row]] for row in rows])
        cosines = unit @ unit.T
        np.fill_diagonal(cosines, -np.inf)
        k = min(10, self.size - 1)
        return float((clusters[np.argpartition(-cosines, k)[:, :k]] == clusters[:, None]).mean())
