"""Stages that change a tokenized corpus without reading its text again: word lists and source weights."""

import functools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from wvcore.corpus.ledger import tell_dropped
from wvcore.errors import UserError
from wvcore.runner import Runner
from wvcore.settings.corpus import CorpusSettings
from wvcore.shards.packs import Pack
from wvcore.shards.runs import Runs, offsets_of
from wvcore.shards.stages import CorpusStage, derived_record, rewrite_packs
from wvcore.shards.writer import PackWriter
from wvcore.storage.location import Location
from wvcore.storage.records import Record, fingerprint
from wvcore.text.tokenizer import Tokenizer, as_strings

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def record_with_drops(source: CorpusStage, packs: Sequence[Pack], dropped: dict[str, int]) -> Record:
    """What this stage dropped is logged, and added to the source's account."""
    news = +Counter(dropped)
    tell_dropped(news.items())
    earlier = Counter(source.manifest()["summary"].get("dropped", {}))
    return derived_record(source, packs, {"dropped": dict(earlier + news)})


def word_lists(corpus: CorpusSettings) -> tuple[list[str], list[str]]:
    """The words to keep, and the words to drop."""
    keep = _word_list(corpus.keep_words, corpus.keep_words_file)
    return keep, _word_list(corpus.drop_words, corpus.drop_words_file)


def _word_list(words: Sequence[str], file: str | None) -> list[str]:
    """Words given outright, and those of a file that has one a line."""
    if file is None:
        return list(words)
    location = Location.of(file)
    try:
        lines = location.read_bytes().decode("utf-8-sig").splitlines()
    except OSError as error:
        raise UserError(f"Cannot read the word list {location}: {error.strerror or 'no such file'}.") from None
    except UnicodeError as error:
        raise UserError(f"The word list {location} is not UTF-8 ({error}). Save it as UTF-8.") from None
    if not (listed := [line.strip() for line in lines if line.strip()]):
        raise UserError(f"The word list {location} is empty. Write one word on each line.")
    return [*words, *listed]


class WordFilter:
    """Listed words are spelled as the tokenizer would, so `The` drops `the`."""

    def __init__(self, keep: Sequence[str], drop: Sequence[str], tokenizer: Tokenizer) -> None:
        self._keep, self._drop = (as_strings(list(map(tokenizer.normalize, words))) for words in (keep, drop))

    def allows(self, words: pa.Array) -> np.ndarray:
        import pyarrow.compute as pc

        allowed = pc.invert(pc.is_in(words, self._drop))
        allowed = pc.and_(allowed, pc.is_in(words, self._keep)) if len(self._keep) else allowed
        return allowed.to_numpy(zero_copy_only=False)

    def rewrite(self, pack: Pack, writer: PackWriter) -> Record:
        for shard in pack.shards:
            words = shard.words()["word"].combine_chunks()
            allowed = self.allows(words)
            new_ids = (np.cumsum(allowed) - 1).astype(np.int32)
            for runs in shard.groups():
                kept = allowed[runs.ids]
                offsets = offsets_of(kept)[runs.offsets]
                writer.add(Runs(new_ids[runs.ids[kept]], offsets, runs.documents, runs.continues))
            writer.end_shard(words.filter(allowed))
        return {}


class WordListStage(CorpusStage):
    def __init__(self, source: CorpusStage, keep: list[str], drop: list[str]) -> None:
        super().__init__("word lists", source.out, [source], {"lists": fingerprint(sorted(keep), sorted(drop))})
        self._source, self._keep, self._drop = source, keep, drop

    def build(self, runner: Runner) -> Record:
        summary = self._source.manifest()["summary"]
        rewrite = WordFilter(self._keep, self._drop, Tokenizer.from_record(summary["tokenizer"])).rewrite
        tasks = [(pack, [self.decided_by, summary["tokenizer"]], rewrite) for pack in self._source.packs()]
        packs = rewrite_packs(runner, "apply word lists", self.out, tasks)
        tokens = sum(pack.tokens for pack in packs)
        if not tokens:
            raise UserError("The word lists leave no word. Check corpus.keep_words and corpus.drop_words.")
        return record_with_drops(
            self._source, packs, {"tokens that the word lists leave out": summary["tokens"] - tokens}
        )


def evenly_spread(start: int, count: int) -> np.ndarray:
    """Part of a sequence in [0, 1) that covers it evenly, and falls in step with no pattern in the input."""
    return (start + np.arange(count)) * _GOLDEN_RATIO % 1


def _take_share(share: float, pack: Pack, writer: PackWriter) -> Record:
    """Keeps whole runs. A run is a context, unless that is very long."""
    seen, last_was_kept = 0, False
    for shard in pack.shards:
        for runs in shard.groups():
            keep = evenly_spread(seen, len(runs)) < share
            continues = runs.continues & np.append(last_was_kept, keep[:-1])
            writer.add(Runs(runs.ids, runs.offsets, runs.documents, continues).select(keep))
            seen, last_was_kept = seen + len(runs), bool(keep[-1])
        writer.end_shard(shard.words()["word"].combine_chunks())
    return {}


class WeightStage(CorpusStage):
    """A source of weight 2.5 has its packs listed twice, and then half of each."""

    def __init__(self, source: CorpusStage, tokenized: CorpusStage, weights: list[float]) -> None:
        """`source` has a pack for each of `tokenized`'s, in the same order."""
        super().__init__("weights", source.out, [source], {"weights": weights})
        self._source, self._tokenized, self._weights = source, tokenized, weights

    def build(self, runner: Runner) -> Record:
        weights = [self._weights[number] for number in self._tokenized.manifest()["pack_sources"]]
        weighted = list(zip(self._source.packs(), weights, strict=True))
        whole = [pack for pack, weight in weighted for _ in range(int(weight))]
        shares = [(pack, round(weight % 1, 9)) for pack, weight in weighted if weight % 1]
        tasks = [(pack, ["share", share], functools.partial(_take_share, share)) for pack, share in shares]
        parts = rewrite_packs(runner, "weigh sources", self.out, tasks)
        thinned = zip([(pack, weight) for pack, weight in weighted if weight % 1], parts, strict=True)
        left_out = sum(pack.tokens - part.tokens for (pack, weight), part in thinned if weight < 1)
        return record_with_drops(self._source, whole + parts, {"tokens that a weight below 1 leaves out": left_out})
