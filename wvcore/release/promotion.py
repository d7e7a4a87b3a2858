"""Moving LATEST: by a run, through its gates, or by hand.

A run ends with a version of each model, new or reused. What becomes of it follows from its `Standing`:

    standing      meaning                                           LATEST            the run exits with
    PROMOTED      LATEST already names it                           stays             0
    ROLLED_BACK   a person chose another version over it            stays             3 if it had failed a gate, else 0
    CANDIDATE     neither; it passes the gates and is intact        moves to it       0
    CANDIDATE     neither; it fails a gate, or has been damaged     stays             3
"""

from dataclasses import dataclass
from enum import Enum

from wvcore.artifacts import Versions, read_manifest, version_number
from wvcore.artifacts.verification import faults_of
from wvcore.artifacts.versions import Decision
from wvcore.core import VERSION_MANIFEST, Location, UserError, log
from wvcore.release.gates import Gates

Standing = Enum("Standing", ["PROMOTED", "ROLLED_BACK", "CANDIDATE"])


@dataclass(frozen=True)
class Outcome:
    version: Location
    promoted: bool
    held_back_for: list[str]  # the gates that it failed


def _standing(version: Location, promoted: Location | None, last_promotion: Decision | None) -> Standing:
    if promoted == version:
        return Standing.PROMOTED
    # If the log does not show a run promoting what LATEST names, a person chose it, by a command or with an editor.
    if not promoted or not last_promotion or (last_promotion.by, last_promotion.version) == ("run", promoted.name):
        return Standing.CANDIDATE
    if version_number(version.name) <= last_promotion.last_number:
        return Standing.ROLLED_BACK  # it was there to be chosen, and was not
    new, chosen = read_manifest(version), read_manifest(promoted)
    if new["keys"]["train"] == chosen.get("keys", {}).get("train"):
        return Standing.CANDIDATE  # the chosen vectors again, with other exports for example
    rejected = range(version_number(promoted.name) + 1, last_promotion.last_number + 1)
    built_on_rejected = any(version_number(name) in rejected for name in new.get("made_from", []))
    return Standing.ROLLED_BACK if built_on_rejected else Standing.CANDIDATE


def _damage(version: Location, last: Decision | None) -> list[str]:
    """A version that was there at the last decision may have been damaged since. A new one is not read again."""
    faults = faults_of(version) if last and last.last_number >= version_number(version.name) else []
    return [f"it is damaged ({'; '.join(faults[:3])}); restore or delete it"] if faults else []


def settle(version: Location, gates: Gates, unattended: bool) -> Outcome:
    """Act on a run's version as the table above says."""
    versions = Versions(version.parent)
    with versions.locked():
        promoted = versions.promoted()
        last_promotion = next((one for one in versions.decisions() if one.promoted), None)
        standing = _standing(version, promoted, last_promotion)
        if standing is Standing.PROMOTED:
            if last_promotion is None or version_number(version.name) > last_promotion.last_number:
                versions.decide(version, promote=True, by="run")  # a kill came between moving LATEST and logging it
            for reason in gates.failures(version, None, unattended):
                log.warning("%s stays promoted, but %s.", version, reason)
            return Outcome(version, True, [])
        if standing is Standing.ROLLED_BACK:
            own = next((one for one in versions.decisions() if one.version == version.name), None)
            log.info("%s was promoted by hand, and stays so. `wv promote %s` moves on.", promoted, version)
            return Outcome(version, False, own.reasons if own else gates.failures(version, promoted, unattended))
        last = next(versions.decisions(), None)
        reasons = gates.failures(version, promoted, unattended) or _damage(version, last)
        # A rerun that is held back for the same reasons adds nothing to the log.
        if not reasons or last is None or (last.version, last.reasons) != (version.name, reasons):
            versions.decide(version, promote=not reasons, by="run", reasons=reasons)
        return Outcome(version, not reasons, reasons)


def promote_by_hand(place: Location) -> Location:
    """Point LATEST at a version, whatever the gates said of it, but never at a damaged one."""
    if not version_number(place.name) or not (place / VERSION_MANIFEST).exists():
        versions = Versions(place.parent if version_number(place.name) else place)
        known = [version.name for version in versions.all()]
        if not known:
            raise UserError(f"{place} is not a version. Name one, as in out/models/sgns/v0003.")
        raise UserError(f"{place} is not a version. Name one in {versions.folder}: {', '.join(known[-8:])}.")
    if faults := faults_of(place):
        raise UserError(f"{place} is damaged: {'; '.join(faults[:3])}. Restore it, or promote another version.")
    Versions(place.parent).decide(place, promote=True, by="hand")
    return place
