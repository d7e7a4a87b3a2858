"""A job's result: a folder of Parquet parts, complete once its _SUCCESS is there."""

import os
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wvcore.core import Location, UserError
from wvcore.corpus.input.listing import InputFile

_MARK = "_wvcore"
_OURS = re.compile(r"part-\d{5,}\.parquet|_SUCCESS|_wvcore|\..*\.partial")


def check_folder(target: Location) -> None:
    """An earlier result may be replaced; nothing else may."""
    names = [child.name for child in target.children()]
    is_file = not names and target.exists() and not os.path.isdir(target.url)
    if is_file or (names and (_MARK not in names or not all(map(_OURS.fullmatch, names)))):
        raise UserError(f"{target} already holds other data. The result is a folder: name a new or empty one.")


@contextmanager
def result_folder(target: Location, inputs: Sequence[InputFile] = ()) -> Iterator[Location]:
    """Yields where to write the parts. On a disk, an earlier result stays until the new one is whole."""
    if inside := [file for file in inputs if file.location.parent == target]:
        raise UserError(f"{inside[0]} is input, and would be replaced by the result. Name another folder to write.")
    check_folder(target)
    draft = target.parent / f".{target.name}.{uuid.uuid4().hex}.partial" if target.is_local else target
    try:
        draft.remove()
        (draft / _MARK).write_bytes(b"")
    except OSError as error:
        raise UserError(f"Cannot write {target} ({error.strerror}). Name another folder.") from None
    try:
        yield draft
        (draft / "_SUCCESS").write_bytes(b"")
    except BaseException:
        draft.remove()
        raise
    if target.is_local:
        target.remove()
        os.rename(draft.url, target.url)
