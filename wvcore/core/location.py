"""A file or folder on a local disk or on any fsspec store."""

from __future__ import annotations

import errno
import glob
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import quote

from wvcore.core.digests import FileState, digests_of
from wvcore.core.errors import UserError
from wvcore.core.scratch import scratch_folder

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# Before @ in an Azure URL stands the container, not a user.
_AFTER_SCHEME = r"(?<=://)(?<!abfs://)(?<!abfss://)"
# In a URL on its own, a password may hold anything, spaces, / and @ too. After : may also stand a port.
_USER = re.compile(_AFTER_SCHEME + r"(?:[^/:]+:(?!\d*/)[^@]*@(?:[^/]*@)?|[^/]+@)")
# On an object store a ? may be part of a name.
_QUERY = re.compile(r"(https?://[^?]*|://[^?]*(?=\?[^/]*=))\?.*", re.DOTALL)
# In a message, a URL ends at its closing quote, or else at the first space that is not part of a password.
_URL_IN_MESSAGE = re.compile(
    rf"""(?<=') {_URL.pattern} (?:\\.|[^'\\\n])* (?='(?!\w)) | (?<=") {_URL.pattern} (?:\\.|[^"\\\n])* (?="(?!\w))
    | (?<![A-Za-z0-9]) {_URL.pattern}
      (?: [^/:\s]+ : (?!\d*/)
          (?: (?:(?!://|\ /).)*? @ (?=[\w.-]+(?:/|:\d))  # a host with a path or port follows, so it is no email address
            | (?!\d*[.,;:)]*\s) (?:(?!://)[^@\n])* @     # neither a port nor a sentence's colon comes first
          )
      )?
      [^\s?]* (?:\?[^\s'"]*)?""",
    re.VERBOSE,
)
_BUFFER_BYTES = 4 << 20
# What the stores' drivers call a file's tag or time, the most reliable first.
TAGS = ("ETag", "etag", "generation")
_TIMES = ("mtime", "LastModified", "Last-Modified", "last_modified", "updated", "created")


def is_url(name: str) -> bool:
    return _URL.match(name) is not None


def _url_without_secrets(url: str) -> str:
    return _QUERY.sub(r"\1", _USER.sub("", url)) if "://" in url else url


def without_secrets(text: str) -> str:
    """A path, URL or message as it may be logged or stored: its URLs have no user, password or signed query."""
    return _URL_IN_MESSAGE.sub(lambda url: _url_without_secrets(url[0]), text) if "://" in text else text


def stamp_field(description: dict[str, Any]) -> str | None:
    return next((field for field in (*TAGS, *_TIMES) if description.get(field)), None)


def stamp_of(description: dict[str, Any]) -> str:
    """A file's tag or time. If its store gives neither, the stamp always changes, to be safe."""
    field = stamp_field(description)
    return str(description[field]) if field else os.urandom(8).hex()


