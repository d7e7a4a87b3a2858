"""Phrases: each pass scores adjacent pairs into a table in OUT/phrases, then joins them into a new corpus."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record, Runner, Stage, fingerprint, grouped_by_size
from wvcore.core.parquet import part_file, read_table, write_table
from wvcore.corpus.shards import CorpusStage, Fragments, Pack, PackWriter, derived_record
from wvcore.corpus.transforms.phrase_pairs import PAIRS_AT_ONCE, merge_pairs, scores, split_pairs
from wvcore.corpus.transforms.settings import PhraseSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.kernels.strings import StringTable
from wvcore.text.phrases import Joiner, passes_of, replace_pairs
from wvcore.text.pipeline import TextPipeline


def _last_token_apart(fragments: Fragments) -> tuple[Fragments, Fragments]:
    """(all but the last token, that token as a fragment of its own)."""
    offsets = np.minimum(fragments.offsets, len(fragments.ids) - 1)
    continues = fragments.continues[-1:] | (offsets[-1] > offsets[-2])
    last = Fragments(fragments.ids[-1:], np.array([0, 1]), fragments.documents[-1:], continues)
    return replace(fragments, ids=fragments.ids[:-1], offsets=offsets), last


def join_phrases(table: Location, number: int, pack: Pack, writer: PackWriter) -> Record:
    """Apply pass `number`. A row group's last token waits for the next group, whose first it may join."""
    joiner, joined = Joiner(read_table(table).filter(pc.field("pass") == number)), 0
    waiting: Fragments | None = None
    words = StringTable()
    for shard in pack.shards:
        earlier, words = words.strings(), StringTable(shard.word_count * 2)
        own_ids = words.add(shard.words()["word"])
        if waiting is not None:
            waiting = replace(waiting, ids=words.add(earlier.take(waiting.ids)))
        part_ids, phrase_ids = joiner.part_ids(words.strings()), np.full(len(joiner.phrases), -1, np.int32)
        for fragments in shard.groups():
            fragments = replace(fragments, ids=own_ids[fragments.ids])
            fragments = fragments if waiting is None else Fragments.join([waiting, fragments])
            starts, found = joiner.find(part_ids[fragments.ids], fragments.sentence_offsets())
            new = np.unique(found[phrase_ids[found] < 0])
            phrase_ids[new] = words.add(joiner.phrases.take(pa.array(new)))
            ends_in_phrase = len(starts) > 0 and starts[-1] == len(fragments.ids) - 2
            ids, offsets = replace_pairs(fragments.ids, fragments.offsets, starts, phrase_ids[found])
            fragments = replace(fragments, ids=ids, offsets=offsets)
            fragments, waiting = (fragments, None) if ends_in_phrase else _last_token_apart(fragments)
            writer.add(fragments)
            joined += len(starts)
        if waiting is not None and shard is pack.shards[-1]:
            writer.add(waiting)
        writer.end_shard(words.strings())
    return {"joined": joined}


def _digest(table: pa.Table) -> str:
    """Covers only what a pass joins, not the scores, so that tables which join alike share their packs."""
    return fingerprint([table[name].to_pylist() for name in ("left", "right", "phrase")])


class PhraseTable(Stage):
    """Writes one pass's table, and its digest in the manifest."""

    def _store(self, table: pa.Table) -> Record:
        write_table(part_file(self.location), table)
        return {"phrases": len(table), "digest": _digest(table)}


