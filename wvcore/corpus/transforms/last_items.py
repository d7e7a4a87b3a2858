"""Keeping the last item of some histories from training, to see whether a model can predict it."""

from dataclasses import replace

import numpy as np

from wvcore.core import Record, Runner, UserError
from wvcore.corpus.shards import CorpusStage, Pack, PackWriter, corpus_record, derived_record, offsets_of
from wvcore.corpus.transforms.holdout import SideStage, sentences_of
from wvcore.text.tokenizer import VERBATIM

# A history is chosen by a hash of this many of its first items. So it stays chosen as it grows, and the choice does
# not depend on the item that is to be predicted.
_DECIDING_ITEMS = 2


def _keep_side(share: float, held_out: bool, pack: Pack, writer: PackWriter) -> Record:
    if not pack.shards:
        return {}
    histories = sentences_of(pack, _DECIDING_ITEMS)
    is_chosen = (histories.hashes / 2.0**64 <= share) & (histories.lengths > _DECIDING_ITEMS)
    chosen = is_chosen[np.cumsum(~histories.continues) - 1]  # by fragment
    ends_history, done = np.append(~histories.continues[1:], True), 0
    for fragments in writer.following(pack):
        own = slice(done, done := done + len(fragments))
        if held_out:
            writer.add(fragments.select(chosen[own]))
        else:
            is_cut = chosen[own] & ends_history[own]
            ids = np.delete(fragments.ids, fragments.offsets[1:][is_cut] - 1)
            writer.add(replace(fragments, ids=ids, offsets=offsets_of(fragments.lengths - is_cut)))
    return {}


class LastItemStage(SideStage):
    """The chosen histories whole, or the corpus without their last items."""

    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, share: float, held_out: bool) -> None:
        super().__init__("tested histories" if held_out else "last items", "last_item", corpus, share, held_out)

    def build(self, runner: Runner) -> Record:
        if self._corpus.text().tokenizer != VERBATIM:
            raise UserError(
                "evaluation.last_item is for logs, and this corpus is text. Use evaluation.holdout, or read the log "
                'as token lists, with corpus.group_by or format = "lists".'
            )
        whole, packs = self._split(runner, _keep_side)
        if self._held_out:
            return corpus_record(packs, {})
        held = sum(pack.tokens for pack in whole) - sum(pack.tokens for pack in packs)
        return derived_record(self._corpus, packs, {"last items held out": held})
