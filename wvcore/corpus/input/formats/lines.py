"""Blocks of bytes cut again so that each ends where a line or a word does."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import regex

from wvcore.core import UserError
from wvcore.corpus.input.batch import SAME_TEXT, Batch, one_string
from wvcore.corpus.input.limits import BLOCK_BYTES, RECORD_BYTES, ROW_LINES, UNBROKEN_BYTES
from wvcore.corpus.input.open_extent import OpenExtent

# For a line with no ASCII space: other spaces, and the punctuation of scripts that are written without any.
_OTHER_BREAK = regex.compile(b"(?r)" + b"|".join(regex.escape(mark.encode()) for mark in "\t\xa0\u3000\u200b。，、"))


def count_lines(text: bytes) -> int:
    """Line ends of any convention."""
    feeds = text.count(b"\n")
    return feeds + text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else feeds


def is_utf8(text: bytes) -> bool:
    try:
        one_string(text).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def after_last_line(text: bytes) -> int:
    # A final CR may be half of a CRLF.
    feed = text.rfind(b"\n")
    return max(feed, text.rfind(b"\r", feed + 1, -1)) + 1


def _before_last_gap(text: bytes) -> int:
    """Where the last stretch of white space starts. Cutting there keeps a blank line whole, in the next block."""
    for cut in (after_last_line(text), text.rfind(b" ") + 1):
        near = max(0, cut - 4096)
        if cut := near + len(text[near:cut].rstrip()):
            return cut
    match = _OTHER_BREAK.search(text)
    return match.end() if match else 0


def _recut(blocks: Iterable[bytes], find_cut: Callable[[bytes], int], limit: int, refusal: str) -> Iterator[bytes]:
    held = b""
    for block in blocks:
        # Cutting is put off until more has come, so that a small file is handed on whole.
        if cut := held and find_cut(held):
            yield held[:cut]
            held = held[cut:]
        if len(held) > limit:
            raise UserError(refusal)
        held += block
    if held:
        yield held


def whole_words(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    refusal = (
        f"{name} has over {UNBROKEN_BYTES >> 20} MB of text with no space or line break, which cannot be a word. "
        "Check that it is text, or take it out of corpus.input."
    )
    return _recut(blocks, _before_last_gap, UNBROKEN_BYTES, refusal)


def too_large(name: str) -> str:
    return (
        f"{name} has a record of over {RECORD_BYTES >> 20} MB or {ROW_LINES:,} lines. Check that its quotes and "
        "brackets close; split the record, or save it as plain text, whose lines may be of any length."
    )


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    return _recut(blocks, after_last_line, RECORD_BYTES, too_large(name))


def without_damage(blocks: Iterable[bytes], file: OpenExtent) -> Iterator[tuple[int, bytes]]:
    """(lines before the block, the block with each undecodable line emptied). Lines are counted as records."""
    before = 0
    for block in blocks:
        count = count_lines(block)
        file.damage.count(count or not before)
        if not is_utf8(block):
            lines = block.splitlines(keepends=True)
            file.damage.count(-sum(map(bytes.isspace, lines)))
            for number, line in enumerate(lines):
                if not line.isascii() and not is_utf8(line):
                    file.undecodable(file.line(before + number))
                    lines[number] = b" " + line[len(line.rstrip(b"\r\n")) :]
            block = b"".join(lines)
        yield before, block
        before += count


def in_blocks(batch: Batch, name: str) -> Iterator[Batch]:
    """The batch in parts of about a block, with a very long text cut between words, so that memory stays bounded."""
    items, follows = batch.items, batch.follows
    if items.nbytes <= 2 * BLOCK_BYTES or (len(items) == 1 and batch.holds_token_lists):
        yield batch
    elif len(items) > 1:
        for half in (slice(len(items) // 2), slice(len(items) // 2, None)):
            yield from in_blocks(Batch(items[half], follows[half]), name)
    else:
        text = memoryview(items[0].as_buffer())
        blocks = (bytes(text[at : at + BLOCK_BYTES]) for at in range(0, len(text), BLOCK_BYTES))
        for number, block in enumerate(whole_words(blocks, name)):
            yield Batch.of_bytes(block, SAME_TEXT if number else follows[0])
