"""Moving LATEST: by a run, through its gates, or by hand."""

from dataclasses import dataclass

from wvcore.artifacts.files import MANIFEST, read_manifest
from wvcore.artifacts.versions import Versions, version_number
from wvcore.errors import UserError
from wvcore.progress import log
from wvcore.release.gates import Gates
from wvcore.release.verification import faults_of
from wvcore.storage.location import Location
from wvcore.storage.records import Record


@dataclass(frozen=True)
class Outcome:
    version: Location
    promoted: bool
    held_back_for: list[str]  # the gates that it failed


def _was_passed_over(version: Location, promoted: Location | None, promotion: Record | None) -> bool:
    """Whether someone chose the promoted version, by a command or by editing LATEST, over this one or its makings."""
    if promoted is None or promotion is None or (promotion["by"], promotion["version"]) == ("run", promoted.name):
        return False
    if version_number(version.name) <= promotion["last_number"]:
        return True
    new, chosen = read_manifest(version), read_manifest(promoted)
    if new["keys"]["train"] == chosen.get("keys", {}).get("train"):
        return False
    rejected = range(version_number(promoted.name) + 1, promotion["last_number"] + 1)
    return any(version_number(name) in rejected for name in new.get("made_from", []))


def _objections(version: Location, promoted: Location | None, gates: Gates, unattended: bool) -> list[str]:
    if reasons := gates.failures(version, promoted, unattended):
        return reasons
    # One that was there at an earlier decision may have been damaged since. A new one need not be read again.
    last = next(Versions(version.parent).decisions(), None)
    faults = faults_of(version) if last and last["last_number"] >= version_number(version.name) else []
    return [f"it is damaged ({'; '.join(faults[:3])}); restore or delete it"] if faults else []


def settle(version: Location, gates: Gates, unattended: bool) -> Outcome:
    """Promote a run's version, new or reused, unless a gate or a person has said otherwise."""
    versions = Versions(version.parent)
    with versions.locked():
        promoted = versions.promoted()
        promotion = next((one for one in versions.decisions() if one["promoted"]), None)
        if promoted == version:
            if promotion is None or version_number(version.name) > promotion["last_number"]:
                # A kill came between LATEST and its log entry.
                versions.decide(version, promote=True, by="run")
            for reason in gates.failures(version, None, unattended):
                log.warning("%s stays promoted, but %s.", version, reason)
            return Outcome(version, True, [])
        if _was_passed_over(version, promoted, promotion):
            own = next((one for one in versions.decisions() if one["version"] == version.name), None)
            log.info("%s was promoted by hand, and stays so. `wv promote %s` moves on.", promoted, version)
            return Outcome(version, False, own["reasons"] if own else gates.failures(version, promoted, unattended))
        reasons, last = _objections(version, promoted, gates, unattended), next(versions.decisions(), None)
        if not reasons or last is None or (last["version"], last["reasons"]) != (version.name, reasons):
            versions.decide(version, promote=not reasons, by="run", reasons=reasons)
        return Outcome(version, not reasons, reasons)


def promote_by_hand(place: Location) -> Location:
    """Point LATEST at a version, whatever the gates said of it, but never at a damaged one."""
    if not version_number(place.name) or not (place / MANIFEST).exists():
        versions = Versions(place.parent if version_number(place.name) else place)
        known = [version.name for version in versions.all()]
        if not known:
            raise UserError(f"{place} is not a version. Name one, as in out/models/sgns/v0003.")
        raise UserError(f"{place} is not a version. Name one in {versions.folder}: {', '.join(known[-8:])}.")
    if faults := faults_of(place):
        raise UserError(f"{place} is damaged: {'; '.join(faults[:3])}. Restore it, or promote another version.")
    Versions(place.parent).decide(place, promote=True, by="hand")
    return place
