"""The files of one version folder."""

import hashlib
import io
import operator
from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa

from wvcore.artifacts.model import Model
from wvcore.core import VERSION_MANIFEST, Location, Record, UserError, blocks_of, in_parallel, read_record, write_record
from wvcore.core.parquet import parquet_writer, read_table, write_table
from wvcore.text.ngrams import NgramScheme, NgramVectors
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer

Scores = dict[str, float | None]
_FILES_AT_ONCE = 2  # each holds a block in memory
_GROUP_BYTES = 8 << 20


def row_blocks(array: np.ndarray, block_bytes: int = 1 << 20) -> list[slice]:
    """For work that copies rows, such as writing a trainer's padded table. A block at a time keeps the copy small."""
    return blocks_of(len(array), max(1, block_bytes // max(1, array[:1].nbytes)))


def write_array(file: Location, array: np.ndarray) -> None:
    with file.create() as sink:
        header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
        np.lib.format.write_array_header_1_0(sink, header)
        for block in row_blocks(array, _GROUP_BYTES):
            sink.write(np.ascontiguousarray(array[block]).data)


def read_array(file: Location) -> np.ndarray:
    """Memory-mapped where the file is local."""
    try:
        return np.asarray(np.load(file.url, mmap_mode="r") if file.is_local else np.load(io.BytesIO(file.read_bytes())))
    except (ValueError, EOFError, FileNotFoundError) as error:
        raise UserError(f"{file} is missing or damaged ({error}). Restore it, or use another version.") from None


def vector_table(model: Model, rows: slice = slice(None)) -> pa.Table:
    vectors = pa.FixedSizeListArray.from_arrays(model.matrix[rows].ravel(), model.matrix.shape[1])
    ids = np.arange(*rows.indices(len(model.words)), dtype=np.int32)
    return pa.table(
        {"id": ids, "word": model.words[rows].cast(pa.string()), "count": model.counts[rows], "vector": vectors}
    )


def _write_vector_table(file: Location, model: Model) -> None:
    # Trained floats do not compress.
    compression = {"id": "zstd", "word": "snappy", "count": "zstd", "vector.list.element": "none"}
    schema = vector_table(model, slice(0)).schema
    with parquet_writer(file, schema, compression=compression, write_statistics=["id", "word", "count"]) as writer:
        for block in row_blocks(model.matrix, _GROUP_BYTES):
            writer.write_table(vector_table(model, block))


def write_model_files(folder: Location, model: Model) -> None:
    """Everything but the manifest."""
    arrays = {"vectors": model.matrix} | {f"state/{name}": array for name, array in model.state.items()}
    if model.ngrams is not None:
        arrays |= {"ngram_buckets": model.ngrams.buckets, "ngram_vectors": model.ngrams.matrix}
    writes = [partial(write_array, folder / f"{name}.npy", array) for name, array in arrays.items()]
    writes.append(partial(_write_vector_table, folder / "vectors.parquet", model))
    list(in_parallel(operator.call, writes, _FILES_AT_ONCE))
    if model.text.phrases is not None:
        write_table(folder / "phrases.parquet", model.text.phrases)
    if model.text.bpe is not None:
        (folder / "tokenizer.json").write_bytes(model.text.bpe.encode())


def checksum(file: Location) -> Record:
    digest, size = hashlib.sha256(), 0
    with file.open() as source:
        while block := source.read(1 << 22):
            digest.update(block)
            size += len(block)
    return {"bytes": size, "sha256": digest.hexdigest()}


def write_manifest(folder: Location, model: Model) -> None:
    """Written last, with a checksum of every file then in the folder."""
    names = list(folder.file_sizes())
    checksums = in_parallel(checksum, [folder / name for name in names], _FILES_AT_ONCE)
    layout = {
        "words": len(model.words),
        "dim": model.matrix.shape[1],
        "tokenizer": model.text.tokenizer.to_record(),
        "ngrams": asdict(model.ngrams.scheme) if model.ngrams else None,
        "state": list(model.state),
        "files": dict(zip(names, checksums, strict=True)),
    }
    body = {key: value for key, value in model.manifest.items() if not key.startswith("format")}
    write_record(folder / VERSION_MANIFEST, "model", body | layout)


def read_manifest(folder: Location) -> Record:
    return read_record(folder / VERSION_MANIFEST, "model")


def read_text_pipeline(folder: Location) -> TextPipeline:
    manifest = read_manifest(folder)
    return TextPipeline(
        Tokenizer.from_record(manifest["tokenizer"]),
        read_table(folder / "phrases.parquet") if "phrases.parquet" in manifest["files"] else None,
        (folder / "tokenizer.json").read_bytes().decode() if "tokenizer.json" in manifest["files"] else None,
    )


def read_model(folder: Location) -> Model:
    manifest = read_manifest(folder)
    table = read_table(folder / "vectors.parquet", ["word", "count"])
    ngrams = None
    if manifest["ngrams"]:
        arrays = read_array(folder / "ngram_buckets.npy"), read_array(folder / "ngram_vectors.npy")
        ngrams = NgramVectors(NgramScheme(**manifest["ngrams"]), *arrays)
    text = read_text_pipeline(folder)
    state = {name: read_array(folder / "state" / f"{name}.npy") for name in manifest["state"]}
    matrix = read_array(folder / "vectors.npy")
    counts = np.from_dlpack(table["count"].combine_chunks())  # `to_numpy` would import pandas, which is slow
    return Model(table["word"].combine_chunks(), counts, matrix, text, ngrams, state, manifest, folder)


def stored_scores(manifest: Record) -> Scores:
    """By evaluation set; None where the model covers too little of one."""
    return {name: result["score"] for name, result in (manifest.get("scores") or {}).items()}
