"""How often a model predicts the last item of a history, beside popularity and co-occurrence counts."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from wvcore.analysis.comparison import spread
from wvcore.analysis.evaluation.labelled import coverage, mean_or_none
from wvcore.analysis.evaluation.prediction import distinct_sentences
from wvcore.core import Record, Stage, blocks_of
from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.transforms.last_items import LastItemStage
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.vectors import Vectors, search
from wvcore.vectors.prediction import Histories, can_predict

NAME = "next_item_hit_rate"
_MOST_TESTED = 10_000
_FADING = (0.6 ** np.arange(10)).tolist()


class Cases:
    """Histories and the items that followed them. A repeat is left out, since `predict` would not offer it."""

    def __init__(self, histories: list[list[str]]) -> None:
        new = [history for history in histories if len(history) > 1 and history[-1] not in history[:-1]]
        self.repeats, kind = len(histories) - len(new), pa.large_string()
        self.before = pa.array([history[:-1] for history in new], pa.large_list(kind))
        self.answers = pa.array([history[-1] for history in new], kind)

    def hits(self, vectors: Vectors, k: int) -> tuple[np.ndarray, np.ndarray]:
        """By case: (whether its answer is among the k predicted, whether the model knows that item)."""
        if not can_predict(vectors.model):
            return np.zeros(0, bool), np.zeros(len(self.answers), bool)
        answers = vectors.lexicon.rows(self.answers.to_pylist())
        rows = vectors.predictor.rank(vectors.predictor.histories(self.before), k, repeats=False)[0]
        return (rows == answers[:, None]).any(axis=1), answers >= 0


class NextItemTask:
    """Splits a corpus. The baselines count every item of `training`, within five places of each other."""

    def __init__(self, corpus: CorpusStage, share: float) -> None:
        self.training, self.tested = (LastItemStage(corpus, share, held_out) for held_out in (False, True))
        self._items = VocabularyStage(self.training, VocabularySettings(min_count=1))
        self._counts = CooccurrenceStage(self._items, CountSettings(window=5), seed=0)
        self.stages: list[Stage] = [self.tested, self._counts]

    def cases(self, among: np.ndarray | None = None) -> Cases:
        """`among` limits them to the histories with those hashes."""
        lists = pa.chunked_array(distinct_sentences(self.tested.packs(), among), pa.large_list(pa.large_string()))
        return Cases(lists.take(spread(0, len(lists), _MOST_TESTED)).to_pylist())

    def score(self, vectors: Vectors, k: int) -> Record:
        """An item that the model does not know is a miss, since a baseline might find it."""
        cases = self.cases()
        hits, known = cases.hits(vectors, k)
        result = {"kind": "next item", "score": mean_or_none(hits), "k": k, "repeats": cases.repeats, **coverage(known)}
        return result | {"baselines": self._baselines(cases, k) if len(known) else {}}

    def _baselines(self, cases: Cases, k: int) -> Record:
        items = self._items.vocabulary()
        histories = Histories(items.ids_of(cases.before.flatten()), cases.before.offsets.to_numpy())
        weights, rows = histories.weighted(_FADING)
        counts, answers = self._counts_of(rows, len(items)), items.ids_of(cases.answers)

        # Ties go to the lower row, which is the more popular item.
        def popularity(some: slice, start: int, stop: int) -> np.ndarray:
            return np.zeros((some.stop - some.start, stop - start), np.float32)

        def counted(some: slice, start: int, stop: int) -> np.ndarray:
            return (weights[some] @ counts[:, start:stop]).toarray()

        def hit_rate(scores: Callable[..., np.ndarray]) -> float:
            hits = 0
            for some in blocks_of(len(answers), 1024):
                block = partial(histories.part(some).without_own, partial(scores, some))
                hits += (search.top_k(block, len(items), len(answers[some]), k)[0] == answers[some, None]).sum()
            return float(hits / len(answers))

        return {"popularity": hit_rate(popularity), "counts": hit_rate(counted)}

    def _counts_of(self, rows: np.ndarray, items: int) -> csr_array:
        """Those rows of the co-occurrence table."""
        table, places = self._counts.table(), np.full(items, -1)
        places[rows] = np.arange(len(rows))
        parts = [[column[places[cells.word_ids] >= 0] for column in cells] for cells in map(table.read, table.tiles)]
        words, contexts, weights = map(np.concatenate, zip(*parts, strict=True))
        return csr_array((weights.astype(np.float32), (places[words], contexts)), shape=(len(rows), items)).tocsc()
