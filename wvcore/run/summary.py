"""What a run reports when it ends."""

from dataclasses import asdict, dataclass, field

from wvcore.artifacts import stored_scores
from wvcore.core import Record, UserError
from wvcore.release.promotion import Outcome

GATE_STATUS = 3


@dataclass(frozen=True)
class StageResult:
    name: str
    seconds: float
    reused: bool
    path: str


@dataclass(frozen=True)
class Summary:
    stages: list[StageResult]
    outcomes: dict[str, Outcome]  # by model name
    failures: dict[str, str] = field(default_factory=dict)  # why each of the other models made no version
    warnings: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        if self.failures:
            return UserError.exit_status
        return GATE_STATUS if any(outcome.held_back_for for outcome in self.outcomes.values()) else 0

    def to_record(self) -> Record:
        models = {name: _described(outcome) for name, outcome in self.outcomes.items()}
        stages = list(map(asdict, self.stages))
        return {"stages": stages, "models": models, "failed": self.failures, "warnings": self.warnings}


def _described(outcome: Outcome) -> Record:
    training = outcome.manifest["training"]
    return {
        "path": str(outcome.version),
        "promoted": outcome.promoted,
        "held_back_for": outcome.held_back_for,
        "latest": outcome.latest and str(outcome.latest),
        "method": training.get("method"),
        "reason": training.get("reason"),
        "scores": stored_scores(outcome.manifest),
    }
