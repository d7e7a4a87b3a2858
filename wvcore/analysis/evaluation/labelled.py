"""Scores on labelled sets. Each comes with its coverage: the share of the set that it rests on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from wvcore.analysis.evaluation import texts
from wvcore.analysis.evaluation.analogies import answered_rightly
from wvcore.analysis.evaluation.search_sets import SearchSet
from wvcore.analysis.evaluation.sets import AnalogySet, LabelledSet, SentenceSet, SimilaritySet, read_sets
from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.artifacts import Model, stored_scores
from wvcore.artifacts.files import Scores
from wvcore.core import Record, UserError, log
from wvcore.core.section import plain, validate
from wvcore.vectors import Vectors
from wvcore.vectors.index import POS_TAG, WordIndex, string_array
from wvcore.vectors.loading import Path, opened
from wvcore.vectors.search import unit


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1; equal values share the mean of their ranks. SciPy's takes most of a second to import."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def spearman(first: np.ndarray, second: np.ndarray) -> float | None:
    if len(first) < 2 or not np.ptp(first) or not np.ptp(second):
        return None
    return float(np.corrcoef(ranks(first), ranks(second))[0, 1])


def mean_or_none(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def _are_tagged(words: Sequence[str]) -> bool:
    return sum(bool(POS_TAG.search(word)) for word in words) > len(words) / 2


class Scorer:
    """Unless `match_case` is set, a word stands for its most frequent spelling, as in word2vec's and gensim's tools."""

    def __init__(self, vectors: Vectors, candidates: int, match_case: bool) -> None:
        self._vectors, self._candidates, self._match_case = vectors, candidates, match_case
        # A word reaches its BPE pieces or its stem only through the model's tokenizer.
        self._match_case |= vectors.lexicon.respells_all

    def score(self, labelled: LabelledSet) -> Record:
        if isinstance(labelled, SentenceSet | SearchSet):
            return self._whole_texts(labelled)
        items = labelled.pairs if isinstance(labelled, SimilaritySet) else labelled.questions
        frequent, asked = self._vectors.model.words[:1000].to_pylist(), list(dict.fromkeys(chain(*items)))
        if _are_tagged(frequent) and (self._rows(asked) < 0).mean() > 0.9:
            message = (
                "The model's words end in part-of-speech tags, as in %r, and %r does not match. Tag the set alike."
            )
            log.warning(message, next(filter(POS_TAG.search, frequent)), asked[0])
        return self._similarity(labelled) if isinstance(labelled, SimilaritySet) else self._analogy(labelled)

    def _whole_texts(self, labelled: SentenceSet | SearchSet) -> Record:
        """Items that are not covered count too, as they do for the baseline."""
        vectors, tokenizer, every = self._vectors, self._vectors.model.text.tokenizer, slice(None)
        if isinstance(labelled, SentenceSet):
            kind, (answers, covered) = "sentences", texts.sentence_cosines(vectors, labelled)
            baselines = {"TF-IDF": score_of(labelled, texts.tfidf_cosines(tokenizer, labelled), every)}
        else:
            kind, (answers, covered) = "search", texts.search_gains(vectors, labelled)
            baselines = {"BM25": score_of(labelled, texts.bm25_gains(tokenizer, labelled), every)}
        return {"kind": kind, "score": score_of(labelled, answers, every), **coverage(covered), "baselines": baselines}

    @cached_property
    def _spellings(self) -> tuple[WordIndex, np.ndarray, np.ndarray]:
        """(the distinct words in lower case, the first row of each, for each row the first row of the same word)."""
        folded = pc.dictionary_encode(pc.utf8_lower(self._vectors.model.words))
        groups = folded.indices.to_numpy()
        first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
        return WordIndex(folded.dictionary), first_rows, first_rows[groups]

    def _rows(self, words: list[str]) -> np.ndarray:
        rows = np.full(len(words), -1)
        if not self._match_case:
            index, first_rows, _ = self._spellings
            found = index.rows(pc.utf8_lower(string_array(words)).to_pylist())
            rows = np.where(found >= 0, first_rows[found], -1)
        rows[rows < 0] = self._vectors.lexicon.rows([words[at] for at in np.flatnonzero(rows < 0)])
        return rows

    def _look_up(self, items: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(items as numbers of distinct words, each such word's row or -1, its unit vector or zeros)."""
        numbers: dict[str, int] = {}
        numbered = np.array([[numbers.setdefault(word, len(numbers)) for word in item] for item in items])
        words, vectors = list(numbers), self._vectors
        rows = self._rows(words)
        # A set of words such as `river-n` is read without its tags, unless the model knows more of it with them.
        if _are_tagged(words):
            plain = [POS_TAG.sub("", word) for word in words]
            if ((plain_rows := self._rows(plain)) >= 0).sum() >= (rows >= 0).sum():
                words, rows = plain, plain_rows
        table = vectors.matrix[rows]
        table[rows < 0] = vectors.lexicon.compose([words[at] for at in np.flatnonzero(rows < 0)])
        return numbered, rows, unit(table)

    def answers(self, labelled: LabelledSet) -> np.ndarray:
        """For each item, the pair's cosine, the query's nDCG or whether the analogy is right. NaN leaves it out."""
        if isinstance(labelled, SentenceSet):
            return texts.sentence_cosines(self._vectors, labelled)[0]
        if isinstance(labelled, SearchSet):
            return texts.search_gains(self._vectors, labelled)[0]
        return self._cosines(labelled) if isinstance(labelled, SimilaritySet) else self._rightness(labelled)[0]

    def _cosines(self, labelled: SimilaritySet) -> np.ndarray:
        pairs, rows, table = self._look_up(labelled.pairs)
        covered = ((rows >= 0) | table.any(axis=1))[pairs].all(axis=1)
        # Rounded, so that the last bit does not rank the pairs of a word with itself.
        return np.where(covered, np.vecdot(*table[pairs.T].astype(np.float64)).round(6), np.nan)

    def _similarity(self, labelled: SimilaritySet) -> Record:
        cosines = self._cosines(labelled)
        covered = ~np.isnan(cosines)
        return {"kind": "similarity", "score": score_of(labelled, cosines, covered), **coverage(covered)}

    def _rightness(self, labelled: AnalogySet) -> np.ndarray:
        """[2, question]: by 3CosAdd and by 3CosMul."""
        # A question with several right answers is asked once for each, and is right if any of those is.
        asked = [(*question[:3], answer) for question in labelled.questions for answer in question[3:]]
        starts = np.cumsum([0, *(len(question) - 3 for question in labelled.questions[:-1])])
        questions, rows, table = self._look_up(asked)
        model, composes = self._vectors.model, self._vectors.lexicon.composes
        matrix = model.matrix[: self._candidates]
        candidate = (rows >= 0) & (rows < len(matrix))
        askable = candidate | (composes & table.any(axis=1))
        covered = askable[questions[:, :3]].all(axis=1) & candidate[questions[:, 3]]
        identity = np.arange(len(model.words)) if self._match_case else self._spellings[2]
        identities = np.where(rows >= 0, identity[rows], -1)
        right = np.full((2, len(questions)), np.nan)
        right[:, covered] = answered_rightly(questions[covered], table, identities, matrix, identity[: len(matrix)])
        return np.fmax.reduceat(right, starts, axis=1)

    def _analogy(self, labelled: AnalogySet) -> Record:
        add, mul = self._rightness(labelled)
        covered = ~np.isnan(add)

        def summary(part: np.ndarray) -> Record:
            right = {"score": mean_or_none(add[part & covered]), "score_mul": mean_or_none(mul[part & covered])}
            return right | coverage(covered[part])

        sections = np.array(labelled.sections)
        by_section = {name: summary(sections == name) for name in dict.fromkeys(labelled.sections) if name}
        return {"kind": "analogy", **summary(np.ones_like(covered)), "sections": by_section}


