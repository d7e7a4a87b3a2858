"""Token shards and vocabularies made straight from token lists."""

import numpy as np
import pyarrow as pa

from wvcore.core import LocalRunner, Location, fingerprint, in_order
from wvcore.corpus.shards import CorpusStage, Fragments, PackWriter, corpus_record, offsets_of, pack_location
from wvcore.text.tokenizer import VERBATIM


class ListedCorpus(CorpusStage):
    """`packs` is a list of packs, each a list of lines. A shard ends every `shard_tokens`, even inside a line."""

    algorithm_version = 1

    def __init__(self, out, packs, shard_tokens=10**9):
        super().__init__("tokenize", Location.of(out), [], {"text": fingerprint(packs, shard_tokens)})
        self._packs, self._shard_tokens = packs, shard_tokens

    def build(self, runner):
        return corpus_record([self._write(lines) for lines in self._packs], {"tokenizer": VERBATIM.to_record()})

    def _write(self, lines):
        tokens = pa.array([token for line in lines for token in line], pa.string())
        offsets = offsets_of(np.array([len(line) for line in lines], np.int64))
        with PackWriter(pack_location(self.out, fingerprint(lines, self._shard_tokens))) as writer:
            for start in range(0, len(tokens), self._shard_tokens):
                encoded = tokens[start : start + self._shard_tokens].dictionary_encode()
                bounds = np.clip(offsets - start, 0, len(encoded))
                rows = np.flatnonzero(np.diff(bounds))
                cut = np.append(bounds[rows], len(encoded))
                writer.add(Fragments(encoded.indices.to_numpy(), cut, rows, offsets[rows] < start))
                writer.end_shard(encoded.dictionary)
            return writer.finish({})


def complete(stage, runner=None):
    for each in in_order([stage]):
        if not each.done():
            each.run(runner or LocalRunner(2))
    return stage


def lines_of(packs):
    lines = []
    for shard in (shard for pack in packs for shard in pack.shards):
        words = shard.words()["word"].to_pylist()
        for runs in shard.groups():
            for start, stop, continues in zip(runs.offsets, runs.offsets[1:], runs.continues, strict=False):
                if not continues:
                    lines.append([])
                lines[-1] += [words[id_] for id_ in runs.ids[start:stop]]
    return lines
