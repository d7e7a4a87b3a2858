"""report.html: one file that loads nothing else."""

import base64
import hashlib
from importlib import resources

import numpy as np

from wvcore.artifacts import Model
from wvcore.core import Location, Record
from wvcore.vectors.report import plots, word_map
from wvcore.vectors.report.summary import fact_tables, score_table, title_of

# The lookup box holds as many frequent words as fit in this many bytes, at one byte a dimension.
_LOOKUP_BYTES = 1_500_000
_LOOKUP_WORDS = 20_000
_MAP_WORDS = 400
# The very commonest words are function words, which say little about a corpus.
_MAP_SKIPS = 100


def _asset(name: str) -> str:
    return (resources.files("wvcore.vectors.report") / name).read_text(encoding="utf-8")


def _lookup_data(model: Model) -> Record:
    dim = model.matrix.shape[1]
    matrix = model.matrix[: max(2, min(_LOOKUP_WORDS, _LOOKUP_BYTES // dim))]
    peaks = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-30)
    rounded = np.rint(matrix / peaks * 127).astype(np.int8)
    words = model.words[: len(matrix)].to_pylist()
    return {"words": words, "dim": dim, "vectors": base64.b64encode(rounded.tobytes()).decode()}


def write_report(file: Location, model: Model, others: dict[str, Record], previous: Record | None) -> None:
    """`others` holds the run's other models by name, each with its "scores"; `previous` is the promoted manifest."""
    import jinja2

    manifest, script, lookup = model.manifest, _asset("report.js"), _lookup_data(model)
    first = _MAP_SKIPS if len(lookup["words"]) >= 10 * _MAP_SKIPS else 0
    mapped = slice(first, min(first + _MAP_WORDS, len(lookup["words"])))
    losses = (manifest.get("training") or {}).get("losses") or []
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(_asset("report.html")).render(
        title=title_of(manifest),
        manifest=manifest,
        shape=model.matrix.shape,
        scores=score_table(manifest, others, previous),
        facts=fact_tables(manifest),
        plots=[plot for plot in (plots.frequency_plot(model.counts), plots.loss_plot(losses)) if plot],
        area=plots,
        marks=word_map.word_map(lookup["words"][mapped], model.matrix[mapped]),
        mapped=mapped,
        map_size=(word_map.WIDTH, word_map.HEIGHT),
        lookup=lookup,
        style=_asset("report.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    file.write_bytes(page.encode(errors="backslashreplace"))
