"""Versioned JSON records, and the fingerprints that name stage output."""

import hashlib
import json
from collections.abc import Collection
from typing import Any, TypeVar

from wvcore.core.errors import UserError
from wvcore.core.location import Location

Record = dict[str, Any]
Typed = TypeVar("Typed", bound=Any)

# Every kind of stored record and its current version, which also covers the files that the record describes.
FORMAT_VERSIONS = {"stage": 1, "pack": 1, "model": 2, "decision": 1, "checkpoint": 1, "lease": 1, "compact": 1}


def fingerprint(*parts: object) -> str:
    """A name for JSON values: equal values give equal names, in any process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def as_record(kind: str, body: Record) -> Record:
    return {"format": f"wvcore.{kind}", "format_version": FORMAT_VERSIONS[kind], **body}


def write_record(file: Location, kind: str, body: Record) -> None:
    file.write_bytes(json.dumps(as_record(kind, body), indent=1, allow_nan=False).encode() + b"\n")


def read_record(file: Location, kind: str) -> Record:
    try:
        record = json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is damaged ({error}). Restore it, or delete {file.parent} and run again.") from None
    return check_format(record, kind, file)


def check_format(record: Any, kind: str, file: Location) -> Record:
    """Refuse a record of another kind, or of a newer version than this release knows."""
    if not isinstance(record, dict) or record.get("format") != f"wvcore.{kind}":
        raise UserError(f"{file} is not a wvcore {kind} record. Check the path.")
    found, known = record.get("format_version"), FORMAT_VERSIONS[kind]
    if not isinstance(found, int) or found > known:
        raise UserError(
            f"{file} has {kind} format version {found}, and this wvcore reads up to {known}. Upgrade wvcore."
        )
    return record


def as_dataclass(kind: type[Typed], record: Record) -> Typed:
    """A record's entries as the fields of the same names. Its others, such as its format, are left out."""
    return kind(**{key: value for key, value in record.items() if key in kind.__dataclass_fields__})


def without_defaults(values: Record, defaults: Record, keeping: Collection[str]) -> Record:
    return {name: value for name, value in values.items() if name in keeping or value != defaults[name]}
