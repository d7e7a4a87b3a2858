"""A whole run file."""

import os
import re
from typing import Any

from pydantic import Field, SerializeAsAny, field_validator

from wvcore.models.base import ModelSettings
from wvcore.settings.corpus import CorpusSettings, TokenizerSettings
from wvcore.settings.evaluation import EvaluationSettings
from wvcore.settings.release import ReleaseSettings
from wvcore.settings.spark import SparkSettings, StorageSettings
from wvcore.settings.vocabulary import BpeSettings, PhraseSettings, VocabularySettings

_MODEL_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def usable_cpus() -> int:
    """The CPUs that this process may use, by its affinity and by its container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    try:
        with open("/sys/fs/cgroup/cpu.max") as file:
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):
        return cpus
    return min(cpus, -(-quota // period))


class RunSettings(ReleaseSettings):
    out: str = Field("out", min_length=1)
    seed: int = Field(1, ge=0, lt=2**63)
    threads: int = Field(default_factory=usable_cpus, ge=1, le=1024)
    checkpoint_seconds: float = Field(300, ge=0)
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    tokenizer: TokenizerSettings = Field(default_factory=TokenizerSettings)
    vocab: VocabularySettings = Field(default_factory=VocabularySettings)
    phrases: PhraseSettings | None = None
    bpe: BpeSettings | None = None
    models: dict[str, SerializeAsAny[ModelSettings]]
    evaluation: EvaluationSettings = Field(default_factory=EvaluationSettings)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)

    @field_validator("models")
    @classmethod
    def _check_names(cls, models: dict[str, Any]) -> dict[str, Any]:
        for name in models:
            if not _MODEL_NAME.fullmatch(name):
                raise ValueError(f"the name {name!r} becomes a folder, so keep to letters, digits, _ and -")
        return models
