"""`wv export` and `wv import`."""

from typing import Annotated, Literal

from cyclopts import Parameter

import wvcore
from pipelines.cli.wv_queries import Count
from pipelines.console import print_result
from wvcore.core import Location, Record
from wvcore.core.progress import abbreviate


def export(
    model: str,
    /,
    *,
    format: str,
    to: str,
    top: int | None = None,
    unit: bool = False,
    float16: bool = False,
    vectors: str = "published",
    unfit: str = "refuse",
    bits: int = 4,
    buckets: int | None = None,
    min_similarity: float = 0.7,
    k: Count = 10,
    input_col: str = "words",
    output_col: str = "vector",
    json: bool = False,
) -> None:
    """Write a model in another tool's format.

    Args:
        model: OUT/models/NAME, a version folder, or another tool's vector file.
        format: compact, word2vec-text, word2vec-binary, glove, fasttext, model2vec, projector, spark or synonyms.
        to: The file to write, compressed if it ends in .gz, .bz2, .xz, .zst or .zip; a folder for model2vec,
            projector and spark.
        top: Write only this many of the most frequent words.
        unit: Scale each vector to length 1.
        float16: Round to half precision.
        vectors: published, word, context or summed.
        unfit: refuse, escape or drop the words that the format cannot hold.
        bits: For compact: 1, 2, 4 or 8 bits for each number.
        buckets: For compact and fasttext: the most rows of n-grams to keep.
        min_similarity: For synonyms: the least cosine of a synonym.
        k: For synonyms: the most that a word gets.
        input_col: For spark: the column of token lists that the model transforms.
        output_col: For spark: the column that it adds.
        json: Print JSON.
    """
    from wvcore.vectors.exchange.exporting import checked_options
    from wvcore.vectors.saving import check_target

    options: Record = {"top": top, "unit": unit, "float16": float16, "vectors": vectors, "unfit": unfit, "bits": bits}
    options |= {
        "buckets": buckets,
        "min_similarity": min_similarity,
        "k": k,
        "input_col": input_col,
        "output_col": output_col,
    }
    checked_options(options | {"format": format})  # before a large file is read
    check_target(Location.of(to), Location.of(model))
    written = wvcore.load(model).export(to, format, **options)
    said = [f"{written['words']:,} words", *([f"{abbreviate(written['bytes'])}B"] if "fidelity" in written else [])]
    kept = [f"{name.replace('_', ' ')} {value}" for name, value in written.get("fidelity", {}).items()]
    print_result(
        written,
        json,
        f"{written['path']}: {', '.join(said)}" + f"; likeness to the model: {', '.join(kept)}" * bool(kept),
    )


def import_(
    file: str,
    /,
    *,
    out: str = "out",
    name: str = "imported",
    tokenizer: Literal["whitespace", "unicode", "chinese", "japanese", "verbatim"] = "whitespace",
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None,
    encoding: str | None = None,
    limit: int | None = None,
    json: bool = False,
) -> None:
    """Make another tool's vector file the promoted version of OUT/models/NAME.

    Args:
        file: A word2vec, GloVe or fastText file, a CSV or Parquet table, or a Spark ML or model2vec folder.
        out: The output folder or URL.
        name: The model's name.
        tokenizer: How `embed` splits text for this model.
        lowercase: Whether text and queries are lowered (default: if the file's words are all in lower case).
        encoding: The encoding of its words (default: UTF-8).
        limit: Read only this many of the first rows, whatever the header states.
        json: Print JSON.
    """
    from wvcore.vectors.exchange.importing import import_file

    version = import_file(Location.of(file), Location.of(out), name, tokenizer, lowercase, encoding, limit)
    print_result({"path": str(version), "promoted": True}, json, f"{name}: {version} (promoted)")
