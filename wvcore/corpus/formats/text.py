"""Plain text. A file is one document."""

import re
from collections.abc import Iterator

from wvcore.corpus.batch import NEW_DOCUMENT, SAME_TEXT, Batch
from wvcore.corpus.formats.lines import whole_words, without_damage
from wvcore.corpus.opened import LINE_FEED, OpenPiece

_BOUNDARIES = {"line": LINE_FEED, "paragraph": re.compile(rb"\n[ \t\r]{0,64}\n"), "record": None}


def read_text(file: OpenPiece) -> Iterator[Batch]:
    blocks = whole_words(file.blocks(_BOUNDARIES[file.settings.context]), file.name)
    for number, (_, block) in enumerate(without_damage(blocks, file)):
        yield Batch.of_bytes(block, SAME_TEXT if number else NEW_DOCUMENT)
