"""Reading the small text files that a user names: run files, word lists, evaluation sets and tokenizers."""

from wvcore.core.errors import UserError
from wvcore.core.location import Location


def read_text(
    file: Location, what: str, most_mb: int, encoding: str | None = None, advice: str = "Check the path."
) -> str:
    """Without its byte-order mark. `what` is the file's role, such as "run file"."""
    try:
        with file.open() as source:
            data = source.read((most_mb << 20) + 1)
    except OSError as error:
        raise UserError(f"Cannot read the {what} {file}: {error.strerror}. {advice}") from error
    if len(data) > most_mb << 20:
        raise UserError(f"{file} is over {most_mb} MB, more than any {what} may be. {advice}")
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        more = ", or set its encoding" if encoding else ""
        raise UserError(
            f"The {what} {file} is not {encoding or 'UTF-8'} text ({error}). Save it as UTF-8{more}."
        ) from None


def read_words(file: Location) -> list[str]:
    """A word list: UTF-8, with a word on each line."""
    if not (words := list(filter(None, map(str.strip, read_text(file, "word list", 256).splitlines())))):
        raise UserError(f"The word list {file} holds no words. Write one word on each line.")
    return words
