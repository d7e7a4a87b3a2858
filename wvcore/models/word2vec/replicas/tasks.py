"""The two halves of a round, as executors run them. They keep nothing between rounds, so any executor will do."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from wvcore.core import Location
from wvcore.core.disk_cache import StorageSettings, disk_cache, read_ahead
from wvcore.core.parquet import read_table, write_table
from wvcore.core.runner import TASK_CPUS
from wvcore.corpus.shards import Pack
from wvcore.corpus.shards.packs import shard_file
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.models.word2vec.replicas.changes import Changes, changes_between
from wvcore.models.word2vec.replicas.merge_rule import merged_moves
from wvcore.models.word2vec.replicas.slices import Slice
from wvcore.models.word2vec.settings import WindowSettings
from wvcore.models.word2vec.trainer import WindowTrainer
from wvcore.training.interface import require_memory
from wvcore.training.loop import Loss, Turn, check_loss, diverged
from wvcore.training.token_stream import Order, Unit

_WORDS = "words.parquet"
_BLAS = threading.Lock()


@dataclass(frozen=True)
class Round:
    name: str
    settings: WindowSettings  # with the epochs and the rate filled in
    seed: int
    storage: StorageSettings
    slices: list[Slice]
    before: Location
    after: Location
    rate: float  # the mean over the round
    excess: float  # from `over_relaxation`


class Share(NamedTuple):
    replica: int
    units: list[tuple[Unit, Turn]]


class Block(NamedTuple):
    replica: int
    changes: Changes
    loss: Loss


def write_words(folder: Location, vocabulary: Vocabulary, probabilities: tuple[np.ndarray, np.ndarray]) -> None:
    columns = [vocabulary.words, vocabulary.counts, *probabilities]
    write_table(folder / _WORDS, pa.table(columns, names=["word", "count", "keep", "noise"]))


def _new_trainer(round_: Round, units: list[Unit], threads: int) -> WindowTrainer:
    table = read_table(round_.before.parent / _WORDS)
    require_memory(round_.name, round_.settings, len(table))
    vocabulary = Vocabulary(table["word"].combine_chunks(), table["count"].to_numpy())
    shards = tuple(dict.fromkeys(unit.shard for unit in units))
    order = Order([Pack(shards[0].pack, shards, 0, {})], round_.seed)
    probabilities = table["keep"].to_numpy(), table["noise"].to_numpy()
    return WindowTrainer(round_.settings, vocabulary, probabilities, order, round_.seed, threads)


def train_replica(round_: Round, share: Share) -> Iterator[tuple[int, Block]]:
    units, epoch = [unit for unit, _ in share.units], share.units[0][1].epoch
    threads = int(os.environ.get(TASK_CPUS, 1))
    model_files = [part.file(round_.before) for part in round_.slices]
    with disk_cache(round_.storage):
        read_ahead([*model_files, *(shard_file(unit.shard.pack, "runs", unit.shard.index) for unit in units)])
        trainer = _new_trainer(round_, units, threads)
        for part in round_.slices:
            part.of(trainer.tables)[:] = part.read(round_.before)
        total = np.zeros(3)
        with ThreadPoolExecutor(threads, "trainer") as pool:
            for loss in pool.map(lambda planned: trainer.train(*planned), share.units):
                check_loss(round_.name, trainer, epoch, loss)
                total += np.array(loss)
        # The old values are read again rather than kept, so that a replica holds one model and not two.
        read_ahead(model_files)
        for number, part in enumerate(round_.slices):
            rows = trainer.tables[part.table][part.start : part.stop]
            changes = changes_between(part.read(round_.before, verify=False), rows)
            if not np.isfinite(changes.squares).all():
                raise diverged(round_.name, trainer, epoch, "some of its values are not finite")
            yield number, Block(share.replica, changes, Loss(*total.tolist()))


def merge_slice(round_: Round, number: int, blocks: Iterator[Block]) -> list[float]:
    """Write one slice of the next model, and return the round's loss. A fixed order of adding gives fixed bytes."""
    part, ordered = round_.slices[number], sorted(blocks, key=lambda block: block.replica)
    changes, values = [block.changes for block in ordered], part.read(round_.before)
    rate = round_.rate * (round_.settings.near if part.table == "near" else 1)
    # BLAS rounds differently on several threads, and its limit is the whole process's.
    with _BLAS, threadpool_limits(1, "blas"):
        values += merged_moves(changes, len(values), part.dim, rate, round_.excess)
    part.write(round_.after, values)
    return np.array([block.loss for block in ordered]).sum(axis=0).tolist()
