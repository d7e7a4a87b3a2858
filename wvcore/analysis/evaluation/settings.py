"""The [evaluation] section."""

from pydantic import Field

from wvcore.core.section import OneOrMore, Section


class EvaluationSettings(Section):
    always_keyed = "candidates match_case holdout k"
    files: OneOrMore[str] = Field(default_factory=list)  # labelled sets, told apart by their content
    encoding: str = "utf-8"  # of those files
    candidates: int = Field(300_000, ge=1)  # analogies are answered from this many of the most frequent words
    match_case: bool = False
    holdout: float = Field(0.0, ge=0, le=0.5)  # the share of documents kept from counting and training
    last_item: float = Field(0.0, ge=0, le=1)  # the share of histories whose last item is kept from training
    k: int = Field(10, ge=1, le=1000)  # the next token is a hit if it is among this many

    @property
    def enabled(self) -> bool:
        return bool(self.files or self.holdout or self.last_item)

    def without_effect(self) -> set[str]:
        return set() if self.holdout or self.last_item else {"k"}
