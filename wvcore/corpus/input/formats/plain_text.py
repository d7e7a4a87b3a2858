"""Plain text. A file is one document, except that de-duplication takes each sentence as one."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wvcore.corpus.input.batch import NEW_DOCUMENT, SAME_TEXT, Batch
from wvcore.corpus.input.formats.lines import whole_words, without_damage
from wvcore.corpus.input.open_extent import LINE_FEED, OpenExtent
from wvcore.corpus.input.settings import ReadingBySentence

_BOUNDARIES = {"line": LINE_FEED, "paragraph": re.compile(rb"\n[ \t\r]{0,64}\n"), "record": None}
_SENTENCE_ENDS = {
    "line": re.compile(rb"[\r\n]+"),
    "paragraph": re.compile(rb"(?>\r\n?|\n)(?:[ \t\f\v]|\xc2\xa0)*+[\r\n]+"),
}


def read_plain_text(file: OpenExtent) -> Iterator[Batch]:
    blocks = whole_words(file.blocks(_BOUNDARIES[file.settings.context]), file.name)
    ends = _SENTENCE_ENDS.get(file.settings.context) if isinstance(file.settings, ReadingBySentence) else None
    for number, (_, block) in enumerate(without_damage(blocks, file)):
        follows = SAME_TEXT if number else NEW_DOCUMENT
        yield _documents(block, ends, follows) if ends else Batch.of_bytes(block, follows)


def _documents(block: bytes, ends: re.Pattern[bytes], follows: int) -> Batch:
    offsets = np.array([0, *(match.end() for match in ends.finditer(block)), len(block)], np.int64)
    texts = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(block))
    return Batch(texts, np.array([follows] + [NEW_DOCUMENT] * (len(texts) - 1), np.int8))
