"""The compact format: one Arrow IPC file, quantised and pruned, that is memory-mapped as it is.

It has one row. Each column is a list that holds a whole array, and the schema's metadata has a JSON record.
"""

import json
import zlib
from dataclasses import asdict, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa

from wvcore.artifacts import Model
from wvcore.artifacts.model import LEAD, WEIGHING_COUNTS, WHITENING
from wvcore.core import Location, Record, UserError, ceil_div
from wvcore.core.records import as_record, check_format
from wvcore.text.ngrams import NgramScheme, NgramVectors
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer
from wvcore.vectors.exchange import shrinking
from wvcore.vectors.exchange.quantizing import CodedRows, quantize
from wvcore.vectors.weighting import centre_and_whitening, default_weighting

_MAGIC, _RECORD = b"ARROW1\0\0", b"wvcore"
_SHRINKING = 20  # by default, a model with n-grams is made this many times smaller than its float32 tables
_NGRAM_BITS = 2
_KEPT_OF_MANIFEST = ("kind", "settings", "run", "embedding", "prediction")


def _coded_columns(name: str, rows: Any) -> Record:
    return {f"{name}.{part}": getattr(rows, part).ravel() for part in ("codes", "points", "scales")}


def _runs(name: str, counts: np.ndarray) -> Record:
    starts = np.flatnonzero(np.diff(counts, prepend=-1))
    return {name: counts[starts], f"{name}.repeats": np.diff(starts, append=len(counts))}


def _checksum(columns: dict[str, pa.Array]) -> int:
    """Of the values alone, since Arrow may pad a buffer."""
    crc = 0
    for values in columns.values():
        if values.type == pa.string():
            offsets = np.frombuffer(values.buffers()[1], np.int32, len(values) + 1)
            crc = zlib.crc32(values.buffers()[2][: offsets[-1]], zlib.crc32(offsets.data, crc))
        else:
            crc = zlib.crc32(np.from_dlpack(values).data, crc)
    return crc


