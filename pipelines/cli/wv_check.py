"""`wv check`."""

from typing import TYPE_CHECKING, Any

from pipelines.cli.wv_run import RunFlags
from pipelines.console import print_json, print_table, printable
from wvcore.core import UserError, log
from wvcore.core.progress import abbreviate

if TYPE_CHECKING:
    from wvcore.run.settings import RunSettings

_LISTED = 10


def _size(amount: int) -> str:
    return abbreviate(amount) + "B"


def _show_source(source: dict[str, Any]) -> None:
    weight = f", weight {source['weight']:g}" if source["weight"] != 1 else ""
    print(f"Files: {source['file_count']:,}, {_size(source['bytes'])}{weight}")
    print_table(("", file["path"], _size(file["bytes"]), file["format"]) for file in source["files"][:_LISTED])
    if source["file_count"] > _LISTED:
        print(f"  and {source['file_count'] - _LISTED:,} more")
    notes = [f"Passed over {one['file']}: {one['reason']}" for one in source["passed_over"][:_LISTED]]
    notes += [f"Skipped {one['file']}, {one['at']}: {one['reason']}" for one in source["damaged"][:_LISTED]]
    notes += [f"Dropped {reason}: {count:,}" for reason, count in source["dropped"].items()]
    for line in [*notes, "Samples:", *("  " + " | ".join(tokens) for tokens in source["samples"]), ""]:
        print(printable(line))


def _show(survey: dict[str, Any]) -> None:
    for source in survey["sources"]:
        _show_source(source)
    print("From the whole input:" if survey["read_all"] else "Estimated from a sample of the input:")
    rows = [
        ("tokens", f"{survey['tokens']:,}"),
        ("vocabulary", f"{survey['vocabulary']:,} words"),
        ("token shards", f"about {_size(survey['shard_bytes'])} on disk"),
    ]
    for name, model in survey["models"].items():
        memory, disk = _size(model["memory_bytes"]), _size(model["disk_bytes"])
        rows.append((name, f"at least {memory} of memory; about {disk} on disk for each version"))
    print_table(("", *row) for row in rows)


def _without_tables(settings: "RunSettings") -> "RunSettings":
    sources = settings.corpus.all_sources()
    files = [source for source in sources if not source.table]
    if not files or files == sources:
        return settings
    log.warning("Tables are left out of this check, since only Spark can read them.")
    corpus = settings.corpus.model_copy(update={"input": [], "table": None, "sources": files})
    return settings.model_copy(update={"corpus": corpus})


def check(file: str | None = None, /, *, flags: RunFlags | None = None, json: bool = False) -> None:
    """Show what a run would read and how large it would be, without Spark and without writing anything.

    Args:
        file: A TOML run file. Flags override it.
        json: Print the findings as JSON.
    """
    from wvcore.core.machine import memory_limit
    from wvcore.run.estimates import require_room, survey
    from wvcore.run.plan import plan_run

    settings = _without_tables((flags or RunFlags()).settings(file))
    found = survey(settings)
    (print_json if json else _show)(found)
    if not found["vocabulary"]:
        said = f"No word read occurs {settings.vocab.min_count} times. Add text, or lower vocab.min_count."
        if found["read_all"] and not settings.bpe:
            raise UserError(said)
        log.warning("%s", said)
    plan_run(settings)  # for what is wrong with evaluation files, gates, exports and `init_from`
    require_room(settings)
    for name, model in found["models"].items():
        if model["memory_bytes"] > memory_limit():
            advice = f"Lower models.{name}.dim or vocab.max_size, or raise vocab.min_count."
            log.warning("%s is unlikely to fit in this machine's %s. %s", name, _size(memory_limit()), advice)
