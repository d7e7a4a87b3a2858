"""Vector files as streams of bytes, compressed or not, and what reading one gives."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from wvcore.core import Location, UserError
from wvcore.corpus.input.streams import ARCHIVE_ERRORS, compression_by_name, compression_of, decompressor
from wvcore.text.ngrams import NgramVectors
from wvcore.vectors.exchange.containers import known_by_members

BLOCK_BYTES = 4 << 20
MAX_DIM = 1 << 16
MAX_WORD_BYTES = 1 << 16
MAX_LINE_BYTES = 4 << 20
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    """What a reader found, before it is checked and its words are decoded."""

    format: str
    words: list[bytes]
    matrix: np.ndarray
    counts: np.ndarray | None = None
    ngrams: NgramVectors | None = None
    states_layout: bool = True  # false if only the rows' shape told the words from the coordinates


class Malformed(Exception):
    """What is wrong with a file, worded to follow its name."""


def with_option(name: str, value: object) -> str:
    """Other commands and run files take no reading options, so their users import the file first."""
    return f"`wv import --{name} {value}` or `wvcore.load(..., {name}={value!r})`"


def _only_member(source: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(source)
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if container := known_by_members(names):
        raise Malformed(container)
    if len(names) != 1:
        raise Malformed(f"holds {len(names)} files ({', '.join(names[:6])}). Unzip it, and name one of them.")
    return archive.open(names[0])


class ByteReader:
    """Reads ahead in blocks. Sizes that a file states are only ever read up to, so a false one allocates nothing."""

    def __init__(self, stream: IO[bytes] | codecs.StreamRecoder) -> None:
        self._stream, self._held, self._at = stream, b"", 0

    def peek(self, size: int) -> bytes:
        self._fill(size)
        return self._held[self._at : self._at + size]

    def read(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        data = self.peek(size)
        self._at += len(data)
        return data

    def exactly(self, size: int, what: str) -> bytes:
        if len(data := self.read(size)) < size:
            raise Malformed(f"ends in the middle of {what}, so it is truncated or its header is wrong. Copy it again.")
        return data

    def until(self, mark: bytes, limit: int, what: str) -> bytes:
        """The bytes up to and with the one-byte `mark`, or up to the end."""
        if (end := self._held.find(mark, self._at, self._at + limit)) < 0:
            self._fill(limit + 1)
            end = self._held.find(mark, self._at, self._at + limit)
            if end < 0 and len(self._held) - self._at > limit:
                raise Malformed(f"has {what} of over {limit:,} bytes, so it is damaged or no vector file.")
        return self.read(end + 1 - self._at if end >= 0 else limit)

    def matrix(self, rows: int, dim: int, what: str) -> np.ndarray:
        values, size = bytearray(), 4 * rows * dim
        while len(values) < size:
            values += self.exactly(min(BLOCK_BYTES, size - len(values)), what)
        return np.frombuffer(values, "<f4").reshape(rows, dim)

    def _fill(self, size: int) -> None:
        while len(self._held) - self._at < size and (more := self._stream.read(BLOCK_BYTES)):
            self._held, self._at = self._held[self._at :] + more, 0


@contextmanager
def open_vector_file(file: Location) -> Iterator[IO[bytes]]:
    with file.open() as raw:
        is_zip = raw.read(4) == b"PK\3\4"
        raw.seek(0)
        compression = compression_of(raw, str(file))
        yield decompressor(raw, compression) if compression else _only_member(raw) if is_zip else raw


@contextmanager
def naming_faults(file: Location) -> Iterator[None]:
    """Whatever is found wrong while reading becomes an error that names the file."""
    try:
        yield
    except Malformed as error:
        raise UserError(f"{file} {error}") from None
    except UnicodeError as error:
        raise UserError(f"{file} is not in that encoding ({error}). Name another, or none.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        advice = "Name a word2vec, GloVe or fastText file, a table, or a Spark ML or model2vec folder."
        raise UserError(f"Cannot read {file} ({error.strerror}). {advice}") from None
    except (*ARCHIVE_ERRORS, pa.ArrowException, json.JSONDecodeError) as error:
        raise UserError(f"Cannot read {file} ({error}). If it is truncated or damaged, copy it again.") from None


@contextmanager
def create(file: Location) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all, compressed if its name says so."""
    with file.create() as sink, ExitStack() as layers:
        stream: Any = sink
        match compression_by_name(file.name):
            case "gzip":
                stream = layers.enter_context(gzip.GzipFile("", "wb", 1, sink, mtime=0))
            case "bz2":
                stream = layers.enter_context(bz2.open(sink, "wb"))
            case "xz":
                stream = layers.enter_context(lzma.open(sink, "wb", preset=1))
            case "zstd":
                stream = _ZstdFrames(sink)
            case _ if file.name.lower().endswith(".zip"):
                archive = layers.enter_context(zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
                stream = layers.enter_context(archive.open(file.name[: -len(".zip")], "w", force_zip64=True))
        yield stream


class _ZstdFrames:
    """Arrow's compressing stream would close the file under it; frames laid end to end are a valid file too."""

    def __init__(self, sink: IO[bytes]) -> None:
        self._sink = sink

    def write(self, data: bytes) -> None:
        self._sink.write(pa.compress(data, "zstd"))


def check_dim(dim: int) -> None:
    if not 1 <= dim <= MAX_DIM:
        raise Malformed(f"states {dim:,} dimensions, outside 1 to {MAX_DIM:,}, so it is damaged or no vector file.")
