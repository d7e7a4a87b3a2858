"""`wv eval`."""

from collections.abc import Iterator

import wvcore
from pipelines.console import print_json, print_table
from wvcore.core import Record


def evaluate(
    model: str,
    /,
    *files: str,
    candidates: int = 300_000,
    match_case: bool = False,
    sections: bool = False,
    encoding: str = "utf-8",
    json: bool = False,
) -> None:
    """Score a model on word pairs, analogies, sentence pairs or a search collection.

    Args:
        model: OUT/models/NAME, a version folder, or another tool's vector file.
        files: Files of `word word score`, `sentence,sentence,score` or four words a line; BEIR folders; or folders
            of those.
        candidates: Answer analogies from this many of the most frequent words.
        match_case: Tell `Apple` from `apple`, where the model does.
        sections: Also show each section of an analogy file.
        encoding: The encoding of the files.
        json: Print JSON.
    """
    scores = wvcore.evaluate(model, files, candidates=candidates, match_case=match_case, encoding=encoding)
    if json:
        print_json(scores)
    else:
        print_table(_rows(scores, sections), ("set", "measure", "score", "coverage"))


def _rows(scores: dict[str, Record], sections: bool) -> Iterator[tuple[object, ...]]:
    for name, result in scores.items():
        covered = f"{result['coverage']:.1%} ({result['covered']:,} of {result['total']:,})"
        if "score_mul" in result:
            yield name, "3CosAdd", result["score"], covered
            yield name, "3CosMul", result["score_mul"], covered
        else:
            measure = "nDCG@10" if result.get("kind") == "search" else "Spearman"
            yield name, measure, result["score"], covered
        for baseline, score in result.get("baselines", {}).items():
            yield f"  {baseline}", measure, score, ""
        if sections:
            yield from _rows({f"  {section}": part for section, part in result.get("sections", {}).items()}, False)
