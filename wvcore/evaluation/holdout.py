"""Keeping some documents from training. A document's tokens alone decide, so it stays on its side as a corpus grows."""

from functools import partial

import numpy as np

from wvcore.errors import UserError
from wvcore.runner import Runner
from wvcore.shards.packs import Pack
from wvcore.shards.stages import CorpusStage, corpus_record, rewrite_packs
from wvcore.shards.writer import PackWriter
from wvcore.storage.records import Record


def _mix(values: np.ndarray) -> np.ndarray:
    """The finalizer of SplitMix64: each bit of the result depends on every bit given."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def held_out_documents(pack: Pack, share: float) -> np.ndarray:
    """The numbers of the pack's held-out documents.

    A document's hash is the sum over its tokens of a hash of (word, position), however shards and groups cut it.
    """
    from wvcore.kernels.strings import hash_spans, spans_of

    numbers, sums = [], []
    last_document, carried = -1, 0
    for shard in pack.shards:
        word_hashes = hash_spans(*spans_of(shard.words()["word"]))
        for runs in shard.groups():
            firsts = np.flatnonzero(np.diff(runs.documents, prepend=-1))
            starts = runs.offsets[firsts]
            lengths = np.diff(starts, append=len(runs.ids))
            positions = np.arange(len(runs.ids)) - np.repeat(starts, lengths)
            if runs.documents[0] == last_document:
                positions[: lengths[0]] += carried
            last_document, carried = runs.documents[-1], positions[-1] + 1
            numbers.append(runs.documents[firsts])
            sums.append(np.add.reduceat(_mix(word_hashes[runs.ids] + positions.astype(np.uint64)), starts))
    if not numbers:
        return np.zeros(0, np.int64)
    documents, firsts = np.unique(np.concatenate(numbers), return_index=True)
    return documents[_mix(np.add.reduceat(np.concatenate(sums), firsts)) < np.uint64(share * 2.0**64)]


def _keep_side(share: float, held_out: bool, pack: Pack, writer: PackWriter) -> Record:
    chosen = held_out_documents(pack, share)
    for shard in pack.shards:
        for runs in shard.groups():
            writer.add(runs.select(np.isin(runs.documents, chosen) == held_out))
        writer.end_shard(shard.words()["word"].combine_chunks())
    return {}


class SplitStage(CorpusStage):
    """One side of the split: the held-out documents, or the rest."""

    def __init__(self, corpus: CorpusStage, share: float, held_out: bool) -> None:
        super().__init__("holdout" if held_out else "split", corpus.out, [corpus], {"holdout": share})
        self._corpus, self._share, self._held_out = corpus, share, held_out

    def build(self, runner: Runner) -> Record:
        whole = self._corpus.packs()
        rewrite = partial(_keep_side, self._share, self._held_out)
        packs = rewrite_packs(runner, self.name, self.out, [(pack, self.decided_by, rewrite) for pack in whole])
        if self._held_out:
            return corpus_record(packs, {})
        summary = self._corpus.manifest()["summary"]
        kept = {"documents": sum(pack.documents for pack in packs), "tokens": sum(pack.tokens for pack in packs)}
        held = {
            "documents": sum(pack.documents for pack in whole) - kept["documents"],
            "tokens": sum(pack.tokens for pack in whole) - kept["tokens"],
        }
        if held["tokens"] and not kept["tokens"]:
            raise UserError(
                f"The hold-out took all {held['documents']:,} documents, leaving none to train on. "
                "Split the corpus into more documents, or set evaluation.holdout = 0."
            )
        return corpus_record(packs, summary | kept | {"held_out": held})
