"""The task that rewrites a pack with its phrases joined."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.kernels.strings import StringTable
from wvcore.shards.packs import Pack
from wvcore.shards.runs import Runs
from wvcore.shards.writer import PackWriter
from wvcore.storage.location import Location
from wvcore.storage.parquet import read_table
from wvcore.storage.records import Record
from wvcore.text.phrases import Joiner, replace_pairs


def _last_token_apart(runs: Runs) -> tuple[Runs, Runs]:
    """(all but the last token, that token as a run of its own)."""
    offsets = np.minimum(runs.offsets, len(runs.ids) - 1)
    continues = runs.continues[-1:] | (offsets[-1] > offsets[-2])
    last = Runs(runs.ids[-1:], np.array([0, 1]), runs.documents[-1:], continues)
    return Runs(runs.ids[:-1], offsets, runs.documents, runs.continues), last


def join_phrases(table: Location, number: int, pack: Pack, writer: PackWriter) -> Record:
    """Apply pass `number`. A row group's last token waits for the next group, whose first it may join."""
    joiner, joined = Joiner(read_table(table).filter(pc.field("pass") == number)), 0
    waiting: Runs | None = None
    words = StringTable()
    for shard in pack.shards:
        earlier, words = words.strings(), StringTable(shard.word_count * 2)
        own_ids = words.add(shard.words()["word"])
        if waiting is not None:
            waiting = Runs(words.add(earlier.take(waiting.ids)), waiting.offsets, waiting.documents, waiting.continues)
        part_ids, phrase_ids = joiner.part_ids(words.strings()), np.full(len(joiner.phrases), -1, np.int32)
        for runs in shard.groups():
            runs = Runs(own_ids[runs.ids], runs.offsets, runs.documents, runs.continues)
            runs = runs if waiting is None else Runs.join([waiting, runs])
            starts, found = joiner.find(part_ids[runs.ids], runs.context_offsets())
            new = np.unique(found[phrase_ids[found] < 0])
            phrase_ids[new] = words.add(joiner.phrases.take(pa.array(new)))
            ends_in_phrase = len(starts) > 0 and starts[-1] == len(runs.ids) - 2
            runs = Runs(
                *replace_pairs(runs.ids, runs.offsets, starts, phrase_ids[found]), runs.documents, runs.continues
            )
            runs, waiting = (runs, None) if ends_in_phrase else _last_token_apart(runs)
            writer.add(runs)
            joined += len(starts)
        if waiting is not None and shard is pack.shards[-1]:
            writer.add(waiting)
        writer.end_shard(words.strings())
    return {"joined": joined}
