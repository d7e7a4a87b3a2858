"""The tables that sum up a manifest. An imported model has only some of the entries, so each is optional."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wvcore.core import Record

_LISTED_ITEMS = 8


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[list[str]]
    header: tuple[str, ...] = ()


def shown(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, list | tuple):
        more = [f"and {len(value) - _LISTED_ITEMS:,} more"] if len(value) > _LISTED_ITEMS else []
        return ", ".join([*map(shown, value[:_LISTED_ITEMS]), *more])
    if isinstance(value, dict):
        return " ".join(map(shown, value.values()))
    return str(value)


def _rows(record: Record, prefix: str = "") -> Iterator[list[str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _rows(value, f"{prefix}{key}: ")
        elif value not in (None, []):
            yield [prefix + key, shown(value)]


def _figures(title: str, record: Record) -> Table:
    """Keys read as words; the names of settings and files elsewhere keep their underscores."""
    return Table(title, list(_rows({key.replace("_", " "): value for key, value in record.items()})))


def fact_tables(manifest: Record) -> list[Table]:
    corpus, vocabulary = dict(manifest.get("corpus") or {}), dict(manifest.get("vocabulary") or {})
    left_out = dict(corpus.pop("dropped", {}))
    left_out |= {key: corpus.pop(key) for key in ("passed_over", "held_out") if corpus.get(key)}
    left_out["outside the vocabulary"] = {
        unit: vocabulary.pop(f"dropped_{unit}") for unit in ("words", "tokens") if f"dropped_{unit}" in vocabulary
    }
    training = {key: value for key, value in (manifest.get("training") or {}).items() if key != "losses"}
    tables = [
        _figures("Corpus", corpus),
        _figures("Vocabulary", vocabulary),
        _figures("Left out", left_out),
        _figures("Source", manifest.get("source") or {}),
        Table("Settings", list(_rows(manifest.get("settings") or {}))),
        _figures("Training", training),
        Table("Seconds by stage", list(_rows(manifest.get("timings") or {}))),
    ]
    return [table for table in tables if table.rows]


def baselines_of(result: Record) -> str:
    """What simple methods score on the same set."""
    baselines = result.get("baselines", {})
    return ", ".join(f"{name} {score:.3f}" for name, score in baselines.items() if score is not None)


def score_table(manifest: Record, others: dict[str, Record], previous: Record | None) -> Table:
    """This version's scores, beside the promoted version's and those of the run's other models."""
    own, before = manifest.get("scores") or {}, (previous or {}).get("scores") or {}
    rivals = {name: other.get("scores") or {} for name, other in others.items()}

    def score(scores: Record, name: str) -> float | None:
        return scores.get(name, {}).get("score")

    def decimals(value: float | None) -> str:
        return "–" if value is None else f"{value:.3f}"

    rows, has_baselines = [], any(map(baselines_of, own.values()))
    for name in dict.fromkeys([*own, *before]):
        now, then = score(own, name), score(before, name)
        row = [name, decimals(now), f"{own[name]['coverage']:.0%}" if name in own else "–"]
        row += [baselines_of(own.get(name, {})) or "–"] if has_baselines else []
        if previous:
            row += [decimals(then), "–" if now is None or then is None else f"{now - then:+.3f}"]
        rows.append(row + [decimals(score(scores, name)) for scores in rivals.values()])
    earlier = [f"previous ({previous.get('version', 'version')})", "change"] if previous else []
    return Table("Scores", rows, ("set", "this version", "coverage", *["baselines"] * has_baselines, *earlier, *rivals))


def title_of(manifest: Record) -> str:
    return " ".join(manifest[key] for key in ("name", "version") if manifest.get(key)) or "Word vectors"


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&~#!$])", r"\\\1", " ".join(text.split()))


def summary_markdown(manifest: Record) -> str:
    lines = [f"# {_plain(title_of(manifest))}", ""]
    lines += [f"**Warning:** {_plain(warning)}\n" for warning in manifest.get("warnings") or []]
    losses = (manifest.get("training") or {}).get("losses") or []
    by_epoch = Table("Loss", [[str(epoch), shown(loss)] for epoch, loss in enumerate(losses, 1)], ("epoch", "loss"))
    compared = manifest.get("compared_with") or {}
    scores = score_table(manifest, compared.get("others", {}), compared.get("previous"))
    for table in (scores, *fact_tables(manifest), by_epoch):
        if table.rows:
            header = table.header or ("figure", "value")
            cells = [map(_plain, header), ["---"] * len(header), *(map(_plain, row) for row in table.rows)]
            lines += [f"## {table.title}", "", *(f"| {' | '.join(row)} |" for row in cells), ""]
    return "\n".join(lines)
