"""fastText's .bin: arguments, dictionary, input rows (words, then every bucket) and output rows.

fastText takes a word's vector as the mean of its own row and its n-grams' rows.
"""

import struct
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.artifacts.files import row_blocks
from wvcore.text.ngrams import NgramScheme, NgramVectors
from wvcore.vectors.exchange.vector_bytes import BLOCK_BYTES, MAX_WORD_BYTES, ByteReader, Found, Malformed, check_dim

_MAGIC, _VERSION = struct.pack("<i", 793712314), 12
_ARGUMENTS = "<12id"
_NEGATIVE_SAMPLING, _SKIPGRAM, _SUPERVISED = 2, 2, 3
_LONGEST_NGRAM = 64


class _Arguments(NamedTuple):
    dim: int
    window: int = 5
    epochs: int = 5
    min_count: int = 1
    negatives: int = 5
    word_ngrams: int = 1
    loss: int = _NEGATIVE_SAMPLING
    model: int = _SKIPGRAM
    buckets: int = 0
    min_n: int = 0
    max_n: int = 0
    update_rate: int = 100
    sample: float = 1e-4


def is_fasttext(head: bytes) -> bool:
    """Files from before 2017 have no magic number, and are known by their arguments."""
    if head.startswith(_MAGIC) or len(head) < struct.calcsize(_ARGUMENTS):
        return head.startswith(_MAGIC)
    arguments = _Arguments(*struct.unpack_from(_ARGUMENTS, head))
    return 0 < arguments.dim < 1 << 16 and 1 <= arguments.loss <= 3 and 1 <= arguments.model <= 3


def _ngram_sums(ngrams: NgramVectors, words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """(the sum of each word's n-gram rows, how many rows its mean is over)."""
    counts = np.diff(ngrams.scheme.hash(words)[0]).astype(np.float32)[:, None]
    return ngrams.compose(words) * counts, counts + 1


def write(sink: IO[bytes], model: Model) -> None:
    (words, dim), ngrams = model.matrix.shape, model.ngrams
    arguments = _Arguments(dim)
    if ngrams:
        scheme = ngrams.scheme
        arguments = _Arguments(dim, buckets=scheme.buckets, min_n=scheme.min_n, max_n=scheme.max_n)
    # The loader builds its noise table from the counts, and cannot when they are all zero.
    counts = np.maximum(model.counts, 1).tolist()
    sink.write(_MAGIC + struct.pack("<i", _VERSION) + struct.pack(_ARGUMENTS, *arguments))
    sink.write(struct.pack("<3i2q", words, words, 0, sum(counts), -1))
    entries = zip(model.words.to_pylist(), counts, strict=True)
    sink.write(b"".join(word.encode() + struct.pack("<xqx", count) for word, count in entries))

    sink.write(struct.pack("<?2q", False, words + arguments.buckets, dim))
    for block in row_blocks(model.matrix):
        sums, sizes = _ngram_sums(ngrams, model.words[block]) if ngrams else (0, 1)
        sink.write((model.matrix[block] * sizes - sums).astype("<f4").tobytes())
    if ngrams:
        _write_buckets(sink, ngrams)

    # The output rows serve only to go on training, but the loader needs them.
    sink.write(struct.pack("<?2q", False, words, dim))
    for block in row_blocks(model.matrix):
        sink.write(bytes(model.matrix[block].nbytes))


def _write_buckets(sink: IO[bytes], ngrams: NgramVectors) -> None:
    dim = ngrams.matrix.shape[1]
    step = max(1, BLOCK_BYTES // (4 * dim))
    for start in range(0, ngrams.scheme.buckets, step):
        rows = np.zeros((min(step, ngrams.scheme.buckets - start), dim), "<f4")
        trained = slice(*np.searchsorted(ngrams.buckets, [start, start + step]))
        rows[ngrams.buckets[trained] - start] = ngrams.matrix[trained]
        sink.write(rows.tobytes())


def _unpack(source: ByteReader, layout: str, what: str) -> tuple:
    return struct.unpack(layout, source.exactly(struct.calcsize(layout), what))


def _read_dictionary(source: ByteReader, version: int) -> tuple[list[bytes], list[int]]:
    size, word_count, _, _ = _unpack(source, "<3iq", "its header")
    if version and _unpack(source, "<q", "its header")[0] >= 0:
        raise Malformed("is a quantized fastText model (.ftz). Use the .bin or .vec that it was made from.")
    words, counts = [], []
    for _ in range(size):
        words.append(source.until(b"\0", MAX_WORD_BYTES, "a word")[:-1])
        counts.append(_unpack(source, "<qx", "its dictionary")[0])
        if not words[-1] and not counts[-1]:
            raise Malformed("has an empty entry in its dictionary, so it is damaged. Copy it again.")
    if not 0 <= word_count <= size:
        raise Malformed(f"states {word_count:,} words in a dictionary of {size:,}, so it is damaged. Copy it again.")
    # A classifier's labels follow its words.
    return words[:word_count], counts[:word_count]


def read(source: ByteReader) -> Found:
    version = _unpack(source, "<4xi", "its header")[0] if source.peek(4) == _MAGIC else 0
    if version > _VERSION:
        raise Malformed(f"has fastText format version {version}, and this wvcore reads up to {_VERSION}. Use its .vec.")
    arguments = _Arguments(*_unpack(source, _ARGUMENTS, "its header"))
    check_dim(arguments.dim)
    words, counts = _read_dictionary(source, version)
    if version and _unpack(source, "<?", "its header")[0]:
        raise Malformed("is a quantized fastText model (.ftz). Use the .bin or .vec that it was made from.")
    rows, dim = _unpack(source, "<2q", "its header")
    # Classifiers of version 11 state n-gram lengths that they never used.
    max_n = 0 if version == 11 and arguments.model == _SUPERVISED else arguments.max_n
    buckets = rows - len(words)
    if dim != arguments.dim or buckets not in (arguments.buckets, 0) or buckets < 0 or max_n > _LONGEST_NGRAM:
        raise Malformed(
            f"has {rows:,} x {dim:,} input rows for {len(words):,} words, {arguments.buckets:,} buckets, n-grams up to "
            f"{max_n} and {arguments.dim} dimensions, so it is damaged. Copy it again."
        )
    table = source.matrix(rows, dim, "its vectors")
    output_rows, _ = _unpack(source, "<x2q" if version else "<2q", "its output rows")
    for start in range(0, size := 4 * output_rows * dim, BLOCK_BYTES):
        source.exactly(min(BLOCK_BYTES, size - start), "its output rows")

    matrix, ngrams = table[: len(words)], None
    if buckets and max_n > 0:
        scheme = NgramScheme(arguments.min_n, max_n, buckets)
        ngrams = NgramVectors(scheme, np.arange(buckets), table[len(words) :])
        for block in row_blocks(matrix):
            # Hashed as the bytes that they are, valid UTF-8 or not.
            sums, sizes = _ngram_sums(ngrams, pa.array(words[block], pa.large_binary()).view(pa.large_string()))
            matrix[block] = (matrix[block] + sums) / sizes
    return Found("fasttext", words, matrix, np.array(counts, np.int64), ngrams)
