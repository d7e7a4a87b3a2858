"""The task that rewrites a pack with its phrases joined."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record
from wvcore.core.parquet import read_table
from wvcore.corpus.shards.fragments import Fragments
from wvcore.corpus.shards.packs import Pack
from wvcore.corpus.shards.writer import PackWriter
from wvcore.kernels.strings import StringTable
from wvcore.text.phrases import Joiner, replace_pairs


def _last_token_apart(fragments: Fragments) -> tuple[Fragments, Fragments]:
    """(all but the last token, that token as a fragment of its own)."""
    offsets = np.minimum(fragments.offsets, len(fragments.ids) - 1)
    continues = fragments.continues[-1:] | (offsets[-1] > offsets[-2])
    last = Fragments(fragments.ids[-1:], np.array([0, 1]), fragments.documents[-1:], continues)
    return Fragments(fragments.ids[:-1], offsets, fragments.documents, fragments.continues), last


def join_phrases(table: Location, number: int, pack: Pack, writer: PackWriter) -> Record:
    """Apply pass `number`. A row group's last token waits for the next group, whose first it may join."""
    joiner, joined = Joiner(read_table(table).filter(pc.field("pass") == number)), 0
    waiting: Fragments | None = None
    words = StringTable()
    for shard in pack.shards:
        earlier, words = words.strings(), StringTable(shard.word_count * 2)
        own_ids = words.add(shard.words()["word"])
        if waiting is not None:
            waiting = Fragments(
                words.add(earlier.take(waiting.ids)), waiting.offsets, waiting.documents, waiting.continues
            )
        part_ids, phrase_ids = joiner.part_ids(words.strings()), np.full(len(joiner.phrases), -1, np.int32)
        for fragments in shard.groups():
            fragments = Fragments(own_ids[fragments.ids], fragments.offsets, fragments.documents, fragments.continues)
            fragments = fragments if waiting is None else Fragments.join([waiting, fragments])
            starts, found = joiner.find(part_ids[fragments.ids], fragments.sentence_offsets())
            new = np.unique(found[phrase_ids[found] < 0])
            phrase_ids[new] = words.add(joiner.phrases.take(pa.array(new)))
            ends_in_phrase = len(starts) > 0 and starts[-1] == len(fragments.ids) - 2
            fragments = Fragments(
                *replace_pairs(fragments.ids, fragments.offsets, starts, phrase_ids[found]),
                fragments.documents,
                fragments.continues,
            )
            fragments, waiting = (fragments, None) if ends_in_phrase else _last_token_apart(fragments)
            writer.add(fragments)
            joined += len(starts)
        if waiting is not None and shard is pack.shards[-1]:
            writer.add(waiting)
        writer.end_shard(words.strings())
    return {"joined": joined}
