"""A file's bytes, decompressed and as UTF-8, a block at a time."""

import bz2
import codecs
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from wvcore.core import UserError
from wvcore.corpus.input.limits import BLOCK_BYTES, EXPANSION_FREE_BYTES, EXPANSION_FREE_PROSE_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ARCHIVE_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError, zipfile.BadZipFile, pa.ArrowInvalid)
_LONGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # 2 GB, which Reddit's dumps use
_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_WORDS_OF_A_BOMB = 3
# What cannot be decoded becomes a lone surrogate. That is invalid as UTF-8 too, so one check finds all damage.
codecs.register_error("wvcore.mark", lambda error: ("\udcff", error.end))


def compression_by_name(name: str) -> str | None:
    return _SUFFIXES.get(name.rpartition(".")[2].lower()) if "." in name else None


def is_zip(name: str) -> bool:
    """By its name alone, since office documents and Java's archives start as a zip does."""
    return name.lower().endswith(".zip")


def is_archive(name: str) -> bool:
    return is_zip(name) or compression_by_name(name) is not None


def compression_of(raw: IO[bytes], name: str) -> str | None:
    head = raw.read(10)
    raw.seek(0)
    found = next((kind for kind, signature in _SIGNATURES.items() if signature.match(head)), None)
    # Parquet that is compressed inside is often named like an archive.
    if found is None and not head.startswith(b"PAR1") and (stated := compression_by_name(name)):
        raise UserError(
            f"{name} is not the {stated} archive that its name says. If it is plain text, rename it; "
            "if it was cut short, fetch it again."
        )
    return found


class _Borrowed:
    """A file that a decompressor may read as far as `stop`, but not close."""

    closed = False

    def __init__(self, raw: IO[bytes], stop: int) -> None:
        self._raw, self._stop = raw, stop

    def read(self, size: int) -> bytes:
        return self._raw.read(min(size, self._stop - self._raw.tell()))

    def close(self) -> None:
        pass


def decompressor(raw: IO[bytes], compression: str, stop: int = sys.maxsize) -> Any:
    source: Any = _Borrowed(raw, stop)
    if compression == "xz":
        return lzma.open(source)
    if compression == "bz2":
        return bz2.open(source)
    if compression == "zstd":
        return zstd.open(source, options=_LONGEST_WINDOW)
    return pa.CompressedInputStream(pa.PythonFile(source, mode="r"), compression)


@contextmanager
def reading_archive(name: str, compression: str) -> Iterator[None]:
    try:
        yield
    except ARCHIVE_ERRORS as error:
        if getattr(error, "errno", None):
            raise
        raise UserError(
            f"{name} is a truncated or damaged {compression} archive ({error}). "
            "Fetch or write it again, or take it out of corpus.input."
        ) from None


def decompressed(
    raw: IO[bytes], stop: int, compression: str, name: str, max_expansion: int, size: int
) -> Iterator[bytes]:
    """The content of the archive's first `stop` bytes, in blocks of `size` bytes."""
    raw.seek(0)
    total = 0
    with reading_archive(name, compression), decompressor(raw, compression, stop) as stream:
        while block := stream.read(size):
            total += len(block)
            if total > max(EXPANSION_FREE_BYTES, max_expansion * raw.tell()):
                # A bomb repeats a few words. The outer two may be cut, and a short block cannot be judged.
                is_prose = len(set(block[: 1 << 12].split()[1:-1])) > _WORDS_OF_A_BOMB or len(block) < 1 << 12
                if not is_prose or total > EXPANSION_FREE_PROSE_BYTES:
                    raise expands_too_far(name, max_expansion)
            yield block


def expands_too_far(name: str, max_expansion: int) -> UserError:
    return UserError(
        f"{name} expands more than {max_expansion} times, as a decompression bomb does; text expands "
        "about 4 times. If you trust the file, raise corpus.max_expansion."
    )


def byte_range(raw: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    raw.seek(start)
    while start < stop and (block := raw.read(min(BLOCK_BYTES, stop - start))):
        start += len(block)
        yield block


def codec_name(encoding: str, setting: str = "corpus.encoding") -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise UserError(
            f"{setting} = {encoding!r} is not a known encoding. Use a name such as utf-8, utf-16 or cp1252."
        ) from None


def as_utf8(blocks: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """Without a byte-order mark. Bytes that are not valid in the encoding come out as invalid UTF-8."""
    if encoding != "utf-8":
        blocks = (text.encode(errors="surrogatepass") for text in codecs.iterdecode(blocks, encoding, "wvcore.mark"))
    try:
        for number, block in enumerate(blocks):
            yield block if number else block.removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        raise UserError(f"{name} is not {encoding} ({error}). Set corpus.encoding to the file's encoding.") from None
