"""Finding the input's files: named outright, in folders, or by glob, on a disk or any fsspec store."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from wvcore.core import Location, UserError
from wvcore.core.location import stamp_of
from wvcore.core.output_folder import WRITTEN_BY_RUNS
from wvcore.corpus.input.changes import InputChangedError, Sighting
from wvcore.corpus.input.streams import is_zip
from wvcore.corpus.input.versioned_tables import may_be_table_data, refuse_enclosing_table, refuse_table_log

_CHECKSUMS = re.compile(r"(\.(crc|md5|sha\d*(sum)?)|^(md5|sha\d+)sums(\.txt)?)$", re.IGNORECASE)
_MARKERS = re.compile(
    r"_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+|_MACOSX|_pycache__)$|.*_\$folder\$$"
)
# What downloads, copies and editors call a file until it is whole. rsync's and Vim's are hidden files.
_UNFINISHED = re.compile(
    r"\.(te?mp|tmp[-._]?\d+|part|partial|filepart|(cr|op)?download|in-?progress|incomplete|_COPYING_|gstmp|aria2|swp)$"
    r"|\.inprogress\.[0-9a-f-]{36}$|^(#.*#$|~\$|_tmp\.)",
    re.IGNORECASE,
)
_NOTES = re.compile(r"(readme|licen[cs]e|copying|notice)(\.(md|txt|rst))?$", re.IGNORECASE)
_TABLES = re.compile(r"\.(parquet|jsonl|ndjson|json|csv|tsv|dat)(\.\w+)?$", re.IGNORECASE)


def shown(location: Location) -> str:
    """A name that can be printed and stored, even if the file system's bytes are not UTF-8."""
    return str(location).encode(errors="backslashreplace").decode()


@dataclass(frozen=True, order=True)
class InputFile:
    location: Location
    size: int
    stamp: str  # its tag or time
    named: bool  # it was named outright, so it is read or refused, never passed over
    seen: Sighting | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return shown(self.location)

    def require_unchanged(self, may_grow: bool) -> None:
        if self.seen and (change := self.seen.change_in(self.location, may_grow)):
            raise InputChangedError(
                f"{self} {change} after the input was listed, so what was read of it is not kept. Run again. "
                "If this recurs, write each file under a name that ends in .tmp, and rename it once it is whole."
            ) from None


@dataclass
class Listing:
    files: list[InputFile] = field(default_factory=list)
    passed_over: list[dict[str, str]] = field(default_factory=list)

    def pass_over(self, location: Location, reason: str) -> None:
        self.passed_over.append({"file": shown(location), "reason": reason})


def list_input(names: Sequence[str], out: Location) -> Listing:
    """Each file once, in order of name. Every name must lead to at least one file."""
    listing, files = Listing(), dict[str, InputFile]()
    for name in names:
        try:
            found = list(_Walker(listing, out).files_for(name))
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise UserError(f"Cannot list the input {shown(Location.of(name))}: {cause}. Check access to it.") from None
        if not found:
            left = "".join(f" Passed over {one['file']}: {one['reason']}." for one in listing.passed_over[:3])
            raise UserError(f"The input {shown(Location.of(name))} holds no file to read.{left} Check the path.")
        for identity, file in found:
            if identity not in files or file.named:
                files[identity] = file
    listing.files = sorted(files.values(), key=lambda file: file.location.url)
    _pass_over_unpacked(listing)
    pass_over_notes(listing)
    return listing


def reason_by_name(*names: str, wants_unfinished: bool = False) -> str | None:
    """Why a file is passed over, given its own name or those along its path."""
    for name in names:
        if name.startswith(".") or name.endswith("~"):
            return "hidden or backup file"
        if _MARKERS.match(name):
            return "marker file"
        if _UNFINISHED.search(name) and not wants_unfinished:
            return "temporary or unfinished file"
        if _CHECKSUMS.search(name):
            return "checksum file"
    return None


def _pass_over_unpacked(listing: Listing) -> None:
    """With text8.zip beside text8, text8.txt or a folder text8, the text would be read twice."""
    if not (zips := [file for file in listing.files if not file.named and is_zip(file.location.name)]):
        return
    others = [file.location.url for file in listing.files if not is_zip(file.location.name)]
    stems = {url[: end.start()] for url in others for end in re.finditer(r"/|\.\w+$|$", url)}
    for archive in zips:
        if archive.location.url[: -len(".zip")] in stems:
            listing.files.remove(archive)
            listing.pass_over(archive.location, "a zip beside what it unpacks to")


