"""What became of each version of a model."""

from collections.abc import Iterator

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
            "held_back_for": [] if version == promoted else reasons.get(version.name, []),
            **{key: manifest.get(key) for key in ("created", "kind", "words", "dim", "alignment")},
            "tokens": (manifest.get("corpus") or {}).get("tokens"),
            "scores": stored_scores(manifest),
        }
