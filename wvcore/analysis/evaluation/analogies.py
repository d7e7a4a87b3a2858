"""Answering thousands of analogy questions at once.

Questions share few words, so cosines are taken between those words and the candidates, never between questions and
candidates. Both methods then join a term of the pair (a, b) with a term of c, and rise with each:

    3CosAdd   (cos(x, b) - cos(x, a))  +  (1 + cos(x, c))        3CosMul   cosmul_ratio(a, b)  *  (1 + cos(x, c))

A question is answered rightly if no other candidate x scores as much as its answer. The largest of each term over a
block of candidates bounds their scores, which rules out most blocks, and a question is dropped at its first rival.
"""

import numpy as np

from wvcore.core import blocks_of
from wvcore.vectors.search import cosmul_ratio, unit

_METHODS = ((lambda to_a, to_b: to_b - to_a, np.add), (cosmul_ratio, np.multiply))
_CANDIDATES_AT_ONCE = 512
_QUESTIONS_AT_ONCE = 1 << 15
_WORDS_AT_ONCE = 2048


def answered_rightly(
    questions: np.ndarray, table: np.ndarray, identities: np.ndarray, matrix: np.ndarray, matrix_identities: np.ndarray
) -> np.ndarray:
    """[method, question]: whether 3CosAdd and 3CosMul find the answer among the rows of `matrix`.

    `questions` index `table`, the unit vectors of their words. Words with the same identity count as one word.
    """
    if not len(questions):
        return np.zeros((2, 0), bool)
    words, renumbered = np.unique(questions, return_inverse=True)
    if len(questions) > _QUESTIONS_AT_ONCE or len(words) > _WORDS_AT_ONCE:
        halves = np.array_split(questions, 2)
        return np.hstack([answered_rightly(half, table, identities, matrix, matrix_identities) for half in halves])
    contest = _Contest(renumbered.reshape(-1, 4), table[words])
    named = np.isin(matrix_identities, identities[words])
    contest.among_named(matrix[named], matrix_identities[named], identities[questions])
    others = np.flatnonzero(~named)
    for block in blocks_of(len(others), _CANDIDATES_AT_ONCE):
        contest.against(matrix[others[block]])
    return contest.standing


class _Contest:
    def __init__(self, questions: np.ndarray, table: np.ndarray) -> None:
        self._table, self._c = table, questions[:, 2]
        pairs, self._pair = np.unique(questions[:, 0] * len(table) + questions[:, 1], return_inverse=True)
        self._a, self._b = np.divmod(pairs, len(table))
        self._answer_scores = np.empty((2, len(questions)), np.float32)
        self.standing = np.empty((2, len(questions)), bool)

    def _cosines(self, candidates: np.ndarray) -> np.ndarray:
        cosines = self._table @ unit(candidates).T
        return np.clip(cosines, -1, 1, out=cosines)

    def among_named(self, candidates: np.ndarray, identities: np.ndarray, question_identities: np.ndarray) -> None:
        """Start with the candidates that some question names: only they can be an answer, or be barred as given."""
        cosines = self._cosines(candidates)
        for part in blocks_of(len(self._c), 256):
            is_a, is_b, is_c, is_answer = question_identities[part].T[:, :, None] == identities
            pair = self._pair[part]
            for method, (pair_term, join) in enumerate(_METHODS):
                scores = join(pair_term(cosines[self._a[pair]], cosines[self._b[pair]]), 1 + cosines[self._c[part]])
                scores[is_a | is_b | is_c] = -np.inf
                answer = self._answer_scores[method, part] = scores.max(axis=1, where=is_answer, initial=-np.inf)
                scores[is_answer] = -np.inf
                self.standing[method, part] = answer > scores.max(axis=1)

    def against(self, candidates: np.ndarray) -> None:
        cosines = self._cosines(candidates)
        to_a, to_b = cosines[self._a], cosines[self._b]
        c_terms = 1 + cosines
        largest_c_terms = c_terms.max(axis=1)[self._c]
        for (pair_term, join), answers, standing in zip(_METHODS, self._answer_scores, self.standing, strict=True):
            pair_terms = pair_term(to_a, to_b)
            bounds = join(pair_terms.max(axis=1)[self._pair], largest_c_terms)
            at_risk = np.flatnonzero(standing & (bounds >= answers))
            for start in range(0, len(at_risk), 256):
                part = at_risk[start : start + 256]
                scores = join(pair_terms[self._pair[part]], c_terms[self._c[part]])
                standing[part] = answers[part] > scores.max(axis=1)
