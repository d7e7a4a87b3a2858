"""Every kind of model, by the name that a run file gives it."""

from importlib import import_module

from wvcore.models.contrastive.settings import ContrastiveSettings
from wvcore.models.glove.settings import GloveSettings
from wvcore.models.svd.settings import SvdSettings
from wvcore.models.word2vec.settings import CbowSettings, FastTextSettings, SkipGramSettings
from wvcore.training.interface import Fitted, ModelSettings, TrainingJob

KINDS: dict[str, type[ModelSettings]] = {
    "sgns": SkipGramSettings,
    "cbow": CbowSettings,
    "fasttext": FastTextSettings,
    "glove": GloveSettings,
    "svd": SvdSettings,
    "contrastive": ContrastiveSettings,
}


def fit(settings: ModelSettings, job: TrainingJob) -> Fitted:
    """A family's kernels are imported only when it trains."""
    return import_module(f"wvcore.models.{settings.family}.fitting").fit(settings, job)
