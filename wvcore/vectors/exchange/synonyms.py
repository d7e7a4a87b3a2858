"""The synonyms file of Solr and Elasticsearch.

Nearness is not transitive, so each rule points one way, `word => word, near, nearer`, and keeps the word itself.
"""

import re
import unicodedata
from typing import IO

from wvcore.artifacts import Model
from wvcore.core import log, track
from wvcore.vectors import search

_SYNTAX = re.compile(r"[\\,=#]")
_CONTROL = re.compile(r"[\0-\x1f\x7f-\x9f]")
# Lucene's tokenizer drops letters newer than its Unicode tables. Those of Unicode 3.2, which Python still carries,
# are safe but for three, and so are these later alphabets: N'Ko, Ol Chiki, Tifinagh, Vai, Meetei Mayek and Adlam.
_OLD_BUT_DROPPED = "\u3006\uff9e\uff9f"
_LATER_LETTER = re.compile("[\u07ca-\u07ea\u1c5a-\u1c77\u2d30-\u2d67\ua500-\ua60b\uabc0-\uabe2\U0001e900-\U0001e943]")


def _starts_a_token(character: str) -> bool:
    kinds = {unicodedata.category(character), unicodedata.ucd_3_2_0.category(character)}
    return kinds <= {"Lu", "Ll", "Lt", "Lm", "Lo", "Nd"} and character not in _OLD_BUT_DROPPED


def is_term(word: str) -> bool:
    """The engine refuses a whole file if its analyzer erases one term, as it does one without a letter or digit."""
    return not _CONTROL.search(word) and (any(map(_starts_a_token, word)) or bool(_LATER_LETTER.search(word)))


def write(sink: IO[bytes], model: Model, k: int, min_similarity: float) -> None:
    # The engine sees a phrase as its separate words. A later pass may join phrases of an earlier one.
    spaced: dict[str, str] = {}
    for row in [] if model.text.phrases is None else model.text.phrases.sort_by("pass").to_pylist():
        spaced[row["phrase"]] = " ".join(spaced.get(row[side], row[side]) for side in ("left", "right"))
    terms = [_SYNTAX.sub(r"\\\g<0>", spaced.get(word, word)) for word in model.words.to_pylist()]
    scales, rules = search.inverse_norms(model.matrix), 0
    with track("synonyms", len(terms), "words") as advance:
        for start in range(0, len(terms), 4096):
            own = range(start, min(start + 4096, len(terms)))
            rows, cosines = search.neighbors_of_rows(model.matrix, scales, own, k)
            near = zip(own, rows.tolist(), (cosines >= min_similarity).sum(axis=1).tolist(), strict=True)
            groups = [[terms[row] for row in (word, *others[:count])] for word, others, count in near if count]
            sink.write("".join(f"{group[0]} => {', '.join(group)}\n" for group in groups).encode())
            rules += len(groups)
            advance(len(own))
    if not rules:
        log.warning("No two words have a cosine of %s, so the file is empty. Lower min_similarity.", min_similarity)
