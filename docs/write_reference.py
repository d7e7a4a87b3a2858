"""Write docs/reference.md from the docstrings of the public names. Run it after changing one."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import wvcore
from wvcore.sklearn import TextVectorizer

PAGE = Path(__file__).with_name("reference.md")
_FUNCTIONS = ["train", "load", "evaluate", "diff", "run_pipeline"]
_CLASSES = {
    "wvcore.Vectors": wvcore.Vectors,
    "wvcore.Epoch": wvcore.Epoch,
    "wvcore.sklearn.TextVectorizer": TextVectorizer,
}


def _call(name: str, function: object) -> str:
    signature = inspect.signature(function)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return f"{name}{inspect.Signature(parameters)}"


def _entry(level: str, title: str, documented: object) -> str:
    text = re.sub(r"\n {8}", " ", inspect.getdoc(documented))
    text = re.sub(
        r"(?m)^    (\w+):", r"- `\1`:", text.replace("Args:\n", "").replace("Returns:\n    ", "**Returns:** ")
    )
    name, bracket, _ = title.partition("(")
    return f"{level} {name}\n\n" + f"`{title}`\n\n" * bool(bracket) + text


def _members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        if not name.startswith("_") and getattr(owner, name).__doc__:
            is_value = isinstance(member, property | cached_property)
            yield _entry("###", name if is_value else _call(name, getattr(owner, name)), getattr(owner, name))


def page() -> str:
    entries = ["# API reference\n\n`python docs/write_reference.py` makes this page from the docstrings."]
    entries += [
        _entry("##", _call(f"wvcore.{name}", getattr(wvcore, name)), getattr(wvcore, name)) for name in _FUNCTIONS
    ]
    for name, owner in _CLASSES.items():
        entries += [_entry("##", _call(name, owner) if owner is TextVectorizer else name, owner), *_members(owner)]
    entries += [_entry("##", f"wvcore.{name}", getattr(wvcore, name)) for name in ("UserError", "UnknownWordError")]
    return "\n\n".join(entries) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
