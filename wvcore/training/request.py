"""What a run asks of one model."""

from dataclasses import dataclass
from functools import cached_property

from wvcore.artifacts import Versions, read_manifest
from wvcore.artifacts.model import CORPUS_COUNTS
from wvcore.core import Record, fingerprint, in_order
from wvcore.core.section import keyed
from wvcore.corpus.shards import CorpusStage
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.training.interface import ModelSettings
from wvcore.training.origin import Origin
from wvcore.training.settings import TrainingSections

TEXT_SECTIONS = ("corpus", "tokenizer", "vocab", "phrases", "bpe")  # these decide the tokens and words
_OF_SPLITS = ("holdout", "last_item")
_OF_CONTINUING = ("init_from", "keep_vocabulary", "freeze", "max_change", "new_weight", "replay")


@dataclass(frozen=True)
class Request:
    """One model of a run, and the corpus that it is asked to learn before any phrases or BPE."""

    name: str
    run: TrainingSections
    corpus: CorpusStage
    origin: Origin | None

    @property
    def settings(self) -> ModelSettings:
        return self.run.models[self.name]

    @property
    def vocab(self) -> VocabularySettings:
        return self.settings.vocabulary(self.run.vocab)

    def text_sections(self) -> Record:
        """The settings that decide the tokens and words, as they enter a key."""
        return keyed({name: getattr(self.run, name) for name in TEXT_SECTIONS} | {"vocab": self.vocab})

    @property
    def versions(self) -> Versions:
        return Versions(self.corpus.out / "models" / self.name)

    @cached_property
    def key(self) -> str:
        """For a model that goes on from its own folder, the key omits which version it starts from.

        Otherwise each new version would change the key, and a schedule would retrain unchanged input every night.
        """
        start = self.origin and ("own" if self.origin.is_own else self.origin.identity)
        shared = keyed({name: getattr(self.run, name) for name in ("phrases", "bpe", "seed")} | {"vocab": self.vocab})
        own = self.settings.keyed("init_from")
        return fingerprint(self.settings.algorithm_version, self.name, self.corpus.key, shared, own, start)

    @property
    def keeps_vocabulary(self) -> bool:
        """Whether the words of `init_from` stay in the model even if the corpus lacks them."""
        if self.origin is None or self.origin.place is None:
            return False
        if (asked := getattr(self.settings, "keep_vocabulary", None)) is not None:
            return asked
        if not self.origin.is_own or getattr(self.settings, "freeze", False):
            return True
        # What an imported or fine-tuned version knows cannot be learnt again from the corpus.
        manifest = read_manifest(self.origin.place)
        return "settings" not in manifest or CORPUS_COUNTS in manifest["state"]

    @cached_property
    def asked(self) -> dict[str, str]:
        """A fingerprint of each setting that decides what training makes of a text, by its name."""
        sections = self.text_sections()
        for source in [sections["corpus"], *sections["corpus"]["sources"]]:
            del source["input"], source["table"]
        values = {f"{name}.{key}": value for name in sections for key, value in (sections[name] or {}).items()}
        values |= self.settings.keyed(*_OF_CONTINUING)
        values |= {"seed": self.run.seed, "evaluation.holdout": None}
        for stage in in_order([self.corpus]):
            values |= {f"evaluation.{key}": stage.decided_by[key] for key in _OF_SPLITS if key in stage.decided_by}
        values["the training algorithm"] = self.settings.algorithm_version
        return {name: fingerprint(value)[:8] for name, value in values.items()}


def changed_settings(new: Record, old: Record) -> list[str] | None:
    """Given two manifests: the settings that were asked for differently. None if one does not record them."""
    if "asked" not in new or "asked" not in old:
        return None
    return sorted({name for name, _ in new["asked"].items() ^ old["asked"].items()})