def pass_over_notes(listing: Listing) -> None:
    """A data set's README is not its data. Among other text files, a README is text like them."""
    notes = {file for file in listing.files if not file.named and _NOTES.match(file.location.name)}
    others = [file for file in listing.files if file not in notes] if notes else []
    if others and all(_TABLES.search(file.location.name) for file in others):
        listing.files = others
        for file in sorted(notes, key=str):
            listing.pass_over(file.location, "a note beside tables")


class _Walker:
    """Yields (identity, file), where two paths to one file have the same identity."""

    def __init__(self, listing: Listing, out: Location) -> None:
        self._listing, self._out = listing, out
        self._real_out = out.real().url
        self._visited: set[str] = set()
        self._outside_tables: set[Location] = set()
        self._wants_unfinished = False

    def files_for(self, name: str) -> Iterator[tuple[str, InputFile]]:
        location = Location.of(name)
        if location.exists():
            yield from self._visit_root(location, named=True)
            return
        matches = self._glob(name, location) if re.search(r"[*?\[]", name) else []
        if not matches:
            raise UserError(f"The input {shown(location)} does not exist, and no file matches it. Check the path.")
        # A pattern such as *.part asks for such names outright.
        self._wants_unfinished = bool(_UNFINISHED.search(location.url.rpartition("/")[2]))
        spelled_out = set(location.url.split("/"))
        for match in sorted(matches):
            # A wildcard may lead through a folder that would itself be passed over.
            folders = [part for part in match.parent.url.split("/") if part not in spelled_out]
            if reason := reason_by_name(*folders, wants_unfinished=self._wants_unfinished):
                self._listing.pass_over(match, reason)
            else:
                yield from self._visit_root(match, named=False)

    def _visit_root(self, root: Location, named: bool) -> list[tuple[str, InputFile]]:
        """Walking down finds the log of a table below `root`. That of a table around it has to be looked for."""
        found = list(self._visit(root, root.real().url, named))
        if any(not file.named and may_be_table_data(file.location) for _, file in found):
            refuse_enclosing_table(root, self._outside_tables)
        return found

    @staticmethod
    def _glob(name: str, location: Location) -> list[Location]:
        if location.is_local:
            pattern = os.path.expanduser(name.removeprefix("file://"))
            return [Location.of(match) for match in glob.glob(pattern, recursive=True)]
        store, path = location.resolve()
        return [_beside(location, path, match) for match in store.glob(path)]

    def _visit(
        self, location: Location, real: str, named: bool, info: dict[str, Any] | None = None
    ) -> Iterator[tuple[str, InputFile]]:
        if real in self._visited:
            return
        reason = None if named else self._reason_to_pass_over(location, real)
        if reason is None:
            info = info or location.describe()
            if info["type"] not in ("file", "directory") or (info["type"] == "file" and info["size"] is None):
                reason = "not a regular file of known size"
        if reason or info is None:
            if named:
                raise UserError(f"{shown(location)} is {reason}. Save its content to a file, and name that.")
            self._listing.pass_over(location, reason or "")
            return
        self._visited.add(real)
        if info["type"] == "file":
            yield real, InputFile(location, info["size"], stamp_of(info), named, Sighting.of(location, info))
            return
        if real == self._real_out:
            raise UserError(f"{shown(location)} is both the input and the output. Give out a folder of its own.")
        for child, child_info in _children(location):
            is_link = child.is_local and os.path.islink(child.url)
            yield from self._visit(child, child.real().url if is_link else f"{real}/{child.name}", False, child_info)

    def _reason_to_pass_over(self, location: Location, real: str) -> str | None:
        refuse_table_log(location)
        if real == self._real_out or real.startswith(self._real_out + "/"):
            inside = real[len(self._real_out) + 1 :]
            if not inside or WRITTEN_BY_RUNS.fullmatch(inside):
                return "the output folder"
        return reason_by_name(location.name, wants_unfinished=self._wants_unfinished)


def _children(folder: Location) -> list[tuple[Location, dict[str, Any] | None]]:
    if folder.is_local:
        return [(child, None) for child in folder.children()]
    store, path = folder.resolve()
    listed = sorted(store.ls(path, detail=True), key=lambda info: info["name"])
    return [(_beside(folder, path, one["name"]), one) for one in listed if one["name"].rstrip("/") != path.rstrip("/")]


def _beside(known: Location, known_path: str, path: str) -> Location:
    """The location of another path in the same store, keeping the URL's host and credentials."""
    tail = known_path.strip("/")
    head, _, rest = known.url.rpartition(tail) if tail else (known.url + "/", "", "")
    return Location(head + path.strip("/") + rest)
