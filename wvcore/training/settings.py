"""The parts of a run file that decide how a model is trained."""

from typing import Any

from pydantic import Field, SerializeAsAny, field_validator

from wvcore.artifacts.versions import check_model_name
from wvcore.core.disk_cache import StorageSettings
from wvcore.core.machine import usable_cpus
from wvcore.core.section import Section
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.corpus.transforms.settings import BpeSettings, PhraseSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.text.settings import TokenizerSettings
from wvcore.training.interface import ModelSettings


class TrainingSections(Section):
    seed: int = Field(1, ge=0, lt=2**63)
    threads: int = Field(default_factory=usable_cpus, ge=1, le=1024)
    checkpoint_seconds: float = Field(300, ge=0)
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    tokenizer: TokenizerSettings = Field(default_factory=TokenizerSettings)
    vocab: VocabularySettings = Field(default_factory=VocabularySettings)
    phrases: PhraseSettings | None = None
    bpe: BpeSettings | None = None
    models: dict[str, SerializeAsAny[ModelSettings]]
    storage: StorageSettings = Field(default_factory=StorageSettings)

    @field_validator("models")
    @classmethod
    def _check_names(cls, models: dict[str, Any]) -> dict[str, Any]:
        for name in models:
            check_model_name(name)
        return models
