"""Dictionary segmenters for Chinese and Japanese, which are installed as extras."""

import functools
import os
import threading
from collections.abc import Callable
from importlib import metadata

from wvcore.core import UserError

Segment = Callable[[str], list[str]]

PACKAGES = {"chinese": ("rjieba",), "japanese": ("fugashi", "unidic-lite")}
# MeCab fails on very long input, and no real clause comes near this.
_LONGEST_CLAUSE = 4096


def versions(kind: str) -> list[str]:
    """The releases that decide how this kind of tokenizer splits. Refuses if one is not installed."""
    try:
        return [metadata.version(package) for package in PACKAGES.get(kind, ())]
    except metadata.PackageNotFoundError as error:
        raise UserError(
            f"The {kind} tokenizer needs the package {error.name}. Run: pip install 'wvcore[{kind}]'"
        ) from None


def _japanese() -> Segment:
    import fugashi
    import unidic_lite

    folder = unidic_lite.DICDIR
    tagger = fugashi.GenericTagger(f'-Owakati -d "{folder}" -r "{os.path.join(folder, "mecabrc")}"')
    lock = threading.Lock()

    def segment(clause: str) -> list[str]:
        with lock:
            parts = [tagger.parse(clause[at : at + _LONGEST_CLAUSE]) for at in range(0, len(clause), _LONGEST_CLAUSE)]
        return " ".join(parts).split()

    return segment


@functools.cache
def segmenter(kind: str) -> Segment:
    versions(kind)
    if kind == "japanese":
        return _japanese()
    import rjieba

    return rjieba.cut
