"""Keeping some documents from training. A hash of its tokens decides, so the choice lasts as a corpus grows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from wvcore.core import Record, Runner, UserError
from wvcore.corpus.shards import CorpusStage, Pack, PackWriter, corpus_record, derived_record
from wvcore.corpus.shards.hashing import mix, places_in, run_hashes, word_hashes
from wvcore.corpus.shards.profile import TextProfile

# A plain text file is one document, however many articles it holds. Past this many tokens, each sentence decides alone.
LONGEST_WHOLE_DOCUMENT = 5000


class Sentences(NamedTuple):
    hashes: np.ndarray  # the same however shards and groups cut a sentence
    lengths: np.ndarray
    documents: np.ndarray
    continues: np.ndarray  # by fragment


def sentences_of(pack: Pack, hashed_tokens: float = np.inf) -> Sentences:
    """A sentence's hash covers that many of its first tokens."""
    parts, carried = [], 0
    for shard in pack.shards:
        hashes = word_hashes(shard)
        for fragments in shard.groups():
            bounds = fragments.sentence_offsets()
            positions = places_in(bounds)
            positions[: bounds[1]] += carried * fragments.continues[0]
            carried = positions[-1] + 1
            sums = run_hashes(hashes[fragments.ids], positions, fragments.offsets[:-1], hashed_tokens)
            parts.append((sums, fragments.lengths, fragments.documents, fragments.continues))
    sums, lengths, documents, continues = map(np.concatenate, zip(*parts, strict=True))
    firsts = np.flatnonzero(~continues)
    return Sentences(mix(np.add.reduceat(sums, firsts)), np.add.reduceat(lengths, firsts), documents[firsts], continues)


def _held_out_sentences(pack: Pack, share: float) -> np.ndarray:
    if not pack.shards:
        return np.zeros(0, bool)
    hashes, lengths, documents, _ = sentences_of(pack)
    _, firsts, document = np.unique(documents, return_index=True, return_inverse=True)
    is_whole = np.add.reduceat(lengths, firsts) <= LONGEST_WHOLE_DOCUMENT
    deciding = np.where(is_whole[document], np.add.reduceat(hashes, firsts)[document], hashes)
    return deciding < np.uint64(share * 2.0**64)


def _keep_side(share: float, held_out: bool, pack: Pack, writer: PackWriter) -> Record:
    chosen, last = _held_out_sentences(pack, share), -1
    for fragments in writer.following(pack):
        sentences = last + np.cumsum(~fragments.continues)
        writer.add(fragments.select(chosen[sentences] == held_out))
        last = sentences[-1]
    return {"held_out_contexts": int(chosen.sum())}


class SideStage(CorpusStage):
    """One side of a corpus that is split for evaluation. `setting` names the key that gives the share."""

    def __init__(self, name: str, setting: str, corpus: CorpusStage, share: float, held_out: bool) -> None:
        super().__init__(name, corpus.out, [corpus], {setting: share})
        self._corpus, self._share, self._held_out = corpus, share, held_out

    def profile(self) -> TextProfile:
        """Of both sides together. All copies of a line fall on one side, where the other would not show them."""
        return self._corpus.profile()

    def _split(
        self, runner: Runner, keep_side: Callable[[float, bool, Pack, PackWriter], Record]
    ) -> tuple[list[Pack], list[Pack]]:
        """(the whole corpus's packs, this side's)."""
        whole, rewrite = self._corpus.packs(), partial(keep_side, self._share, self._held_out)
        return whole, self.rewrite_packs(runner, [(pack, self.decided_by, rewrite) for pack in whole])


class SplitStage(SideStage):
    """The held-out documents, or the rest."""

    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, share: float, held_out: bool) -> None:
        super().__init__("holdout" if held_out else "split", "holdout", corpus, share, held_out)

    def build(self, runner: Runner) -> Record:
        whole, packs = self._split(runner, _keep_side)
        if self._held_out:
            return corpus_record(packs, {})
        kept = {"documents": sum(pack.documents for pack in packs), "tokens": sum(pack.tokens for pack in packs)}
        held = {
            "documents": sum(pack.documents for pack in whole) - kept["documents"],
            "contexts": sum(pack.details["held_out_contexts"] for pack in packs),  # sentences
            "tokens": sum(pack.tokens for pack in whole) - kept["tokens"],
        }
        if held["tokens"] and not kept["tokens"]:
            raise UserError(
                f"The hold-out took all {held['tokens']:,} tokens, leaving none to train on. "
                "Split the corpus into more lines or documents, or set evaluation.holdout = 0."
            )
        return derived_record(self._corpus, packs, held_out=held)


def split_corpus(corpus: CorpusStage, share: float) -> tuple[CorpusStage, CorpusStage | None]:
    """(what to count and train on, the held-out part if there is one)."""
    if not share:
        return corpus, None
    return SplitStage(corpus, share, held_out=False), SplitStage(corpus, share, held_out=True)
