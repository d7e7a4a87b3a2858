"""Refusing the files of a Delta, Hudi or Iceberg table. Only the table's log says which of them are current."""

import re
from contextlib import suppress

from wvcore.core import Location, UserError

_LOG_FOLDERS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_ICEBERG_METADATA = re.compile(r"(v\d+|\d{5,}-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")


def _refusal(table: Location, kind: str) -> UserError:
    return UserError(
        f"{table} is a versioned table ({kind}), whose files may hold deleted and superseded rows. "
        "Read it through Spark with corpus.table."
    )


def refuse_table_log(entry: Location) -> None:
    """Goes by the name alone, so it costs nothing to ask of everything in a folder."""
    if entry.name in _LOG_FOLDERS:
        raise _refusal(entry.parent, _LOG_FOLDERS[entry.name])
    if _ICEBERG_METADATA.fullmatch(entry.name) and entry.parent.name == "metadata":
        raise _refusal(entry.parent.parent, "Iceberg")


def may_be_table_data(file: Location) -> bool:
    """Trino and Hive give their Parquet files no extension."""
    return file.name.endswith(".parquet") or "." not in file.name


def refuse_enclosing_table(place: Location, cleared: set[Location]) -> None:
    """Look for a table's log in each folder above `place`. `cleared` gathers the folders that have been looked at."""
    folder = place.real().parent
    while folder not in cleared and folder.is_local == place.is_local:  # what lies above a bucket is no URL
        cleared.add(folder)
        # The credentials may reach no further than the input, and each driver has its own error for that.
        with suppress(OSError):
            logs = [folder / name for name in _LOG_FOLDERS if (folder / name).describe()["type"] == "directory"]
            for entry in logs or (folder / "metadata").children():
                refuse_table_log(entry)
        folder = folder.parent