@dataclass(frozen=True, order=True)
class Location:
    """Small and picklable, so tasks carry it to executors. `str()` of it never shows credentials."""

    url: str

    @classmethod
    def of(cls, name: str | os.PathLike[str] | Location) -> Location:
        if isinstance(name, Location):
            return name
        name = os.fspath(name).removeprefix("file://")
        return cls(name.rstrip("/") if is_url(name) else os.path.abspath(os.path.expanduser(name)))

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return _url_without_secrets(self.url)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.url.rpartition("/")[0] or "/")

    @property
    def is_local(self) -> bool:
        return not is_url(self.url)

    def resolve(self) -> tuple[Any, str]:
        """The fsspec file system, and this location's path in it."""
        import fsspec

        if self.is_local:
            return fsspec.filesystem("file"), self.url
        try:
            # Other processes write the same store, so a cached listing would be wrong.
            return fsspec.core.url_to_fs(self.url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            advice = "Run: pip install s3fs" if self.url.startswith("s3") else "Check the URL, or install its driver."
            raise UserError(f"Cannot open {self}: {self._cause(error)}. {advice}") from None

    def _cause(self, error: Exception) -> str:
        """A driver may quote this URL without its scheme, percent-encoded, or only its password."""
        text = str(error)
        if user := _USER.search(self.url):
            password = user[0].partition(":")[2][:-1]
            for secret in (user[0], quote(user[0], ":@/"), *([f"'{password}'"] if password else [])):
                text = text.replace(secret, "")
        return without_secrets(text).rstrip(".") or type(error).__name__

    @contextmanager
    def on_store(self) -> Iterator[tuple[Any, str]]:
        """As `resolve`. Each driver has errors of its own; inside this they become OSErrors that show no credential."""
        store, path = self.resolve()
        try:
            yield store, path
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from None
        except Exception as error:
            cause = self._cause(error)
            if isinstance(error, PermissionError) or "Credential" in type(error).__name__:
                raise PermissionError(errno.EACCES, f"{cause} (check the store's credentials)", str(self)) from None
            if isinstance(error, OSError):
                raise OSError(error.errno or errno.EIO, cause, str(self)) from None
            raise ConnectionError(errno.EIO, cause, str(self)) from None

    def exists(self) -> bool:
        # Not the driver's own `exists`, since some turn any error into False.
        return os.path.exists(self.url) if self.is_local else self.describe()["type"] != "missing"

    def describe(self) -> dict[str, Any]:
        """As fsspec's `info`: the "type", which may be "missing", the "size", and what `stamp_of` reads.

        A local file has "ctime_ns" if that differs from its mtime. Its digest must then stand in for its stamp.
        """
        try:
            if not self.is_local:
                with self.on_store() as (store, path):
                    return dict(store.info(path))
            status = os.stat(self.url)
        except (FileNotFoundError, NotADirectoryError):
            return {"type": "missing"}
        kind = "directory" if stat.S_ISDIR(status.st_mode) else "file" if stat.S_ISREG(status.st_mode) else "other"
        ctime = {} if status.st_ctime_ns == status.st_mtime_ns else {"ctime_ns": status.st_ctime_ns}
        return {"type": kind, "size": status.st_size, "mtime": status.st_mtime_ns or "0", **ctime}

    def identity(self) -> list[object]:
        """Stands for a file's content in a key."""
        description = self.describe()
        size, stamp = description["size"], stamp_of(description)
        if "ctime_ns" in description:
            (stamp,) = digests_of([FileState(self.url, size, description["ctime_ns"])]).values()
        return [str(self), size, stamp]

    def is_file(self) -> bool:
        return os.path.isfile(self.url) if self.is_local else self.describe()["type"] == "file"

    def real(self) -> Location:
        """With links resolved."""
        return Location(os.path.realpath(self.url)) if self.is_local else self

    def children(self) -> list[Location]:
        """What a folder holds, by name; nothing if there is no such folder."""
        try:
            if self.is_local:
                names = os.listdir(self.url)
            else:
                with self.on_store() as (store, path):
                    listed = [child.rstrip("/") for child in store.ls(path, detail=False)]
                names = [child.rpartition("/")[2] for child in listed if child != path]
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [self / name for name in sorted(names)]

    def file_sizes(self) -> dict[str, int]:
        """Of each file at any depth, by its path from here."""
        with self.on_store() as (store, path):
            found = store.find(path, detail=True) if self.exists() else {}
        return {name.removeprefix(path).lstrip("/"): found[name]["size"] for name in sorted(found)}

    def open(self, buffer_bytes: int = _BUFFER_BYTES) -> IO[bytes]:
        """On a store, each request fetches `buffer_bytes` more than was asked for."""
        if self.is_local:
            return open(self.url, "rb")
        with self.on_store() as (store, path):
            return store.open(path, "rb", block_size=buffer_bytes)

    def read_bytes(self) -> bytes:
        if self.is_local:
            with self.open() as file:
                return file.read()
        with self.on_store() as (store, path):
            return store.cat_file(path)

    @contextmanager
    def create(self) -> Iterator[IO[bytes]]:
        """Write a file that appears whole or not at all: by rename where there is one, or else by one upload."""
        if not self.is_local:
            with scratch_folder("upload") as folder, open(folder / "spool", "w+b") as spool:
                yield spool
                spool.flush()
                self._upload(spool.name)
            return
        os.makedirs(self.parent.url, exist_ok=True)
        # Spark and pyarrow skip names that start with a dot, so a file that a killed writer left is never read.
        partial = (self.parent / f".{uuid.uuid4().hex}.partial").url
        try:
            with open(partial, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, self.url)
        except BaseException:
            with suppress(OSError):
                os.unlink(partial)
            raise

    def _upload(self, spool: str) -> None:
        with self.on_store() as (store, path):
            if store.async_impl:  # the object stores, where an upload shows only once it is whole
                store.put_file(spool, path)
                return
            folder = path.rpartition("/")[0]
            store.makedirs(folder, exist_ok=True)
            store.put_file(spool, partial := f"{folder}/.{uuid.uuid4().hex}.partial")
            store.mv(partial, path)

    def write_bytes(self, data: bytes) -> None:
        with self.create() as file:
            file.write(data)

    def remove(self) -> None:
        """Delete a file or a whole folder, if it is there."""
        with suppress(FileNotFoundError):
            if not self.is_local:
                self._remove_from_store()
            elif os.path.isdir(self.url):
                shutil.rmtree(self.url)
            else:
                os.unlink(self.url)

    def _remove_from_store(self) -> None:
        with self.on_store() as (store, path):
            if not glob.has_magic(path):
                store.rm(path, recursive=True)
                return
            # `rm` would take the name for a pattern, and delete whatever matches it.
            for file in store.find(path):
                store.rm_file(file)
