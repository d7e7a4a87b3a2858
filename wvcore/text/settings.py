"""The [tokenizer] section."""

from typing import Literal

from wvcore.core.section import Section
from wvcore.text import segmenters
from wvcore.text.tokenizer import ALWAYS_KEYED, Tokenizer


class TokenizerSettings(Section):
    always_keyed = ALWAYS_KEYED
    kind: Literal["unicode", "whitespace", "chinese", "japanese"] = "unicode"
    lowercase: bool | None = None
    turkish: bool = False
    keep_markup: bool = False


def make_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    segmenters.versions(settings.kind)
    lowercase = settings.kind != "whitespace" if settings.lowercase is None else settings.lowercase
    return Tokenizer(settings.kind, lowercase, settings.turkish, settings.keep_markup)
