"""Keeping or dropping listed words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record, Runner, UserError, fingerprint, read_words
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.corpus.shards import CorpusStage, Pack, PackWriter, derived_record, offsets_of
from wvcore.text.tokenizer import Tokenizer, as_strings


def word_lists(corpus: CorpusSettings) -> tuple[list[str], list[str]]:
    """The words to keep, and the words to drop: those given outright, and those of a file."""
    files = corpus.keep_words_file, corpus.drop_words_file
    keep, drop = (read_words(Location.of(file)) if file else [] for file in files)
    return corpus.keep_words + keep, corpus.drop_words + drop


class WordFilter:
    """Listed words are spelled as the tokenizer would, so `The` drops `the`."""

    def __init__(self, keep: Sequence[str], drop: Sequence[str], tokenizer: Tokenizer) -> None:
        self._keep, self._drop = (as_strings(list(map(tokenizer.normalize, words))) for words in (keep, drop))

    def allows(self, words: pa.Array) -> np.ndarray:
        allowed = pc.invert(pc.is_in(words, self._drop))
        allowed = pc.and_(allowed, pc.is_in(words, self._keep)) if len(self._keep) else allowed
        return allowed.to_numpy(zero_copy_only=False)

    def rewrite(self, pack: Pack, writer: PackWriter) -> Record:
        for shard in pack.shards:
            words = shard.words()["word"].combine_chunks()
            allowed = self.allows(words)
            new_ids = (np.cumsum(allowed) - 1).astype(np.int32)
            for fragments in shard.groups():
                kept = allowed[fragments.ids]
                offsets = offsets_of(kept)[fragments.offsets]
                writer.add(replace(fragments, ids=new_ids[fragments.ids[kept]], offsets=offsets))
            writer.end_shard(words.filter(allowed))
        return {}


class WordListStage(CorpusStage):
    algorithm_version = 1

    def __init__(self, source: CorpusStage, keep: list[str], drop: list[str]) -> None:
        super().__init__("word lists", source.out, [source], {"lists": fingerprint(sorted(keep), sorted(drop))})
        self._source, self._keep, self._drop = source, keep, drop

    def build(self, runner: Runner) -> Record:
        summary = self._source.manifest()["summary"]
        rewrite = WordFilter(self._keep, self._drop, Tokenizer.from_record(summary["tokenizer"])).rewrite
        tasks = [(pack, [self.decided_by, summary["tokenizer"]], rewrite) for pack in self._source.packs()]
        packs = self.rewrite_packs(runner, tasks)
        tokens = sum(pack.tokens for pack in packs)
        if not tokens:
            raise UserError("The word lists leave no word. Check corpus.keep_words and corpus.drop_words.")
        return derived_record(self._source, packs, {"tokens that the word lists leave out": summary["tokens"] - tokens})
