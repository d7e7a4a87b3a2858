"""`wv neighbors` and `wv analogy`."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from pipelines.console import print_json, print_result, print_table
from wvcore.core import Location, UserError, read_words

Count = Annotated[int, Parameter(name=["-k", "--k"])]


def neighbors(
    model: str,
    /,
    *words: str,
    k: Count = 10,
    among: str | None = None,
    top: int | None = None,
    min_similarity: float | None = None,
    integers: bool = False,
    all: bool = False,
    to: str | None = None,
    approximate: bool = False,
    recall: float = 0.95,
    master: str | None = None,
    json: bool = False,
) -> None:
    """Show the words nearest to each WORD, with their cosines.

    Args:
        model: OUT/models/NAME, a version folder, or another tool's vector file.
        words: The words to look up.
        k: How many neighbours each word gets.
        among: A UTF-8 file of the words that may be given as neighbours, one a line.
        top: Give only neighbours among this many of the most frequent words.
        min_similarity: Give only neighbours with at least this cosine.
        integers: Give the ids as integers, in JSON and in Parquet.
        all: Write the neighbours of every word as Parquet, with Spark.
        to: With --all: the folder to write.
        approximate: With --all: search with FAISS, which suits millions of words.
        recall: With --approximate: the share of true neighbours to aim for.
        master: With --all: a Spark master (default: local mode).
        json: Print JSON.
    """
    from wvcore.vectors import load

    if all and to and not (words or among):
        from jobs.find_neighbors import find_neighbors

        search = {"approximate": approximate, "recall": recall, "integers": integers}
        written = find_neighbors(model, to, master, k=k, top=top, min_similarity=min_similarity, **search)
        sampled = "recall {recall:.3f} on {recall_sample:,} sampled words" if approximate else "exact"
        print_result(written, json, ("{path}: {rows:,} neighbours of {words:,} words, " + sampled).format(**written))
        return
    if all or to or approximate or master or not words:
        raise UserError("Write either `wv neighbors MODEL WORD...` or `wv neighbors MODEL --all --to FOLDER`.")
    candidates = read_words(Location.of(among)) if among else None
    vectors = load(model).as_integers() if integers else load(model)
    vectors[words]  # an unknown word is a slip of the hand here, and so an error
    found = vectors.neighbors_batch(words, k, among=candidates, top=top, min_similarity=min_similarity)
    if json:
        print_json(dict(zip(words, map(_as_records, found), strict=True)))
    elif len(words) == 1:
        print_table(found[0])
    else:
        print_table((word, *pair) for word, pairs in zip(words, found, strict=True) for pair in pairs)


def analogy(
    model: str,
    a: str,
    b: str,
    c: str,
    /,
    *,
    k: Count = 10,
    method: Literal["add", "mul"] = "add",
    top: int | None = None,
    json: bool = False,
) -> None:
    """A is to B as C is to what? For example: wv analogy MODEL man king woman

    Args:
        model: OUT/models/NAME, a version folder, or another tool's vector file.
        k: How many answers to show.
        method: 3CosAdd or 3CosMul.
        top: Give only answers among this many of the most frequent words.
        json: Print JSON.
    """
    from wvcore.vectors import load

    answers = load(model).analogy(a, b, c, k, method=method, top=top)
    if json:
        print_json(_as_records(answers))
    else:
        print_table(answers)


def _as_records(pairs: list[tuple[Any, float]]) -> list[dict[str, object]]:
    return [{"word": word, "similarity": round(similarity, 6)} for word, similarity in pairs]