def _ngram_room(whole: Model, columns: dict[str, pa.Array]) -> int:
    """How many n-grams fit beside the words. However few that is, they get a quarter of the words' room."""
    assert whole.ngrams is not None
    dim, taken = whole.matrix.shape[1], sum(values.nbytes for values in columns.values())
    allowed = (whole.matrix.nbytes + whole.ngrams.matrix.nbytes) // _SHRINKING
    fixed = 256 * (dim + 8) * 4 + 8192  # their points, and the file's own bytes
    return max(allowed - taken - fixed, taken // 4) // (ceil_div(dim * _NGRAM_BITS, 8) + 8)


def write(sink: IO[bytes], model: Model, whole: Model, bits: int, most_ngrams: int | None) -> Record:
    """`model` is the part of `whole` to write. Returns what was lost."""
    coded, kept = quantize(model.matrix, bits), len(model.words)
    arrays = _coded_columns("vectors", coded) | {"words": model.words.cast(pa.string())} | _runs("counts", model.counts)
    if WEIGHING_COUNTS in whole.state:
        arrays |= _runs(WEIGHING_COUNTS, whole.state[WEIGHING_COUNTS][:kept])
    if default_weighting(whole) == "whitened" and (kept < len(whole.words) or WHITENING in whole.state):
        arrays[WHITENING] = np.vstack(centre_and_whitening(whole)).ravel()
    widths = {"vectors": 8 // bits}
    if LEAD in whole.state:
        arrays |= _coded_columns(LEAD, quantize(whole.rotated(whole.state[LEAD][: len(coded)]), bits))
        widths[LEAD] = 8 // bits
    if model.text.phrases is not None:
        arrays |= {
            f"phrases.{name}": model.text.phrases[name].combine_chunks() for name in model.text.phrases.column_names
        }
    ngrams = model.ngrams if model.ngrams and model.ngrams.scheme.buckets and len(model.ngrams.buckets) else None
    columns = {name: _fresh(values) for name, values in arrays.items()}
    if ngrams:
        ngrams = shrinking.most_useful(ngrams, whole.words, most_ngrams or max(1, _ngram_room(whole, columns)))
        ngrams, widths["ngrams"] = replace(ngrams, matrix=quantize(ngrams.matrix, _NGRAM_BITS)), 8 // _NGRAM_BITS  # type: ignore[arg-type]
        arrays = _coded_columns("ngrams", ngrams.matrix) | {"ngrams.buckets": ngrams.buckets.astype(np.uint32)}
        columns |= {name: _fresh(values) for name, values in arrays.items()}
    loss = shrinking.word_loss(model.matrix, np.asarray(coded)) | shrinking.unseen_word_loss(whole, ngrams)
    loss |= shrinking.pruning_loss(whole, kept, ngrams)
    record = {
        "manifest": {key: whole.manifest[key] for key in _KEPT_OF_MANIFEST if key in whole.manifest}
        | {"fidelity": loss},
        "dim": coded.dim,
        "widths": widths,
        "tokenizer": model.text.tokenizer.to_record(),
        "bpe": model.text.bpe,
        "ngrams": ngrams and asdict(ngrams.scheme),
        "crc32": _checksum(columns),
    }
    lists = {name: pa.LargeListArray.from_arrays([0, len(values)], values) for name, values in columns.items()}
    table = pa.table(lists, metadata={_RECORD: json.dumps(as_record("compact", record))})
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return {"fidelity": loss} | ({"ngrams": len(ngrams.buckets)} if ngrams else {})


def _fresh(values: np.ndarray | pa.Array) -> pa.Array:
    """With buffers of its own, and one type for all strings."""
    values = pa.array(values) if isinstance(values, np.ndarray) else values
    return pa.concat_arrays([values.cast(pa.string()) if values.type == pa.large_string() else values])


def read(file: Location) -> Model | None:
    """None if it is no compact file. Its matrices are `CodedRows`."""
    with file.open(len(_MAGIC)) as source:
        if source.read(len(_MAGIC)) != _MAGIC:
            return None
    damaged = UserError(f"{file} is truncated or damaged. Copy it again.")
    try:
        table = pa.ipc.open_file(
            pa.memory_map(file.url) if file.is_local else pa.py_buffer(file.read_bytes())
        ).read_all()
        if _RECORD not in (table.schema.metadata or {}):
            return None
        record = json.loads(table.schema.metadata[_RECORD])
        table.validate(full=True)
    except (ValueError, OSError):
        raise damaged from None
    check_format(record, "compact", file)
    columns = {name: table[name].chunk(0).values for name in table.column_names}
    if _checksum(columns) != record["crc32"]:
        raise damaged

    def numbers(name: str) -> np.ndarray:
        return np.from_dlpack(columns[name])  # `to_numpy` would import pandas, which is slow

    def coded(name: str) -> Any:
        scales, parts = numbers(f"{name}.scales"), ceil_div(record["dim"], width := record["widths"][name])
        codes, points = numbers(f"{name}.codes").reshape(-1, parts), numbers(f"{name}.points").reshape(parts, -1, width)
        return CodedRows(codes, points, scales, record["dim"])

    phrases = {name.removeprefix("phrases."): values for name, values in columns.items() if name.startswith("phrases.")}
    text = TextPipeline(
        Tokenizer.from_record(record["tokenizer"]), pa.table(phrases) if phrases else None, record["bpe"]
    )
    ngrams = record["ngrams"] and NgramVectors(
        NgramScheme(**record["ngrams"]), numbers("ngrams.buckets").astype(np.int64), coded("ngrams")
    )
    counted = (name for name in ("counts", WEIGHING_COUNTS) if name in columns)
    state: Record = {name: np.repeat(numbers(name), numbers(f"{name}.repeats")) for name in counted}
    state |= {LEAD: coded(LEAD)} if LEAD in record["widths"] else {}
    state |= {WHITENING: numbers(WHITENING).reshape(-1, record["dim"])} if WHITENING in columns else {}
    manifest = record["manifest"] | {"source": {"file": str(file), "format": "compact"}}
    return Model(columns["words"], state.pop("counts"), coded("vectors"), text, ngrams, state, manifest)
