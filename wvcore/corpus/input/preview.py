"""Reading a little of a source on the driver, to show it, to size it, and to find its faults early."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from wvcore.corpus.input.batch import Batch
from wvcore.corpus.input.events import events_of, sequences_of
from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.input.listing import InputFile
from wvcore.corpus.input.open_extent import OpenExtent
from wvcore.corpus.input.reading import batches_of, read_with
from wvcore.corpus.input.sources import Source

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def evenly_spread(start: int, count: int) -> np.ndarray:
    """Terms of the golden-ratio sequence. It covers [0, 1) evenly, and has no period that the input could share."""
    return (start + np.arange(count)) * _GOLDEN_RATIO % 1


@dataclass
class FileSample:
    file: InputFile
    format: str | None = None  # None if it is empty or passed over
    batches: list[Batch] = field(default_factory=list)
    share: float = 1.0  # of the file that the batches stand for

    @property
    def size(self) -> int:
        return sum(batch.items.nbytes for batch in self.batches)


@dataclass
class Sample:
    files: list[FileSample]
    ledger: Ledger
    is_whole: bool


def take_sample(source: Source, files: int, file_bytes: int, total_bytes: int) -> Sample:
    """The starts of files spread over the source. Raises what a run would raise on that much."""
    ledger, taken = Ledger(), []
    for place in np.argsort(evenly_spread(0, len(source.files)))[:files].tolist():
        taken.append(_sample_file(source.files[place], source, ledger, file_bytes))
        if (total_bytes := total_bytes - taken[-1].size) <= 0:
            break
    is_whole = len(taken) == len(source.files) and all(one.share == 1 for one in taken)
    if is_whole:
        source.require_content(ledger, any(one.batches for one in taken))
    return Sample(taken, ledger, is_whole)


def _sample_file(file: InputFile, source: Source, ledger: Ledger, budget: int) -> FileSample:
    sample, positions = FileSample(file), []

    def steps(opened: OpenExtent, kind: str) -> Iterator[tuple[OpenExtent, Batch]]:
        sample.format = kind
        batches = map(sequences_of, events_of(opened, kind)) if source.reading.group_by else batches_of(opened, kind)
        return ((opened, batch) for batch in batches)

    with closing(read_with(steps, Extent(file, 0, file.size), source.reading, ledger)) as reader:
        for opened, batch in reader:
            positions.append(opened.stored.tell())
            sample.batches += [batch] if len(batch.items) else []
            budget -= batch.items.nbytes if len(batch.items) else BLOCK_BYTES // 4
            if budget <= 0 and (opened.rows or positions[-1] < file.size or budget < -4 * BLOCK_BYTES):
                sample.share = min(_share_read(opened, positions, file.size), 1 - 1e-9)
                opened.damage.judge()
                break
    return sample


def _share_read(file: OpenExtent, positions: list[int], size: int) -> float:
    if file.rows:
        return file.damage.records / file.rows
    # Readers run ahead of what they yield, so the rate of advance says more than the position does.
    advance = (positions[-1] - positions[0]) * len(positions) / max(len(positions) - 1, 1)
    return (advance or positions[-1]) / size
