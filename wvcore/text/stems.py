"""Snowball's stemmers, through PyStemmer."""

from importlib import metadata

_ENGLISH_FUNCTION_WORDS = """
what which who whom whose when where why how whether whatever i me my we our you your he him his she her it its they
them their this that these those there here anyone anything someone something a an the any some each every either such
am is are was were be been being do does did done have has had can could may might must shall should will would
and or but if so as than then also because although however thus just very too of in on at to for from by with about
into onto upon within among
"""


def languages() -> list[str]:
    import Stemmer

    return Stemmer.algorithms()


def version() -> str:
    return metadata.version("PyStemmer")


def stemmed(words: list[str], language: str) -> list[str]:
    """A word that is all ending stays as it is."""
    import Stemmer

    # Threads cannot share a stemmer. Making one is cheap, and its cache is of no use on distinct words.
    return [stem or word for stem, word in zip(Stemmer.Stemmer(language, 0).stemWords(words), words, strict=True)]


def function_words(language: str | None) -> list[str]:
    """The stems of words that say nothing of a topic. There is a list for English only."""
    return stemmed(_ENGLISH_FUNCTION_WORDS.split(), language) if language in ("english", "porter") else []
