"""Another tool's vector file or folder as a Model. The format and the compression are told from the content."""

import codecs
from dataclasses import replace

import numpy as np

from wvcore.artifacts import Model
from wvcore.artifacts.versions import check_model_name
from wvcore.core import Location, UserError, log
from wvcore.corpus.input.streams import codec_name
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM, Tokenizer
from wvcore.vectors.exchange import (
    compact,
    containers,
    csv_tables,
    fasttext_bin,
    model2vec,
    parquet_tables,
    plausibility,
    spark_ml,
    word2vec_files,
)
from wvcore.vectors.exchange.spelling import distinct_words, likely_tokenizer
from wvcore.vectors.exchange.vector_bytes import (
    MAX_LINE_BYTES,
    ByteReader,
    Found,
    Malformed,
    naming_faults,
    open_vector_file,
    with_option,
)
from wvcore.vectors.saving import save_version


def _files_in(folder: Location) -> list[Location]:
    return spark_ml.files_in(folder) or model2vec.files_in(folder) or parquet_tables.parts_in(folder)


def is_foreign(place: Location) -> bool:
    """Whether it is a file, or a folder that another tool saved."""
    return place.is_file() or bool(_files_in(place))


def foreign_identity(place: Location) -> object:
    """Stands for its content in a key."""
    return place.identity() if place.is_file() else [file.identity() for file in _files_in(place)]


def read_foreign(place: Location, encoding: str | None = None, limit: int | None = None) -> Model:
    """Rows keep their order. Every row up to `limit` is kept, under a changed spelling where it must be."""
    if limit is not None and (not isinstance(limit, int | np.integer) or limit < 1):
        raise UserError(f"limit is {limit!r}; it must be a whole number of rows, at least 1.")
    with naming_faults(place):
        found, encoding = _read(place, encoding and codec_name(encoding, "encoding"), limit)
        found = replace(found, words=_unquoted(found.words[:limit]), matrix=found.matrix[:limit])
        plausibility.check(found)
        words, warnings = distinct_words(found.words, encoding)
    for warning in warnings:
        log.warning("%s: %s", place, warning)
    manifest = {
        "kind": "imported",
        "source": {"file": str(place), "format": found.format},
        "vocabulary": {"words": len(words)},
        "warnings": warnings,
    }
    counts = np.zeros(len(words), np.int64) if found.counts is None else found.counts[:limit]
    return Model(words, counts, found.matrix, TextPipeline(likely_tokenizer(words)), found.ngrams, manifest=manifest)


def _unquoted(words: list[bytes]) -> list[bytes]:
    """R's `write.table` puts every key in quotes."""
    are_quoted = words[1:] and all(word[:1] == word[1:][-1:] == b'"' for word in words)
    return [word[1:-1] for word in words] if are_quoted else words


def _read(place: Location, encoding: str | None, limit: int | None) -> tuple[Found, str | None]:
    """(the rows, the encoding that their words are now in). JSON and Parquet are always UTF-8."""
    if not place.is_file():
        if files := spark_ml.files_in(place):
            return spark_ml.read(files, limit), None
        if files := model2vec.files_in(place):
            return model2vec.read(files), None
        if files := parquet_tables.parts_in(place):
            return parquet_tables.read(files, limit), None
    with place.open(len(parquet_tables.MAGIC)) as raw:
        if raw.read(len(parquet_tables.MAGIC)) == parquet_tables.MAGIC:
            return parquet_tables.read([place], limit), None
    with open_vector_file(place) as stream:
        # The readers look for ASCII digits and blanks, which UTF-16 and UTF-32 spell otherwise.
        if encoding and "0 \n".encode(encoding) != b"0 \n":
            return _read_stream(ByteReader(codecs.EncodedFile(stream, "utf-8", encoding)), limit), "utf-8"
        return _read_stream(ByteReader(stream), limit), encoding


def _read_stream(source: ByteReader, limit: int | None) -> Found:
    if fasttext_bin.is_fasttext(source.peek(64)):
        return fasttext_bin.read(source)
    if source.peek(2) in (b"\xff\xfe", b"\xfe\xff"):
        raise Malformed(f"is UTF-16 text. Save it as UTF-8, or use {with_option('encoding', 'utf-16')}.")
    if source.peek(3) == codecs.BOM_UTF8:
        source.read(3)
    head = source.peek(MAX_LINE_BYTES)
    if container := containers.known_by_start(head):
        raise Malformed(container)
    if not word2vec_files.has_header(head) and (shape := csv_tables.shape_of(head)):
        return csv_tables.read(source, shape, limit)
    return word2vec_files.read(source, limit)


def import_file(
    file: Location,
    out: Location,
    name: str,
    tokenizer: str = "whitespace",
    lowercase: bool | None = None,
    encoding: str | None = None,
    limit: int | None = None,
) -> Location:
    """Publish and promote it as OUT/models/NAME. Without `lowercase`, the file's words decide."""
    check_model_name(name)
    if file.is_file() and compact.read(file):
        raise UserError(
            f"{file} is a compact file, which opens quickly as it is. To make it a version, use Vectors.save."
        )
    model = read_foreign(file, encoding, limit)
    lowercase = model.text.tokenizer.lowercase if lowercase is None else lowercase
    model = replace(model, text=TextPipeline(VERBATIM if tokenizer == "verbatim" else Tokenizer(tokenizer, lowercase)))
    return save_version(model, out / "models" / name)
