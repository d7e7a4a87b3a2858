"""From the arguments of `wvcore.train` to a run file. What lies in memory is saved to the run's temporary folder."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from wvcore.artifacts.files import write_manifest, write_model_files
from wvcore.artifacts.verification import verified
from wvcore.core import Location, Record, UserError
from wvcore.core.frames import as_array, columns_of, is_frame, is_missing
from wvcore.core.parquet import write_table
from wvcore.core.section import plain, validate
from wvcore.corpus.input.fields import wanted_columns
from wvcore.corpus.input.settings import CorpusSettings, ReadingSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.text.tokenizer import VERBATIM
from wvcore.vectors import Vectors

FRAME = "frame.parquet"
_SECTIONS = ("seed", "threads", "tokenizer", "phrases", "bpe", "evaluation")
_KEYS = {
    "vocab": VocabularySettings.model_fields,
    "corpus": CorpusSettings.model_fields,
    "evaluation": ("holdout", "last_item"),
}
_OF_FILES = ReadingSettings.model_fields.keys() - {"context"} | {"input", "table", "sources", "weight"}
_GROUP_BYTES = 4 << 20


def run_table(kind: str | None, keywords: Record, folder: Location) -> tuple[str, Record]:
    """(the model's name, the run file without its input)."""
    keywords = dict(keywords)
    if isinstance(earlier := keywords.get("init_from"), Vectors):
        kind = _inherit(earlier, kind, keywords, folder / "init_from")
    if isinstance(features := keywords.get("features"), Mapping) and not features.keys() & {"input", "fields"}:
        keywords["features"] = _saved_features(features, folder / "features.parquet")
    elif isinstance(features, Mapping) and is_frame(features.get("input")):
        fields = features.get("fields", [])
        named = [features.get("key"), *([fields] if isinstance(fields, str) else fields)]
        reading = validate(ReadingSettings, {"text_field": named}, "features.")
        keywords["features"] = {
            **features,
            "input": _saved_frame(features["input"], reading, folder / "features.parquet"),
        }
    elif is_frame(features):
        raise UserError('Name the columns of the frame: features={"input": frame, "key": ..., "fields": [...]}.')
    keywords, kind = plain(keywords), kind or "sgns"
    table = {key: keywords.pop(key) for key in _SECTIONS if key in keywords}
    for section, keys in _KEYS.items():
        if given := {key: keywords.pop(key) for key in keys if key in keywords}:
            table[section] = table.get(section, {}) | given
    return kind, table | {"out": (folder / "out").url, "models": {kind: keywords | {"kind": kind}}}


def input_of(data: Any, corpus: Record, folder: Location) -> Record | None:
    """The [corpus] section that reads a frame or files. None if `data` is texts or token lists."""
    if data is None:
        return corpus
    if isinstance(data, str | os.PathLike):
        if len(name := os.fspath(data)) > 4096 or (" " in name and not _may_name_files(name)):
            raise UserError(f"No file is named {name[:60]!r}. To train on texts, pass a list of them.")
        data = [data]
    elif is_frame(data):
        data = [_saved_frame(data, validate(CorpusSettings, corpus, "corpus."), folder / FRAME)]
    elif not _are_paths(data):
        if unused := sorted(_OF_FILES & corpus.keys()):
            raise UserError(
                f"{unused[0]} is for a data frame or files, and this is a {type(data).__name__}. Pass one of those."
            )
        return None
    if "input" in corpus:
        raise UserError("The input is given twice: as the first argument, and as `input`. Drop one.")
    return corpus | {"input": list(map(os.fspath, data))}


def _are_paths(data: Any) -> bool:
    """Strings are texts, unless each names a file, as those from `glob.glob` do."""
    is_listed = isinstance(data, list | tuple) and len(data) > 0
    return is_listed and all(
        isinstance(one, os.PathLike) or (isinstance(one, str) and os.path.isfile(one)) for one in data
    )


def _may_name_files(name: str) -> bool:
    return os.path.exists(name) or "/" in name or "*" in name


def _inherit(earlier: Vectors, kind: str | None, keywords: Record, folder: Location) -> str | None:
    """Save the model, and make defaults of what its vectors depend on. Returns the kind."""
    model = replace(verified(earlier.model), manifest={"version": "init_from"} | earlier.model.manifest)
    write_model_files(folder, model)
    write_manifest(folder, model)
    trained, defaults = model.manifest.get("settings", {}), dict[str, Any](dim=earlier.dim)
    has_ngrams = bool(model.ngrams and model.ngrams.scheme.buckets)
    if kind is None and (has_ngrams or "init_from" in trained):
        kind = "fasttext" if has_ngrams else trained["kind"]
    if kind == trained.get("kind"):
        defaults |= {key: trained[key] for key in ("architecture", "loss", "pairs") if key in trained}
    if kind == "fasttext" and model.ngrams and has_ngrams:
        defaults |= asdict(model.ngrams.scheme)
    if trained and model.text.tokenizer != VERBATIM:  # another tool's tokenizer is only a guess
        defaults["tokenizer"] = asdict(model.text.tokenizer)
    keywords |= defaults | keywords | {"init_from": folder.url}
    return kind


def _saved_frame(frame: Any, reading: ReadingSettings, file: Location) -> str:
    columns = columns_of(frame)
    names = [name for name, _ in columns]
    table = pa.table({names[place]: columns[place][1]() for place in wanted_columns(names, reading, "The frame")})
    try:
        write_table(file, table, max(1, len(table) * _GROUP_BYTES // max(table.nbytes, 1)), compression="none")
    except pa.ArrowException as error:
        raise UserError(f"A column of the frame cannot be read ({error}). Make it strings, numbers or times.") from None
    return file.url


def _saved_features(features: Mapping[Any, Any], file: Location) -> Record:
    """From {item: features} to the settings of a side table."""
    listed = [[one] if isinstance(one, str) or not isinstance(one, Iterable) else one for one in features.values()]
    listed = [
        [f"{key}={value}" for key, value in one.items() if not is_missing(value)] if isinstance(one, Mapping) else one
        for one in listed
    ]
    names = [[str(name) for name in one if not is_missing(name)] for one in listed]
    write_table(file, pa.table({"item": as_array(features), "feature": pa.array(names, pa.list_(pa.string()))}))
    return {"input": file.url, "key": "item", "fields": "feature"}
