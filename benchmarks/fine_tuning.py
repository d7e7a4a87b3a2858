"""Fine-tuning a general model on a domain's text, beside the general model itself and a model from scratch.

A BEIR folder is scored by nDCG@10. Two CSV files with the columns `text` and `category` are scored by how often a test
text's nearest training text has its category. Only the documents or the training texts are trained on.
"""

import argparse
import csv
import json
import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from nightly import CONTINUING, read_lines

import wvcore
from wvcore.analysis.evaluation.labelled import Scorer, score_of
from wvcore.analysis.evaluation.sets import read_set
from wvcore.core import Location, log
from wvcore.vectors.search import unit

Task = tuple[list[str], list[str], Callable[[np.ndarray], float]]  # documents, queries, the score of their cosines


def search(folder: Path) -> Task:
    documents, queries = (
        {row["_id"]: row["text"] for row in map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines())}
        for name in ("corpus", "queries")
    )
    gains, ids, discounts = defaultdict(dict), np.array(list(documents)), 1 / np.log2(np.arange(2, 12))
    for line in (folder / "qrels/test.tsv").read_text().splitlines()[1:]:
        query, document, gain = line.split()
        gains[query][document] = int(gain)

    def ndcg(cosines: np.ndarray, judged: dict[str, int]) -> float:
        best = sorted(judged.values(), reverse=True)[:10]
        found = [judged.get(document, 0) for document in ids[np.argsort(-cosines)[:10]]]
        return np.dot(found, discounts) / np.dot(best, discounts[: len(best)])

    asked = [queries[query] for query in gains]
    return list(documents.values()), asked, lambda cosines: np.mean(list(map(ndcg, cosines, gains.values())))


def classification(files: list[Path]) -> Task:
    train, test = (list(csv.DictReader(file.read_text().splitlines(keepends=True))) for file in files)
    known, wanted = (np.array([row["category"] for row in rows]) for rows in (train, test))
    texts = ([row["text"] for row in rows] for rows in (train, test))
    return *texts, lambda cosines: np.mean(known[cosines.argmax(axis=1)] == wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="general text files, which may be compressed")
    parser.add_argument("--pairs", required=True, help="a general similarity set")
    parser.add_argument("--beir", type=Path, required=True)
    parser.add_argument("--categories", type=Path, nargs=2, required=True, metavar=("TRAIN", "TEST"))
    parser.add_argument("--kinds", nargs="+", default=CONTINUING, choices=CONTINUING)
    options = parser.parse_args()
    log.setLevel(logging.ERROR)
    pairs = read_set(Location.of(options.pairs))
    tasks = {"search": search(options.beir), "categories": classification(options.categories)}
    for kind in options.kinds:
        with tempfile.TemporaryDirectory() as folder:
            general = wvcore.train(read_lines(options.corpus), kind)
            general.save(folder)
            for name, (documents, queries, score) in tasks.items():
                tuned = wvcore.train(documents, kind, init_from=folder)
                before, after = (Scorer(model, 1, match_case=False).answers(pairs) for model in (general, tuned))
                then, now = (score_of(pairs, answers, ~np.isnan(before)) for answers in (before, after))
                lost = len(set(general.words) - set(tuned.words))
                print(f"{kind}, {name}: {lost} words lost, pairs {then:.3f} to {now:.3f}")
                models = {"general": general, "scratch": wvcore.train(documents, kind), "tuned": tuned}
                for weighting in ("mean", "frequency"):
                    scores = []
                    for label, model in models.items():
                        asked, held = (unit(model.embed(texts, weighting=weighting)) for texts in (queries, documents))
                        scores.append(f"{label} {score(asked @ held.T):.3f}")
                    print(f"  {weighting}: {', '.join(scores)}", flush=True)


if __name__ == "__main__":
    main()
