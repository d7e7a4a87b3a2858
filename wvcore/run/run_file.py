"""From a run file and command-line flags to checked settings."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

from wvcore.core import Location, Record, UserError, read_text, without_secrets
from wvcore.core.section import validate
from wvcore.models.registry import KINDS
from wvcore.run.settings import RunSettings
from wvcore.training.interface import ModelSettings

_KEY_PART = re.compile(r'"([^"]*)"|([^."]+)')


def model_settings(name: str, table: Any) -> ModelSettings:
    if not isinstance(table, dict):
        raise UserError(f"models.{name} should be a table of settings, as in models.sgns.dim = 300.")
    kind = table.get("kind", name)
    if not isinstance(kind, str) or kind not in KINDS:
        advice = "" if "kind" in table else f" To use it as a name, set models.{name}.kind."
        raise UserError(f"{kind!r} is not a kind of model. The kinds are: {', '.join(KINDS)}.{advice}")
    return validate(KINDS[kind], {**table, "kind": kind}, f"models.{name}.")


def run_settings(table: Record) -> RunSettings:
    models = table.get("models") or {"sgns": {}}
    if not isinstance(models, dict):
        raise UserError("models should be a table with a section for each model, such as [models.sgns].")
    return validate(RunSettings, table | {"models": {name: model_settings(name, models[name]) for name in models}})


def read_run_file(name: str) -> Record:
    file, advice = Location.of(name), "Text to train on goes after --input."
    try:
        return tomllib.loads(read_text(file, "run file", 16, advice=advice))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"The run file {file} is not valid TOML: {error}. {advice}") from None


def _assign(table: Record, path: Sequence[str], value: Any, replace: bool = True) -> None:
    for depth, key in enumerate(path[:-1]):
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise UserError(f"Cannot set {'.'.join(path)}: {'.'.join(path[: depth + 1])} is not a table.")
    if replace or path[-1] not in table:
        table[path[-1]] = value


def _parse_override(override: str) -> tuple[list[str], Any]:
    """The value is TOML where it parses as TOML, and otherwise a string."""
    key, equals, text = override.partition("=")
    if not equals or not key.strip('." '):
        got = without_secrets(repr(override))
        raise UserError(f"--set takes KEY=VALUE, as in --set models.sgns.dim=300, but got {got}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text
    return [quoted or bare.strip() for quoted, bare in _KEY_PART.findall(key)], value


def load_settings(
    file: str | None = None,
    inputs: Sequence[str] = (),
    out: str | None = None,
    models: Sequence[str] = (),
    overrides: Sequence[str] = (),
) -> RunSettings:
    """Flags win over the file. `inputs` replace the file's; `models` are added to its."""
    for name in inputs[1:] if file is None else ():
        if name.endswith(".toml"):
            raise UserError(
                f"{name} comes after --input, so it would be read as text. Put the run file before --input."
            )
    table = read_run_file(file) if file is not None else {}
    if inputs:
        _assign(table, ["corpus", "sources"], [])
        table["corpus"].pop("table", None)
        _assign(table, ["corpus", "input"], list(inputs))
    if out is not None:
        table["out"] = out
    for kind in models:
        _assign(table, ["models", kind], {}, replace=False)
    for override in overrides:
        _assign(table, *_parse_override(override))
    return run_settings(table)
