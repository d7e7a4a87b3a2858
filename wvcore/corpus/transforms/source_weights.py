"""Reading a source more or less often than the others."""

import functools
from dataclasses import replace

import numpy as np

from wvcore.core import Record, Runner
from wvcore.corpus.input.preview import evenly_spread
from wvcore.corpus.shards import CorpusStage, Pack, PackWriter, derived_record


def _take_share(share: float, pack: Pack, writer: PackWriter) -> Record:
    """Keeps whole fragments. A fragment is a sentence, unless that is very long."""
    seen, last_was_kept = 0, False
    for fragments in writer.following(pack):
        keep = evenly_spread(seen, len(fragments)) < share
        continues = fragments.continues & np.append(last_was_kept, keep[:-1])
        writer.add(replace(fragments, continues=continues).select(keep))
        seen, last_was_kept = seen + len(fragments), bool(keep[-1])
    return {}


class WeightStage(CorpusStage):
    """A source of weight 2.5 has its packs listed twice, and then half of each."""

    algorithm_version = 1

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
        parts = self.rewrite_packs(runner, tasks)
        thinned = zip([(pack, weight) for pack, weight in weighted if weight % 1], parts, strict=True)
        left_out = sum(pack.tokens - part.tokens for (pack, weight), part in thinned if weight < 1)
        return derived_record(self._source, whole + parts, {"tokens that a weight below 1 leaves out": left_out})