class LearnedTable(PhraseTable):
    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, settings: PhraseSettings, number: int) -> None:
        counted = VocabularySettings(min_count=settings.min_count)
        self._words = VocabularyStage(corpus, counted, f"phrase-words:{number}", may_be_empty=True)
        self._settings, self._number = settings, number
        decided_by = settings.keyed("passes") | {"threshold": settings.cutoff, "pass": number}
        super().__init__(f"phrase-scores:{number}", corpus.out, "phrases", [self._words], decided_by)

    def build(self, runner: Runner) -> Record:
        settings, packs, folder = self._settings, self._words.corpus.packs(), self._words.location
        tokens = sum(pack.tokens for pack in packs)
        tasks = list(grouped_by_size(packs, lambda pack: pack.tokens, min(PAIRS_AT_ONCE, tokens / runner.slots * 0.9)))
        partitions = max(min(runner.slots, len(tasks)), tokens // PAIRS_AT_ONCE)
        split = partial(split_pairs, vocabulary=folder, partitions=partitions)
        merge = partial(merge_pairs, vocabulary=folder, settings=settings, tokens=tokens)
        parts = runner.shuffle(self.name, split, tasks, merge, partitions)

        left, right, counts = map(np.concatenate, zip(*((p.left, p.right, p.counts) for p in parts), strict=True))
        types = self._words.manifest()["summary"]["distinct_words"] + sum(part.distinct_pairs for part in parts)
        vocabulary = self._words.vocabulary()
        products = vocabulary.counts[left].astype(np.float64) * vocabulary.counts[right]
        score = scores(settings.score, settings.min_count, counts, products, tokens, types)
        kept = np.flatnonzero(score > settings.cutoff)
        kept = kept[np.lexsort((right[kept], left[kept], -counts[kept]))]
        lefts, rights = vocabulary.words.take(left[kept]), vocabulary.words.take(right[kept])
        columns = {"pass": np.full(len(kept), self._number, np.int32), "left": lefts, "right": rights}
        phrases = pc.binary_join_element_wise(lefts, rights, settings.delimiter)
        return self._store(pa.table(columns | {"phrase": phrases, "count": counts[kept], "score": score[kept]}))


class InheritedTable(PhraseTable):
    """A pass of an earlier model, copied to where executors can read it."""

    algorithm_version = 1
    needs_cluster = False

    def __init__(self, out: Location, table: pa.Table, number: int) -> None:
        super().__init__(f"phrase-scores:{number}", out, "phrases", [], {"frozen": fingerprint(table.to_pydict())})
        self._table = table

    def build(self, runner: Runner) -> Record:
        return self._store(self._table)


class JoinStage(CorpusStage):
    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, table: PhraseTable, number: int) -> None:
        super().__init__(f"phrases:{number}", corpus.out, [corpus, table], {})
        self._corpus, self._table, self._number = corpus, table, number

    def text(self) -> TextPipeline:
        text, table = self._corpus.text(), read_table(part_file(self._table.location))
        return replace(text, phrases=table if text.phrases is None else pa.concat_tables([text.phrases, table]))

    def build(self, runner: Runner) -> Record:
        table = self._table.manifest()
        rewrite = partial(join_phrases, part_file(self._table.location), self._number)
        tasks = [(pack, ["phrases", table["digest"]], rewrite) for pack in self._corpus.packs()]
        packs = self.rewrite_packs(runner, tasks)
        before = self._corpus.manifest()["summary"].get("phrases", {"listed": 0, "joined": 0})
        joined = sum(pack.details["joined"] for pack in packs)
        totals = {"listed": before["listed"] + table["phrases"], "joined": before["joined"] + joined}
        return derived_record(self._corpus, packs, phrases=totals)


def with_phrases(corpus: CorpusStage, settings: PhraseSettings | None, inherited: pa.Table | None) -> CorpusStage:
    """An `inherited` table, from the model that training goes on from, wins over the settings."""
    if inherited is not None:
        # A table that lists no phrase is inherited too, so that this model does not start to learn phrases.
        for table in passes_of(inherited) or [inherited]:
            number = table["pass"][0].as_py() if len(table) else 1
            corpus = JoinStage(corpus, InheritedTable(corpus.out, table, number), number)
    elif settings is not None:
        for number in range(1, settings.passes + 1):
            corpus = JoinStage(corpus, LearnedTable(corpus, settings, number), number)
    return corpus
