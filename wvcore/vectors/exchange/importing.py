"""Another tool's vector file as a Model. The format and the compression are told from the content."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.artifacts import Model
from wvcore.artifacts.files import row_blocks
from wvcore.artifacts.versions import check_model_name
from wvcore.core import Location, UserError, log
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM, Tokenizer
from wvcore.vectors.exchange import fasttext_bin, word2vec_files
from wvcore.vectors.exchange.vector_bytes import open_vector_file
from wvcore.vectors.saving import save_version


def read_foreign(file: Location) -> Model:
    """Rows keep the file's order. Every row is kept, under a changed spelling where it must be."""
    with open_vector_file(file) as source:
        if fasttext_bin.is_fasttext(source.peek(64)):
            name, (spelled, counts, matrix, ngrams) = "fasttext", fasttext_bin.read(source)
        else:
            name, spelled, matrix = word2vec_files.read(source)
            counts, ngrams = np.zeros(len(spelled), np.int64), None
    if not spelled:
        raise UserError(f"{file} holds no vectors. Check the path.")
    words, warnings = _distinct_words(spelled)
    if (row := first_not_finite(matrix)) is not None:
        raise UserError(
            f"{file} has a value that is not finite in the vector of {words[row].as_py()!r} (row {row + 1:,}). "
            "Its training diverged or it is damaged: remove that row, or train it again."
        )
    if ngrams and first_not_finite(ngrams.matrix) is not None:
        raise UserError(f"{file} has n-gram vectors that are not finite. Its training diverged: train it again.")
    for warning in warnings:
        log.warning("%s: %s", file, warning)
    manifest = {
        "kind": "imported",
        "source": {"file": str(file), "format": name},
        "vocabulary": {"words": len(words)},
        "warnings": warnings,
    }
    return Model(words, counts, matrix, TextPipeline(_likely_tokenizer(words)), ngrams, manifest=manifest)


def first_not_finite(matrix: np.ndarray) -> int | None:
    for block in row_blocks(matrix):
        if not (finite := np.isfinite(matrix[block])).all():
            return block.start + int(finite.all(axis=1).argmin())
    return None


def _likely_tokenizer(words: pa.Array) -> Tokenizer:
    """The file does not say how its text was split, so text is split at spaces, and lowered if all its words were."""
    cased = words.filter(pc.not_equal(words, pc.utf8_lower(words)))
    markers = pc.match_substring_regex(cased, r"^(<.*>|\[.*\]|UNK|PAD)$")
    return Tokenizer("whitespace", lowercase=pc.all(markers, min_count=0).as_py())


def _distinct_words(spelled: list[bytes]) -> tuple[pa.Array, list[str]]:
    """word2vec.c cuts long words, even inside a character, which leaves bytes that are not UTF-8, and repeats."""
    words, warnings = [word.decode(errors="backslashreplace") for word in spelled], []
    if broken := [word for word, raw in zip(words, spelled, strict=True) if "\\x" in word and word.encode() != raw]:
        warnings.append(f"{len(broken):,} words are not UTF-8; their stray bytes are spelled out, as in {broken[0]}")
    if len(taken := set(words)) < len(words):
        copies: dict[str, int] = {}
        renamed = []
        for row, word in enumerate(words):
            copies[word] = copies.get(word, 0) + 1
            if copies[word] > 1:
                while f"{word}#{copies[word]}" in taken:
                    copies[word] += 1
                words[row] = f"{word}#{copies[word]}"
                renamed.append(words[row])
        warnings.append(f"{len(renamed):,} rows repeat an earlier word, and are kept under names like {renamed[0]}")
    return pa.array(words, pa.large_string()), warnings


def import_file(
    file: Location, out: Location, name: str, tokenizer: str = "whitespace", lowercase: bool | None = None
) -> Location:
    """Publish and promote it as OUT/models/NAME. Without `lowercase`, the file's words decide."""
    check_model_name(name)
    model = read_foreign(file)
    lowercase = model.text.tokenizer.lowercase if lowercase is None else lowercase
    model = replace(model, text=TextPipeline(VERBATIM if tokenizer == "verbatim" else Tokenizer(tokenizer, lowercase)))
    return save_version(model, out / "models" / name)
