"""What decides a co-occurrence table. These keys sit in the section of each model that reads one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from wvcore.settings.section import Section

if TYPE_CHECKING:
    from wvcore.storage.stage import Stage
    from wvcore.vocabulary.stages import VocabularyStage


class CountSettings(Section):
    window: int = Field(default=10, ge=1, le=1000)
    symmetric: bool = True
    weighting: Literal["harmonic", "linear", "flat"] = "harmonic"
    sample: float = Field(default=0.0, ge=0, le=1)
    # It changes no result, so it is left out of every key and manifest.
    memory_mb: int = Field(default=512, ge=1, le=1 << 20, exclude=True)

    @property
    def memory_budget(self) -> int:
        """In bytes, for each task."""
        return self.memory_mb << 20

    def source_stage(self, vocabulary: VocabularyStage, seed: int) -> Stage:
        from wvcore.cooccurrence.stage import CooccurrenceStage

        return CooccurrenceStage(vocabulary, self, seed)
