"""The [evaluation] section."""

from pydantic import Field

from wvcore.settings.section import OneOrMore, Section


class EvaluationSettings(Section):
    files: OneOrMore[str] = Field(default_factory=list)
