"""The [corpus] and [tokenizer] sections."""

from typing import Literal

from pydantic import Field

from wvcore.settings.section import OneOrMore, Section


class CorpusSettings(Section):
    input: OneOrMore[str] = Field(default_factory=list)
    encoding: str = "utf-8"


class TokenizerSettings(Section):
    kind: Literal["unicode", "whitespace"] = "unicode"
    lowercase: bool | None = None
