"""Snowball's stemmers, through PyStemmer."""

from importlib import metadata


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
