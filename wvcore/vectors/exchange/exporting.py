"""Writing a model for another tool. Every file appears whole or not at all."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Literal
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from wvcore.artifacts import Model
from wvcore.core import Location, Record, UserError, log
from wvcore.core.section import Section
from wvcore.vectors.exchange import fasttext_bin, model2vec, projector, synonyms, vector_bytes, word2vec_files
from wvcore.vectors.exchange.importing import first_not_finite
from wvcore.vectors.search import unit

_FOLDER_WRITERS: dict[str, Callable[..., None]] = {"model2vec": model2vec.write, "projector": projector.write}
_HOLDS_FLOAT16 = ("word2vec-text", "glove", "model2vec", "projector")

# The characters at which some reader of the format would end a word. No format but model2vec holds an empty word.
_BREAKS = {
    **dict.fromkeys(("word2vec-text", "word2vec-binary", "glove"), "\0\t\n\v\f\r "),
    **dict.fromkeys(("projector", "synonyms"), "\0\t\n\r"),
    "fasttext": "\0",
}


Format = Literal["word2vec-text", "word2vec-binary", "glove", "fasttext", "model2vec", "projector", "synonyms"]


class ExportOptions(Section):
    always_keyed = "format top unit float16 vectors unfit min_similarity k"
    format: Format
    top: int | None = Field(None, ge=1)  # only this many of the most frequent words
    unit: bool = False
    float16: bool = False
    vectors: Literal["published", "word", "context", "summed"] = "published"
    unfit: Literal["refuse", "escape", "drop"] = "refuse"  # for words that the format cannot hold
    min_similarity: float = Field(0.7, ge=-1, le=1)  # for synonyms
    k: int = Field(10, ge=1, le=1000)  # for synonyms: the most that a word gets

    def without_effect(self) -> set[str]:
        return set() if self.format == "synonyms" else {"min_similarity", "k"}


def check_options(options: ExportOptions) -> None:
    """Refuse what no model could be exported with."""
    if options.float16 and options.format not in _HOLDS_FLOAT16:
        raise UserError(f"{options.format} cannot hold float16. Leave it out, or use {', '.join(_HOLDS_FLOAT16)}.")


def export(model: Model, target: Location, options: ExportOptions) -> Record:
    """Write one file, or a folder. Returns how many words were written, escaped and dropped."""
    check_options(options)
    is_folder = options.format in _FOLDER_WRITERS
    if target.is_local and target.exists() and os.path.isdir(target.url) != is_folder:
        wanted, found = ("folder", "file") if is_folder else ("file", "folder")
        raise UserError(f"{options.format} is written as a {wanted}, but {target} is a {found}. Name another path.")
    model, outcome = _fit_words(_select(model, options), options)
    try:
        with ExitStack() as files:
            if is_folder:
                _FOLDER_WRITERS[options.format](lambda name: files.enter_context((target / name).create()), model)
            else:
                _write_file(files.enter_context(vector_bytes.create(target)), model, options)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise UserError(f"Cannot write {target} ({error.strerror}). Name another path.") from None
    return {"path": str(target), "format": options.format, "words": len(model.words), **outcome}


def _write_file(sink: IO[bytes], model: Model, options: ExportOptions) -> None:
    match options.format:
        case "word2vec-text" | "glove":
            word2vec_files.write_text(sink, model, header=options.format != "glove")
        case "word2vec-binary":
            word2vec_files.write_binary(sink, model)
        case "fasttext":
            fasttext_bin.write(sink, model)
        case "synonyms":
            synonyms.write(sink, model, options.k, options.min_similarity)


def _side(model: Model, name: str, top: int | None) -> np.ndarray:
    """One side of the trained inner product, in the space of the published vectors."""
    if name == "word" and not model.state.keys() & {"word", "mean"}:
        return model.matrix[:top]
    if name == "context" and name not in model.state:
        raise UserError(
            "This model has no context vectors: it was imported, or trained with hierarchical softmax. "
            "Export its published vectors."
        )
    side = model.trained_words(slice(top)) if name == "word" else model.state[name][:top]
    return _rotated(model, side[:, : model.matrix.shape[1]])


def _rotated(model: Model, rows: np.ndarray) -> np.ndarray:
    rotated = rows @ model.state["rotation"].astype(np.float32) if "rotation" in model.state else rows
    return rotated.astype(np.float32, copy=False)


def _select(model: Model, options: ExportOptions) -> Model:
    top, which = options.top, options.vectors
    if which == "summed":
        matrix = _side(model, "word", top) + _side(model, "context", top)
    else:
        matrix = model.matrix[:top] if which == "published" else _side(model, which, top)
    if options.unit:
        matrix = unit(matrix)
    if options.float16:
        with np.errstate(over="ignore"):
            matrix = matrix.astype(np.float16)
    if (row := first_not_finite(matrix)) is not None:
        word = model.words[row].as_py()
        raise UserError(f"The vector of {word!r} is not finite as {matrix.dtype}. For float16, ask for unit length.")
    # N-grams compose vectors on the word side only.
    ngrams = model.ngrams if which in ("published", "word") else None
    if ngrams and which == "word" and "mean" in model.state:
        ngrams = replace(ngrams, matrix=_rotated(model, model.trained_ngrams(slice(None))))
    return replace(model, words=model.words[:top], counts=model.counts[:top], matrix=matrix, ngrams=ngrams, state={})


def _fit_words(model: Model, options: ExportOptions) -> tuple[Model, Record]:
    outcome = {"escaped": 0, "dropped": 0}
    if options.format not in _BREAKS:
        return model, outcome
    breaks = "".join(f"\\x{ord(mark):02x}" for mark in _BREAKS[options.format])
    unfit = pc.match_substring_regex(model.words, f"[{breaks}]|^ *$").to_numpy(zero_copy_only=False)
    if not (count := int(unfit.sum())):
        return model, outcome
    example = model.words[int(unfit.argmax())].as_py()
    problem = f"{options.format} cannot hold {count:,} of the words, such as {example[:80]!r}"
    if options.unfit == "refuse" or (options.unfit == "drop" and unfit.all()):
        raise UserError(f"{problem}. Set unfit to `escape` (a space becomes %20) or `drop`, or use another format.")
    if options.unfit == "drop":
        log.warning("%s; they were left out.", problem)
        fit = ~unfit
        kept = replace(model, words=model.words.filter(fit), counts=model.counts[fit], matrix=model.matrix[fit])
        return kept, outcome | {"dropped": count}
    words = model.words.to_pylist()
    taken = set(words)
    for row in np.flatnonzero(unfit):
        escaped = re.sub(f"[{breaks}% ]", lambda match: quote(match[0]), words[row]) or "%"
        if escaped in taken:
            raise UserError(f"{words[row]!r} would be escaped as {escaped!r}, another word. Set unfit to `drop`.")
        words[row] = escaped
    log.warning("%s; they were percent-encoded.", problem)
    return replace(model, words=pa.array(words, pa.large_string())), outcome | {"escaped": count}
