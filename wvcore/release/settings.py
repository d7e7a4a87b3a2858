"""The sections that decide what happens to a trained model."""

from typing import Annotated, Any, Self

from pydantic import Field, WrapValidator, model_validator

from wvcore.analysis.batch.neighbor_table import NeighborTableOptions
from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.core.section import OneOrMore, Section
from wvcore.training.settings import TrainingSections
from wvcore.vectors.exchange.exporting import ExportOptions

_DEFAULT_NAMES = {
    "word2vec-text": "vectors.txt",
    "word2vec-binary": "vectors.bin",
    "compact": "vectors.wvc",
    "glove": "glove.txt",
    "fasttext": "fasttext.bin",
    "synonyms": "synonyms.txt",
}
_FILE_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"


def _in_one_message(value: Any, check: Any) -> Any:
    try:
        return check(value)
    except ValueError:
        raise ValueError("give a number from -1 to 1, or a table of them by evaluation set") from None


Score = Annotated[float, Field(ge=-1, le=1)]
BySet = Annotated[Score | dict[str, Score], WrapValidator(_in_one_message)]


class Limits(Section):
    """A score's drop and a rise in repetition are in points. Other drops are shares of the earlier figure."""

    min_score: BySet | None = None
    max_score_drop: BySet | None = None
    max_token_drop: float | None = Field(default=None, ge=0, le=1)
    max_vocabulary_drop: float | None = Field(default=None, ge=0, le=1)
    min_neighbor_overlap: float | None = Field(default=None, ge=0, le=1)
    min_cosine: float | None = Field(default=None, ge=-1, le=1)
    max_repetition_rise: float | None = Field(default=None, ge=0, le=1)
    max_association_drop: float | None = Field(default=None, ge=0, le=1)


class GateSettings(Limits):
    models: dict[str, Limits] = Field(default_factory=dict)  # each overrides the keys that it sets

    def limits(self, model: str) -> Limits:
        own = self.models.get(model, Limits()).model_dump(exclude_none=True)
        return Limits(**self.model_dump(exclude={"models"}, exclude_none=True) | own)


class AlignmentSettings(Section):
    enabled: bool = True
    to: str | None = Field(default=None, min_length=1)  # any model; by default the promoted version

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.to and not self.enabled:
            raise ValueError("`to` names a model to align to, but enabled is false. Drop one of them")
        return self


class RetentionSettings(Section):
    keep: int | None = Field(default=None, ge=0)  # as `wv prune --keep`, after each run; None never prunes


class Attachment(Section):
    """A file or folder in each version's `exports`."""

    name: str | None = Field(default=None, pattern=_FILE_NAME)
    models: OneOrMore[str] = Field(default_factory=list)  # by default all of the run's


class ListedExport(ExportOptions, Attachment):
    @property
    def file(self) -> str:
        return self.name or _DEFAULT_NAMES.get(self.format, self.format)


class ListedNeighbors(NeighborTableOptions, Attachment):
    distributed: bool = False  # on Spark, not on the driver's threads

    @property
    def file(self) -> str:
        return self.name or "neighbors"


class ReleaseSections(TrainingSections):
    """The parts of a run file that releasing needs, on top of those that training does."""

    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    gates: GateSettings = Field(default_factory=GateSettings)
    alignment: AlignmentSettings = Field(default_factory=AlignmentSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    exports: OneOrMore[ListedExport] = Field(default_factory=list)
    neighbors: OneOrMore[ListedNeighbors] = Field(default_factory=list)
