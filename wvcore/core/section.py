"""A section of the run file: how it is checked, and how it enters a stage's key."""

import difflib
import os
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from wvcore.core import gensim_names
from wvcore.core.errors import UserError
from wvcore.core.location import without_secrets
from wvcore.core.records import Record, without_defaults

T = TypeVar("T")
S = TypeVar("S", bound=BaseModel)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _zero_as_one(value: Any) -> Any:
    return 1 if type(value) is int and value == 0 else value


MinCount = Annotated[int, BeforeValidator(_zero_as_one)]  # gensim's users write 0 to keep every word
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]


class Section(BaseModel):
    """Unknown keys, wrong types and non-finite numbers are refused.

    A setting enters a stage's key only when it is not at its default, so adding one redoes nobody's work. Those in
    `always_keyed` enter at any value. List a setting there if its default gives other output than the last release did.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)
    always_keyed: ClassVar[str] = ""  # names between spaces; those of the base classes count too

    def without_effect(self) -> set[str]:
        """The settings that cannot change the output, given the others. A key takes them to be at their defaults."""
        return set()

    def keyed(self, *leaving_out: str) -> Record:
        """This section as it enters a key."""
        fields, idle = type(self).model_fields, self.without_effect()
        defaults = {name: field.get_default(call_default_factory=True) for name, field in fields.items()}
        values = {name: defaults[name] if name in idle else value for name, value in self if name not in leaving_out}
        always = " ".join(vars(base).get("always_keyed", "") for base in type(self).__mro__).split()
        return keyed(without_defaults(values, defaults, always))


def keyed(value: Any) -> Any:
    """A setting as it enters a key, with any sections inside it."""
    if isinstance(value, dict):
        return {name: keyed(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(keyed, value))
    return value.keyed() if isinstance(value, Section) else value


def plain(value: Any) -> Any:
    """Python's values as a run file would hold them: no paths, tuples, sets or NumPy numbers."""
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain, sorted(value) if isinstance(value, set | frozenset) else value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, typing.get_args(annotation))), None)


def _known_keys(section: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    for key in path:
        if isinstance(key, str) and key in section.model_fields:
            section = _section_in(section.model_fields[key].annotation) or section
    return list(section.model_fields)


def _explain(section: type[BaseModel], prefix: str, problem: Any) -> str:
    path = problem["loc"]
    key = (prefix + ".".join(map(str, path))).rstrip(".") or "settings"
    if problem["type"] == "extra_forbidden":
        known = _known_keys(section, path[:-1])
        close = difflib.get_close_matches(str(path[-1]), known, 1)
        advice = f" Did you mean {close[0]}?" if close else f" The keys there are: {', '.join(known)}."
        return f"{key} is not a setting.{gensim_names.pointer(str(path[-1]), gensim_names.SETTINGS) or advice}"
    if problem["type"] == "value_error":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}."
    if problem["type"] == "missing":
        return f"{key} is needed."
    need = "should be a table of settings" if problem["type"] == "model_type" else problem["msg"].removeprefix("Input ")
    if isinstance(problem["input"], dict | list):
        return f"{key} {need}."
    return f"{key} is {without_secrets(repr(problem['input']))[:80]}, but {need}."


def validate(section: type[S], table: Any, prefix: str = "") -> S:
    """Check a table against a section, naming each bad key by its place in the run file."""
    try:
        return section.model_validate(table)
    except ValidationError as error:
        problems = (_explain(section, prefix, problem) for problem in error.errors())
        raise UserError("\n".join(map(without_secrets, problems))) from None
