"""Every kind of model, by the name that a run file gives it."""

from importlib import import_module

from wvcore.models.base import ModelSettings

KINDS = {
    "sgns": "word2vec.settings:SkipGramSettings",
    "cbow": "word2vec.settings:CbowSettings",
    "fasttext": "word2vec.settings:FastTextSettings",
    "glove": "glove.settings:GloveSettings",
    "svd": "svd.settings:SvdSettings",
}


def settings_class(kind: str) -> type[ModelSettings]:
    module, name = KINDS[kind].split(":")
    return getattr(import_module(f"wvcore.models.{module}"), name)
