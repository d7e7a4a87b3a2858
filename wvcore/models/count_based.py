"""What the models that read a co-occurrence table have in common."""

from typing import TYPE_CHECKING

from wvcore.core import Stage
from wvcore.corpus.cooccurrence.settings import CountSettings
from wvcore.training.interface import ModelSettings

if TYPE_CHECKING:
    from wvcore.corpus.vocabulary.word_counts import VocabularyStage


class CountBasedSettings(CountSettings, ModelSettings):
    def source_stage(self, vocabulary: "VocabularyStage", seed: int) -> Stage:
        from wvcore.corpus.cooccurrence.pair_counts import CooccurrenceStage

        return CooccurrenceStage(vocabulary, self, seed)
