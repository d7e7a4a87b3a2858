"""`wv versions`, `wv promote`, `wv verify` and `wv prune`."""

from pipelines.console import complain, print_json, print_result, print_table, printable
from wvcore.core import Location, Record, UserError
from wvcore.core.progress import abbreviate


def _row(name: str, version: Record, sets: list[str]) -> tuple[object, ...]:
    held_back = "; ".join(version["held_back_for"])
    state = "promoted" if version["promoted"] else f"held back: {held_back}" if held_back else ""
    state += ", pinned" if version["pinned"] else ""
    tokens, scores = version["tokens"] and f"{version['tokens']:,}", map(version["scores"].get, sets)
    return name, version["version"], version["created"], tokens, f"{version['words']:,}", version["dim"], *scores, state


def versions(out: str = "out", /, *, max_age: float | None = None, json: bool = False) -> int:
    """List the versions in an output folder, oldest first.

    Args:
        out: The output folder or URL, or OUT/models/NAME.
        max_age: For monitors: exit with 1 if a model has no promoted version made within this many hours.
        json: Print JSON.
    """
    from wvcore.artifacts.versions import models_at
    from wvcore.release.history import history, staleness

    if max_age is not None and not max_age >= 0:
        raise UserError(f"--max-age is {max_age}; give a number of hours.")
    listed = {model.folder.name: list(history(model)) for model in models_at(Location.of(out))}
    if json:
        print_json(listed)
    else:
        sets = list(dict.fromkeys(one for name in listed for version in listed[name] for one in version["scores"]))
        header = "model", "version", "created", "tokens", "words", "dim", *sets, "state"
        print_table((_row(name, version, sets) for name in listed for version in listed[name]), header)
    stale = {name: why for name in listed if max_age is not None and (why := staleness(listed[name], max_age))}
    for name, why in stale.items():
        complain(f"{name} is stale: {why}.")
    return 1 if stale else 0


def promote(version: str, /, *, pin: bool = False, json: bool = False) -> None:
    """Point LATEST at a version: an older one to roll back, or one that a gate held back.

    Args:
        version: A version folder, such as out/models/sgns/v0003.
        pin: Keep runs from moving LATEST, until the next `wv promote` without this flag.
        json: Print JSON.
    """
    from wvcore.release.promotion import promote_by_hand

    promoted = promote_by_hand(Location.of(version), pin)
    said = f"{promoted.parent.name}: {promoted} ({'promoted, pinned' if pin else 'promoted'})"
    print_result({"path": str(promoted), "promoted": True, "pinned": pin}, json, said)


def verify(place: str = "out", /, *, json: bool = False) -> int:
    """Check versions against their checksums. Exits with 1 if any is damaged.

    Args:
        place: An output folder, OUT/models/NAME, or one version folder.
        json: Print JSON.
    """
    from wvcore.artifacts import verification

    checked = []
    for version, faults in verification.verify(Location.of(place)):
        checked.append({"path": str(version), "intact": not faults, "faults": faults})
        if not json:
            print(printable(f"{version}: {'DAMAGED: ' + '; '.join(faults) if faults else 'intact'}"))
    if json:
        print_json(checked)
    return 0 if all(one["intact"] for one in checked) else 1


def prune(out: str, /, *, keep: int = 3, dry_run: bool = False, json: bool = False) -> None:
    """Remove old versions, stage output that no kept version uses, and what killed runs left.

    The promoted version, the last run's version and all that a live run uses are always kept.

    Args:
        out: The output folder or URL.
        keep: How many of each model's newest versions to keep, and how many of those last promoted.
        dry_run: List what would go, and remove nothing.
        json: Print JSON.
    """
    from wvcore.release import pruning

    if keep < 0:
        raise UserError(f"--keep is {keep}; it must be 0 or more.")
    result = pruning.prune(Location.of(out), keep, dry_run)
    freed = sum(one.bytes for one in result.removed)
    if json:
        removed = [{"path": str(one.place), "kind": one.kind, "bytes": one.bytes} for one in result.removed]
        spared = [{"path": str(place), "reason": reason} for place, reason in result.spared]
        totals = {"dry_run": dry_run, "bytes": freed, "live_runs": result.live_runs}
        kept = [{"path": str(version), "reason": reason} for version, reason in result.kept.items()]
        print_json(totals | {"removed": removed, "spared": spared, "kept": kept})
        return
    print_table((one.kind, f"{abbreviate(one.bytes)}B", one.place) for one in result.removed)
    for place, reason in result.spared:
        print(printable(f"Kept {place}: {reason}."))
    if result.live_runs:
        print("A run is live: what it uses, or may yet use, is kept.")
    print(f"{'Would free' if dry_run else 'Freed'} {abbreviate(freed)}B.")
