"""A corpus of Python strings or token lists, for training in process."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from wvcore.core import Location, Record, Runner, UserError, blocks_of, fingerprint, grouped_by_size
from wvcore.core.frames import as_token, is_frame, is_missing
from wvcore.corpus.input.batch import TOKEN_LISTS, Batch
from wvcore.corpus.input.formats.lines import in_blocks
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.shards import CorpusStage, Pack, corpus_record, pack_location
from wvcore.corpus.tokenizing.packing import summarize, write_pack
from wvcore.text.tokenizer import Tokenizer, as_strings

_PACK_BYTES = 1 << 25


class MemoryStage(CorpusStage):
    algorithm_version = 1
    needs_cluster = False

    def __init__(self, out: Location, documents: Iterable[Any], tokenizer: Tokenizer, context: str = "line") -> None:
        if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
            raise UserError(
                f"The corpus is a single {type(documents).__name__}. Pass a list of texts, or of token lists."
            )
        super().__init__("tokenize", out, [], {"tokenizer": tokenizer.to_record(), "input": "memory"})
        self._documents, self._tokenizer, self._context = documents, tokenizer, context

    def build(self, runner: Runner) -> Record:
        packs, size, ledger = list[Pack](), 0, Ledger()
        for batches in grouped_by_size(
            _batches(self._documents, ledger), lambda batch: batch.items.nbytes, _PACK_BYTES
        ):
            size += sum(batch.items.nbytes for batch in batches)
            blocks = (block for batch in batches for block in in_blocks(batch, "A text"))
            location = pack_location(self.out, fingerprint(self.key, len(packs)))
            packs.append(write_pack(location, blocks, self._tokenizer, self._context, Ledger(), {}))
        summary = {"files": 0, "bytes": size, "packs": len(packs), "packs_reused": 0}
        summary |= summarize(packs, self._tokenizer, ledger)
        if not any(pack.tokens for pack in packs):
            raise UserError("There is no word in the corpus. If it is a generator, check that it is not used up.")
        return corpus_record(packs, summary)


def _batches(documents: Iterable[Any], ledger: Ledger) -> Iterator[Batch]:
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        column = documents
        documents = (one for block in blocks_of(len(column), 4096) for one in column[block].to_pylist())
    waiting: list[Any] = []
    size, are_texts = 0, True
    for number, document in enumerate(documents):
        is_text = isinstance(document, str)
        if (is_text and not document) or (not is_text and is_missing(document)):
            ledger.drop("records with no text")
            continue
        if not is_text:
            if (
                isinstance(document, bytes | dict)
                or not isinstance(document, Iterable)
                or (type(document) is not list and is_frame(document))
            ):
                raise UserError(
                    f"Item {number} of the corpus is a {type(document).__name__}. "
                    "Pass texts, lists of tokens, one frame or a path."
                )
            # A copy, since a generator may fill the same list again.
            document = document.tolist() if hasattr(document, "tolist") else list(document)
        if waiting and (size >= BLOCK_BYTES or is_text != are_texts):
            yield _batch(waiting)
            waiting, size = [], 0
        waiting.append(document)
        size, are_texts = size + 8 + len(document) * (1 if is_text else 8), is_text
    if waiting:
        yield _batch(waiting)


def _batch(documents: list[Any]) -> Batch:
    if isinstance(documents[0], str):
        return Batch.of_documents(as_strings(documents))
    try:
        try:
            return Batch.of_documents(pa.array(documents, TOKEN_LISTS))
        except pa.ArrowTypeError:
            return Batch.of_documents(pa.array([list(map(as_token, tokens)) for tokens in documents], TOKEN_LISTS))
    except (UnicodeEncodeError, pa.ArrowInvalid) as error:
        raise UserError(f"Each token must be valid Unicode ({error}).") from None