def score_of(labelled: LabelledSet, answers: np.ndarray, items: np.ndarray | slice) -> float | None:
    """From `Scorer.answers`, over the items that the mask selects."""
    if isinstance(labelled, SimilaritySet):
        return spearman(answers[items], np.array(labelled.ratings)[items])
    return mean_or_none(answers[items])


def coverage(covered: np.ndarray) -> Record:
    return {"coverage": mean_or_none(covered) or 0.0, "covered": int(covered.sum()), "total": len(covered)}


def scores_on(model: Model, sets: Mapping[str, LabelledSet], settings: EvaluationSettings) -> Scores:
    """Measured now on `sets`, so that two models meet the same questions; any other score is the manifest's."""
    scorer = Scorer(Vectors(model), settings.candidates, settings.match_case)
    return stored_scores(model.manifest) | {name: scorer.score(labelled)["score"] for name, labelled in sets.items()}


def evaluate(
    vectors: Vectors | Path,
    files: Path | Iterable[Path],
    *,
    candidates: int = 300_000,
    match_case: bool = False,
    encoding: str = "utf-8",
) -> Record:
    """Score a model, or the one at a path, on labelled sets.

    Args:
        files: Files of word pairs, sentence pairs or analogies; search collections; or folders of those.
        candidates: Analogies are answered from this many of the most frequent words.
        match_case: Tell `Apple` from `apple`, where the model does.
        encoding: That of the files.

    Returns:
        An entry for each set, under its file's name: `kind`, `score`, `coverage`, and any `baselines` or `sections`.
    """
    chosen = {"files": files if isinstance(files, str | os.PathLike) else list(files), "encoding": encoding}
    settings = validate(EvaluationSettings, plain(chosen | {"candidates": candidates, "match_case": match_case}))
    if not (sets := read_sets(settings.files, encoding)):
        raise UserError("Name at least one file to score the model on.")
    scorer = Scorer(opened(vectors), candidates, match_case)
    return {name: scorer.score(labelled) for name, labelled in sets.items()}
