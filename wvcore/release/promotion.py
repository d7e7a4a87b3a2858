"""Moving LATEST: by a run, through its gates, or by hand.

A run ends with a version of each model, new or reused. What becomes of it follows from its `Standing`:

    standing      meaning                                           LATEST            the run exits with
    PROMOTED      LATEST already names it                           stays             0
    ROLLED_BACK   a person chose another version over it            stays             3 if it had failed a gate, else 0
    OVERTAKEN     a run that started later has promoted another     stays             0
    CANDIDATE     none of these; it fails a gate, or is damaged     stays             3
    CANDIDATE     it passes, but a person has pinned LATEST         stays             0
    CANDIDATE     it passes                                         moves to it       0
"""

import shlex
import time
from dataclasses import dataclass, field
from enum import Enum

from wvcore.artifacts import Versions, read_manifest, version_number
from wvcore.artifacts.verification import faults_of
from wvcore.artifacts.versions import Decision
from wvcore.core import VERSION_MANIFEST, Location, Record, UserError, log
from wvcore.release.gates import Gates

Standing = Enum("Standing", ["PROMOTED", "ROLLED_BACK", "OVERTAKEN", "CANDIDATE"])
_CLOCK_SECONDS = 60  # how far two machines' clocks may differ


@dataclass(frozen=True)
class Outcome:
    version: Location
    manifest: Record = field(repr=False)
    latest: Location | None  # what LATEST names now
    held_back_for: list[str]  # the gates that it failed
    passed_over_for: str | None = None  # why it is not promoted, if no gate is the reason

    @property
    def promoted(self) -> bool:
        return self.version == self.latest

    @property
    def state(self) -> str:
        if self.held_back_for:
            return f"held back: {'; '.join(self.held_back_for)}"
        return "promoted" if self.promoted else f"not promoted: {self.passed_over_for}"

    @property
    def advice(self) -> str | None:
        if self.promoted:
            return None
        stays = f"LATEST stays at {self.latest.name}" if self.latest else "There is no LATEST"
        return f"{stays}. To promote {self.version.name} by hand: wv promote {shlex.quote(str(self.version))}"


def _standing(
    version: Location, promoted: Location | None, last_promotion: Decision | None, planned: float
) -> Standing:
    if promoted == version:
        return Standing.PROMOTED
    # A time that is still to come was written by a wrong clock, and must not block every run until then.
    if promoted and last_promotion and planned < last_promotion.planned <= time.time() + _CLOCK_SECONDS:
        return Standing.OVERTAKEN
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


def settle(version: Location, gates: Gates, planned: float) -> Outcome:
    """Act on a run's version as the table above says. `planned` is when the run listed its input."""
    versions = Versions(version.parent)
    with versions.locked():
        promoted, manifest = versions.promoted(), read_manifest(version)
        last_promotion = next((one for one in versions.decisions() if one.promoted), None)
        standing = _standing(version, promoted, last_promotion, planned)
        if standing is Standing.PROMOTED:
            if last_promotion is None or version_number(version.name) > last_promotion.last_number:
                # A kill came between moving LATEST and logging it.
                versions.decide(version, promote=True, by="run", planned=planned)
            for reason in gates.failures(version, None):
                log.warning("%s stays promoted, but %s.", version, reason)
            return Outcome(version, manifest, version, [])
        if standing is Standing.OVERTAKEN:
            return Outcome(version, manifest, promoted, [], "a run that started later has promoted its own version")
        if standing is Standing.ROLLED_BACK:
            own = next((one for one in versions.decisions() if one.version == version.name), None)
            reasons = own.reasons if own else gates.failures(version, promoted)
            return Outcome(version, manifest, promoted, reasons, "another version was promoted by hand")
        last, pinned = next(versions.decisions(), None), promoted is not None and versions.is_pinned()
        reasons = gates.failures(version, promoted) or _damage(version, last)
        promote = not reasons and not pinned
        # A rerun that leaves LATEST alone for the same reasons adds nothing to the log.
        if promote or last is None or (last.version, last.reasons) != (version.name, reasons):
            versions.decide(version, promote=promote, by="run", reasons=reasons, planned=planned)
        latest = version if promote else promoted
        return Outcome(version, manifest, latest, reasons, "LATEST is pinned" if pinned else None)


def promote_by_hand(place: Location, pin: bool = False) -> Location:
    """Point LATEST at a version, whatever the gates said of it, but never at a damaged one."""
    if not version_number(place.name) or not (place / VERSION_MANIFEST).exists():
        versions = Versions(place.parent if version_number(place.name) else place)
        known = [version.name for version in versions.all()]
        if not known:
            raise UserError(f"{place} is not a version. Name one, as in out/models/sgns/v0003.")
        raise UserError(f"{place} is not a version. Name one in {versions.folder}: {', '.join(known[-8:])}.")
    if faults := faults_of(place):
        raise UserError(f"{place} is damaged: {'; '.join(faults[:3])}. Restore it, or promote another version.")
    with (versions := Versions(place.parent)).locked():
        versions.decide(place, promote=True, by="hand")
        versions.pin(pin)
    return place
