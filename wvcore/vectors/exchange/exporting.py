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
from wvcore.core.section import Section, plain, validate
from wvcore.vectors.exchange import (
    compact,
    fasttext_bin,
    model2vec,
    projector,
    shrinking,
    spark_ml,
    synonyms,
    vector_bytes,
    word2vec_files,
)
from wvcore.vectors.exchange.plausibility import first_row_beyond
from wvcore.vectors.search import unit
from wvcore.vectors.weighting import rows_to_average

_FOLDERS = ("model2vec", "projector", "spark")
_BUCKETS_A_WORD = 20
_HOLDS_FLOAT16 = ("word2vec-text", "glove", "model2vec", "projector")

# The characters at which some reader of the format would end a word. None of these holds an empty word.
_BREAKS = {
    **dict.fromkeys(("word2vec-text", "word2vec-binary", "glove"), "\0\t\n\v\f\r "),
    **dict.fromkeys(("projector", "synonyms"), "\0\t\n\r"),
    "fasttext": "\0",
}


Format = Literal[
    "compact", "word2vec-text", "word2vec-binary", "glove", "fasttext", "model2vec", "projector", "spark", "synonyms"
]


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
    bits: Literal[1, 2, 4, 8] = 4  # for compact: of each number
    buckets: int | None = Field(None, ge=1, le=100_000_000)  # for compact and fasttext: the most rows of n-grams
    input_col: str = Field("words", min_length=1)  # for spark: the columns that `transform` reads and adds
    output_col: str = Field("vector", min_length=1)

    def without_effect(self) -> set[str]:
        own = {"compact": ("bits",), "synonyms": ("min_similarity", "k"), "spark": ("input_col", "output_col")}
        return {name for format, names in own.items() if format != self.format for name in names}


def check_options(options: ExportOptions) -> None:
    """Refuse what no model could be exported with."""
    if options.format == "compact" and (options.unit or options.vectors != "published"):
        raise UserError("compact holds the model as it is published. Leave out `unit` and `vectors`.")
    if options.buckets and options.format not in ("compact", "fasttext"):
        raise UserError(f"{options.format} holds no n-grams, so it has no buckets. Use compact or fasttext.")
    if options.float16 and options.format not in _HOLDS_FLOAT16:
        raise UserError(f"{options.format} cannot hold float16. Leave it out, or use {', '.join(_HOLDS_FLOAT16)}.")


def checked_options(chosen: Record) -> ExportOptions:
    check_options(options := validate(ExportOptions, plain(chosen)))
    return options


def export(model: Model, target: Location, options: ExportOptions) -> Record:
    """Write one file, or a folder. Returns how many words were written, escaped and dropped."""
    check_options(options)
    is_folder = options.format in _FOLDERS
    if target.is_local and target.exists() and os.path.isdir(target.url) != is_folder:
        wanted, found = ("folder", "file") if is_folder else ("file", "folder")
        raise UserError(f"{options.format} is written as a {wanted}, but {target} is a {found}. Name another path.")
    if options.format == "spark":
        spark_ml.check_target(target)
    fit = _fit_terms if options.format == "synonyms" else _fit_words
    whole, (model, outcome) = model, fit(_select(model, options), options)
    if options.format == "fasttext":
        model, outcome = _with_fewer_buckets(model, whole, options, outcome)
    try:
        with ExitStack() as files:
            if is_folder:
                _write_folder(lambda name: files.enter_context((target / name).create()), model, options)
            elif options.format == "compact":
                outcome |= compact.write(
                    files.enter_context(target.create()), model, whole, options.bits, options.buckets
                )
            else:
                _write_file(files.enter_context(vector_bytes.create(target)), model, options)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise UserError(f"Cannot write {target} ({error.strerror}). Name another path.") from None
    outcome |= {} if is_folder else {"bytes": target.describe()["size"]}
    return {"path": str(target), "format": options.format, "words": len(model.words), **outcome}


