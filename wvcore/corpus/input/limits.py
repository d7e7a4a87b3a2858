"""Sizes that bound a task's memory. docs/input.md states them."""

BLOCK_BYTES = 1 << 21  # text handled at a time
TOKEN_BYTES = 4096  # a longer token is dropped, and counted
LONG_TOKEN = f"tokens longer than {TOKEN_BYTES} bytes"
UNBROKEN_BYTES = 1 << 23  # text with nowhere to cut it is refused past this
RECORD_BYTES = 1 << 26  # a larger JSON record, table row or WikiExtractor line is refused
ROW_LINES = 1_000_000  # so is a CSV row of more lines
EXPANSION_FREE_BYTES = 1 << 28  # an archive may expand to this at any ratio
EXPANSION_FREE_PROSE_BYTES = 1 << 31  # and to this, if what it repeats is sentences
