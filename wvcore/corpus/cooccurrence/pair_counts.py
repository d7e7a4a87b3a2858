"""The stage that writes OUT/cooccurrence."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from wvcore.core import Location, Record, Runner, Stage, UserError, WvError, ceil_div
from wvcore.core.parquet import part_file, read_table
from wvcore.corpus.cooccurrence.count_table import CountTable
from wvcore.corpus.cooccurrence.distance_weights import Weights
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.corpus.cooccurrence.span_sums import CountJob, Tally, count_span, span_tokens
from wvcore.corpus.cooccurrence.spans import cut_spans
from wvcore.corpus.cooccurrence.tile_sums import Merged, merge_file
from wvcore.corpus.cooccurrence.tiling import Tiling
from wvcore.corpus.shards import Pack
from wvcore.corpus.vocabulary.sampling import keep_probability
from wvcore.corpus.vocabulary.word_counts import VocabularyStage


class CooccurrenceStage(Stage):
    algorithm_version = 1

    def __init__(self, vocabulary: VocabularyStage, settings: CountSettings, seed: int) -> None:
        # Tasks get the counting keys alone, and need not import the model that asked.
        self.settings = CountSettings(**{key: getattr(settings, key) for key in CountSettings.model_fields})
        self._vocabulary, self._seed = vocabulary, seed
        decided_by = self.settings.keyed() | ({"seed": seed} if settings.sample else {})
        super().__init__("cooccurrence", vocabulary.out, "cooccurrence", [vocabulary], decided_by)

    def table(self) -> CountTable:
        return CountTable.from_record(self.location, self.manifest())

    def build(self, runner: Runner) -> Record:
        vocabulary = self._vocabulary
        packs = vocabulary.corpus.packs()
        record = count_packs(runner, packs, vocabulary.location, self.settings, self._seed, self.location)
        counted, known = record["summary"]["tokens"], vocabulary.manifest()["summary"]["tokens"]
        if not self.settings.sample and counted != known:
            raise WvError(
                f"The vocabulary's words occur {known:,} times, but {counted:,} were found when counting pairs. "
                f"Delete {vocabulary.location} and run again."
            )
        return record


def count_packs(
    runner: Runner, packs: Sequence[Pack], vocabulary: Location, settings: CountSettings, seed: int, folder: Location
) -> Record:
    """Write the table's files in `folder`, and return the record that describes them."""
    counts = read_table(part_file(vocabulary), ["count"])["count"].to_numpy()
    kept = counts * keep_probability(counts, settings.sample)
    tiling = Tiling.fitted(kept, settings.window * (1 + settings.symmetric))
    job = CountJob(vocabulary, folder, settings, seed, tiling, Weights.of(settings, int(counts.sum())))
    tokens = sum(pack.tokens for pack in packs)
    waves = ceil_div(tokens, span_tokens(settings) * runner.slots)
    spans = cut_spans(packs, waves * runner.slots)
    files = runner.shuffle("cooccurrence", partial(count_span, job), spans, partial(merge_file, job), tiling.side)
    return _describe(job, files, tokens)


def _describe(job: CountJob, files: list[Merged], tokens: int) -> Record:
    expected = Tally(*np.array(files[0].tallies, np.int64).reshape(-1, 3).sum(axis=0).tolist())
    wanted, scale = expected.mass * (1 + job.settings.symmetric), job.weights.scale
    mass = sum(mass for file in files for *_, mass in file.tiles)
    if expected.tokens_read != tokens or mass != wanted:
        raise WvError(
            f"Counting pairs lost or repeated data: it read {expected.tokens_read:,} of {tokens:,} tokens, and the "
            f"table weighs {mass / scale:,} where their windows weigh {wanted / scale:,}. Run again."
        )
    if not mass:
        thinned = ", or raise the model's sample" if job.settings.sample else ""
        raise UserError(
            "The co-occurrence table is empty: no line holds two vocabulary words. "
            f"Put each sentence or document on one line, or lower vocab.min_count{thinned}."
        )
    listed = [
        {"name": part_file(job.folder, number).name}
        | dict(zip(("word_stripes", "context_stripes", "cells"), zip(*file.tiles, strict=True), strict=False))
        for number, file in enumerate(files)
        if file.tiles
    ]
    cells = sum(cells for file in files for _, _, cells, _ in file.tiles)
    summary = {"cells": cells, "weight": mass / scale, "tokens": expected.tokens_kept}
    return {"summary": summary, "words": job.tiling.words, "stripes": job.tiling.side, "files": listed}
