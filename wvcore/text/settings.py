"""The [tokenizer] section."""

from typing import Literal

from pydantic import field_validator

from wvcore.core.section import Section
from wvcore.text import segmenters, stems
from wvcore.text.tokenizer import ALWAYS_KEYED, Tokenizer


class TokenizerSettings(Section):
    always_keyed = ALWAYS_KEYED
    kind: Literal["unicode", "whitespace", "chinese", "japanese"] = "unicode"
    lowercase: bool | None = None
    turkish: bool = False
    keep_markup: bool = False
    stem: str | None = None

    @field_validator("stem")
    @classmethod
    def _check_language(cls, language: str | None) -> str | None:
        if language is not None and language not in stems.languages():
            raise ValueError(f"{language!r} has no stemmer. The languages are: {', '.join(stems.languages())}")
        return language


def make_tokenizer(settings: TokenizerSettings) -> Tokenizer:
    segmenters.versions(settings.kind)
    lowercase = settings.kind != "whitespace" if settings.lowercase is None else settings.lowercase
    return Tokenizer(settings.kind, lowercase, settings.turkish, settings.keep_markup, settings.stem)
