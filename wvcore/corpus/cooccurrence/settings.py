"""What decides a co-occurrence table. These keys sit in the section of each model that reads one."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from wvcore.core.section import Section


class CountSettings(Section):
    always_keyed = "window symmetric weighting sample"
    window: int = Field(default=10, ge=1, le=1000)
    symmetric: bool = True
    weighting: Literal["harmonic", "linear", "flat"] = "harmonic"
    sample: float = Field(default=0.0, ge=0, le=1)
    memory_mb: int = Field(default=512, ge=1, le=1 << 20)

    def without_effect(self) -> set[str]:
        return {"memory_mb"}

    @property
    def memory_budget(self) -> int:
        """In bytes, for each task."""
        return self.memory_mb << 20