def _with_fewer_buckets(model: Model, whole: Model, options: ExportOptions, outcome: Record) -> tuple[Model, Record]:
    """fastText stores every bucket, so `top` alone would hardly make its file smaller."""
    buckets = options.buckets or (
        _BUCKETS_A_WORD * len(model.words) if len(model.words) < len(whole.words) and options.top else None
    )
    if not (model.ngrams and buckets and buckets < model.ngrams.scheme.buckets):
        return model, outcome
    ngrams = shrinking.rehashed(model.ngrams, whole.words, buckets)
    loss = shrinking.unseen_word_loss(replace(whole, ngrams=model.ngrams), ngrams)
    return replace(model, ngrams=ngrams), outcome | {"ngrams": buckets, "fidelity": loss}


def _write_folder(create: Callable[[str], IO[bytes]], model: Model, options: ExportOptions) -> None:
    match options.format:
        case "model2vec":
            model2vec.write(create, model)
        case "projector":
            projector.write(create, model)
        case "spark":
            spark_ml.write(create, model, options.input_col, options.output_col)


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


def _select(model: Model, options: ExportOptions) -> Model:
    top, which = options.top, options.vectors
    if which == "word" and "fidelity" in model.manifest:
        raise UserError("A compact model has only its published vectors.")
    if which == "summed":
        matrix = model.side("word", top) + model.side("context", top)
    elif which == "published" and options.format == "model2vec":
        matrix = rows_to_average(model)[:top]
    else:
        matrix = model.matrix[:top] if which == "published" else model.side(which, top)
    if options.unit:
        matrix = unit(matrix)
    if options.float16:
        with np.errstate(over="ignore"):
            matrix = matrix.astype(np.float16)
    if (row := first_row_beyond(matrix, np.finfo(matrix.dtype).max)) is not None:
        word = model.words[row].as_py()
        raise UserError(f"The vector of {word!r} is not finite as {matrix.dtype}. For float16, ask for unit length.")
    # N-grams compose vectors on the word side only.
    ngrams = model.ngrams if which in ("published", "word") else None
    if ngrams and which == "word" and "mean" in model.state:
        ngrams = replace(ngrams, matrix=model.rotated(model.trained_ngrams(slice(None))))
    return replace(model, words=model.words[:top], counts=model.counts[:top], matrix=matrix, ngrams=ngrams, state={})


def _keeping(model: Model, kept: np.ndarray) -> Model:
    return replace(model, words=model.words.filter(kept), counts=model.counts[kept], matrix=model.matrix[kept])


def _fit_terms(model: Model, options: ExportOptions) -> tuple[Model, Record]:
    """No query can hold a word that the search engine erases, so leaving it out loses nothing."""
    model, outcome = _fit_words(model, options) if options.unfit == "escape" else (model, {"escaped": 0, "dropped": 0})
    usable = np.array([synonyms.is_term(word) for word in model.words.to_pylist()])
    if not (count := int((~usable).sum())):
        return model, outcome
    example = model.words[int(usable.argmin())].as_py()
    problem = f"{count:,} of the words, such as {example[:80]!r}, have a control character, or no letter or digit"
    if not usable.any():
        raise UserError(f"{problem}, and no others are left for a search engine. Use another format.")
    log.warning("%s; they were left out.", problem)
    return _keeping(model, usable), outcome | {"dropped": count}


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
        return _keeping(model, ~unfit), outcome | {"dropped": count}
    words = model.words.to_pylist()
    taken = set(words)
    for row in np.flatnonzero(unfit):
        escaped = re.sub(f"[{breaks}% ]", lambda match: quote(match[0]), words[row]) or "%"
        if escaped in taken:
            raise UserError(f"{words[row]!r} would be escaped as {escaped!r}, another word. Set unfit to `drop`.")
        words[row] = escaped
    log.warning("%s; they were percent-encoded.", problem)
    return replace(model, words=pa.array(words, pa.large_string())), outcome | {"escaped": count}
