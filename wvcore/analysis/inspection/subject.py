"""Finding the counts behind whatever a user names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wvcore.analysis.comparison import rows_in
from wvcore.artifacts import Model, find_version, read_model
from wvcore.artifacts.model import NEAR_STATE
from wvcore.core import STAGE_MANIFEST, LocalRunner, Location, Record, UserError, log, read_record
from wvcore.core.machine import usable_cpus
from wvcore.core.scratch import scratch_folder
from wvcore.corpus.cooccurrence.count_table import CountTable
from wvcore.corpus.cooccurrence.pair_counts import count_packs
from wvcore.corpus.cooccurrence.pmi import Pmi, Totals
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.shards import Pack, packs_listed
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.vectors.index import UnknownWordError, WordIndex
from wvcore.vectors.lexicon import Lexicon

# A window model has no stored table. One is counted in this process, from about this many tokens at most.
MOST_TOKENS = 100_000_000


@dataclass(frozen=True)
class Subject:
    table: CountTable
    index: WordIndex
    model: Model | None  # None where a table was named
    corpus_share: float = 1.0  # of the tokens, that the table was counted from

    @property
    def settings(self) -> Record:
        return self.model.manifest["settings"] if self.model else {}

    @cached_property
    def totals(self) -> Totals:
        return Totals.of(self.table)

    def shifted_pmi(self) -> Pmi:
        """Smoothed and shifted as an svd model's matrix was, and otherwise plain."""
        return Pmi.smoothed(self.totals, self.settings.get("smoothing", 1.0), self.settings.get("shift", 1.0))

    def ids(self, words: Sequence[str]) -> np.ndarray:
        ids = (Lexicon(self.model) if self.model else self.index).rows(words)
        for word, id_ in zip(words, ids, strict=True):
            if id_ < 0:
                raise UnknownWordError(word, self.index.suggest(word))
        return ids


def _stage_record(folder: Location) -> Record:
    try:
        return read_record(folder / STAGE_MANIFEST, "stage")
    except FileNotFoundError:
        raise UserError(
            f"{folder} is not there, and inspecting needs it. Name the model in the output folder that it was "
            "trained in; if that was pruned, run the training command again."
        ) from None


def _first_tokens(packs: list[Pack], room: int) -> list[Pack]:
    taken = []
    for pack in packs:
        before = np.cumsum([0, *(shard.tokens for shard in pack.shards)])[:-1]
        taken.append(replace(pack, shards=pack.shards[: np.count_nonzero(before < room)]))
        room -= pack.tokens
    return [pack for pack in taken if pack.shards]


def _count_windows(model: Model, out: Location, folder: Location) -> tuple[CountTable, float]:
    """The pairs that a window model sees. Shrinking each window at random weights them linearly."""
    trained, vocabulary = model.manifest["settings"], out / model.manifest["stages"]["vocab"]["address"]
    corpus = _stage_record(out / _stage_record(vocabulary)["sources"][0])
    packs = packs_listed(out, corpus)
    taken = _first_tokens(packs, MOST_TOKENS)
    tokens = sum(pack.tokens for pack in taken)
    log.info("A %s model has no table; counting its windows in %s tokens.", model.manifest["kind"], f"{tokens:,}")
    settings = CountSettings()  # for a contrastive model, which has no window
    if "window" in trained:
        weighting: Any = "linear" if trained["shrink_windows"] else "flat"
        settings = CountSettings(window=trained["window"], weighting=weighting, sample=trained["sample"])
    record = count_packs(LocalRunner(usable_cpus()), taken, vocabulary, settings, model.manifest["run"]["seed"], folder)
    return CountTable.from_record(folder, record), tokens / corpus["summary"]["tokens"]


def _as_counted(model: Model, out: Location) -> Model:
    """With the ids of the corpus's vocabulary. A model may have other words, from `init_from` or `features`."""
    if not any(map(model.manifest["settings"].get, ("keep_vocabulary", "features"))):
        return model
    folder = out / model.manifest["stages"]["vocab"]["address"]
    _stage_record(folder)
    counted = Vocabulary.read(folder)
    rows = rows_in(counted.words, model.words)
    state = model.state | {name: table[rows] for name, table in model.state_by_word.items() if name not in NEAR_STATE}
    return replace(model, words=counted.words, counts=counted.counts, matrix=model.matrix[rows], state=state)


@contextmanager
def open_subject(name: str | Location) -> Iterator[Subject]:
    """`name` is a model folder, a version folder or OUT/cooccurrence/KEY."""
    place = Location.of(name)
    if place.parent.name == "cooccurrence" and (place / STAGE_MANIFEST).exists():
        record = _stage_record(place)
        words = Vocabulary.read(place.parent.parent / record["sources"][0]).words
        yield Subject(CountTable.from_record(place, record), WordIndex(words), None)
        return
    version = find_version(place)
    model = read_model(version) if version else None
    if version is None or model is None or not model.manifest.get("stages"):
        raise UserError(
            f"{place} is neither a model that wvcore trained nor a co-occurrence table, so it has no counts to show. "
            "Name OUT/models/NAME or OUT/cooccurrence/KEY."
        )
    out = version.parent.parent.parent
    model = _as_counted(model, out)
    index = WordIndex(model.words)
    if stage := model.manifest["stages"].get("cooccurrence"):
        folder = out / stage["address"]
        yield Subject(CountTable.from_record(folder, _stage_record(folder)), index, model)
        return
    with scratch_folder("inspect") as scratch:
        table, share = _count_windows(model, out, Location.of(scratch))
        yield Subject(table, index, model, share)
