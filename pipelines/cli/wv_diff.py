"""`wv diff`."""

import wvcore
from pipelines.cli.wv_queries import Count
from pipelines.console import print_json, print_table, printable
from wvcore.core import Record


def diff(
    old: str,
    new: str,
    /,
    *,
    eval: list[str] | None = None,
    k: Count = 10,
    top: int = 20,
    among: int = 10_000,
    json: bool = False,
) -> None:
    """Compare two models: words gained and lost, how far vectors and neighbours moved, and scores.

    Args:
        old: OUT/models/NAME, a version folder, or another tool's vector file.
        new: The same. It is aligned to the first before they are compared.
        eval: A labelled set, or a folder of them, to score both on. Repeat it for more.
        k: How many neighbours of a word are compared.
        top: How many words to list as gained, as lost and as moved.
        among: Look for the words that moved most among this many that are frequent in both.
        json: Print JSON.
    """
    changes = wvcore.diff(old, new, eval or [], k=k, top=top, among=among)
    if json:
        print_json(changes)
    else:
        _show(changes)


def _show(changes: Record) -> None:
    print(f"shared: {changes['shared']:,} words")
    for way in ("gained", "lost"):
        print(printable(f"{way}: {changes[way]['count']:,}  {' '.join(changes[way]['words'])}").rstrip())
    bands = [
        ("{:,}-{:,}".format(*band["ranks"]), f"{band['shared']:,}", band["cosine"], band["neighbor_overlap"])
        for band in changes["bands"]
    ]
    scores = [(name, score["old"], score["new"], score["change"]) for name, score in changes["scores"].items()]
    moved = [
        (one["word"], one["cosine"], " ".join(one["old_neighbors"]), " ".join(one["new_neighbors"]))
        for one in changes["moved"]
    ]
    tables: list[tuple[list, tuple[str, ...]]] = [
        (bands, ("frequency rank", "shared", "cosine", "neighbour overlap")),
        (scores, ("score", "old", "new", "change")),
        (moved, ("moved most", "cosine", "old neighbours", "new neighbours")),
    ]
    for rows, header in tables:
        if rows:
            print()
            print_table(rows, header)
