"""What became of each version of a model, and whether the promoted one is stale."""

from collections.abc import Iterator
from datetime import UTC, datetime

from wvcore.artifacts import Versions, read_manifest, stored_scores
from wvcore.core import Record, UserError, log


def history(versions: Versions) -> Iterator[Record]:
    """Oldest first. Damage is only warned of, since this listing is how one finds a version to go back to."""
    try:
        promoted = versions.promoted()
    except UserError as error:
        log.warning("%s", error)
        promoted = None
    reasons = {one.version: one.reasons for one in reversed(list(versions.decisions()))}
    for version in versions.all():
        try:
            manifest = read_manifest(version)
        except (UserError, FileNotFoundError) as error:
            log.warning("%s", error)
            continue
        yield {
            "version": version.name,
            "path": str(version),
            "promoted": version == promoted,
            "pinned": version == promoted and versions.is_pinned(),
            "held_back_for": [] if version == promoted else reasons.get(version.name, []),
            **{key: manifest.get(key) for key in ("created", "kind", "words", "dim", "alignment")},
            "tokens": (manifest.get("corpus") or {}).get("tokens"),
            "trained": (manifest.get("training") or {}).get("method"),
            "scores": stored_scores(manifest),
        }


def staleness(listed: list[Record], max_age_hours: float) -> str | None:
    """Given a model's `history`: what is wrong if it has no promoted version of at most this age."""
    promoted = next((one for one in listed if one["promoted"]), None)
    if promoted is None:
        return "no version is promoted"
    hours = (datetime.now(UTC) - datetime.fromisoformat(promoted["created"])).total_seconds() / 3600
    if hours <= max_age_hours:
        return None
    newest = listed[-1]
    if promoted["pinned"]:
        cause = "it is pinned"
    elif newest is promoted:
        cause = "no run has made a newer one"
    else:
        cause = f"{newest['version']} was {'held back' if newest['held_back_for'] else 'not promoted'}"
    return f"LATEST is {promoted['version']}, made {hours:.1f} hours ago; {cause}"
