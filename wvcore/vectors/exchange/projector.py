"""The Embedding Projector's folder: vectors and labels as TSV, and the configuration that TensorBoard looks for."""

from collections.abc import Callable
from typing import IO

from wvcore.artifacts import Model
from wvcore.artifacts.files import row_blocks

_CONFIGURATION = b'embeddings {\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'


def write(create: Callable[[str], IO[bytes]], model: Model) -> None:
    from wvcore.vectors.exchange.decimals import format_rows

    vectors, metadata = create("vectors.tsv"), create("metadata.tsv")
    metadata.write(b"word\tcount\n")
    for block in row_blocks(model.matrix):
        vectors.write(b"".join(format_rows(model.matrix[block], b"\t")))
        labels = zip(model.words[block].to_pylist(), model.counts[block].tolist(), strict=True)
        metadata.write("".join(f"{word}\t{count}\n" for word, count in labels).encode())
    create("projector_config.pbtxt").write(_CONFIGURATION)
