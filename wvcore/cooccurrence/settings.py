"""What decides a co-occurrence table. These keys sit in the section of each model that reads one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer

from wvcore.settings.section import Section

if TYPE_CHECKING:
    from wvcore.storage.stage import Stage
    from wvcore.vocabulary.stages import VocabularyStage


class CountSettings(Section):
    window: int = Field(default=10, ge=1, le=1000)
    symmetric: bool = True
    weighting: Literal["harmonic", "linear", "flat"] = "harmonic"
    sample: float = Field(default=0.0, ge=0, le=1)
    memory_mb: int = Field(default=512, ge=1, le=1 << 20)

    @model_serializer(mode="wrap")
    def _without_budget(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """The budget changes no result, so keys and manifests leave it out. A copy of what the user set keeps it."""
        return {key: value for key, value in dump(self).items() if key != "memory_mb" or info.exclude_unset}

    @property
    def memory_budget(self) -> int:
        """In bytes, for each task."""
        return self.memory_mb << 20

    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        from wvcore.cooccurrence.stage import CooccurrenceStage

        return CooccurrenceStage(vocabulary, self, seed)
