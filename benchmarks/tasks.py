"""Search and next items, at default settings and beside their baselines.

A collection is a folder in BEIR's layout. A log is JSON Lines with a list in `items`, and each list's last item is
held out. Beside NAME-histories.jsonl, NAME-items.jsonl is its side table, with the fields `item` and `attributes`.
"""

import argparse
import json
import logging
import tempfile
import time
from pathlib import Path

import numpy as np

import wvcore
from wvcore.analysis.evaluation.labelled import Scorer
from wvcore.analysis.evaluation.sets import read_sets
from wvcore.core import LocalRunner, log
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings

_UNSEEN_EVERY = 20


def search(folder: Path, seeds: int) -> str:
    ((name, collection),) = read_sets([str(folder)]).items()
    cells = []
    for kind in ("contrastive", "sgns"):
        results, seconds = [], []
        for seed in range(seeds):
            started = time.perf_counter()
            vectors = wvcore.train(collection.documents, kind, tokenizer={"stem": "english"}, seed=seed)
            vectors.embed(collection.documents + collection.queries)
            seconds.append(time.perf_counter() - started)
            results.append(Scorer(vectors, 1, match_case=False).score(collection))
        scores = [result["score"] for result in results]
        cells += [f"{np.mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f}), {np.median(seconds):.1f} s"]
    return f"| {name} | {' | '.join(cells)} | {results[0]['baselines']['BM25']:.3f} |"


def next_items(file: Path) -> str:
    table = file.with_name(file.name.replace("histories", "items"))
    models = {"contrastive": {}, "sgns": {}}
    if has_table := table != file and table.exists():
        features = {"input": str(table), "key": "item", "fields": "attributes"}
        models = {"features": {"kind": "contrastive", "features": features}} | models
    with tempfile.TemporaryDirectory() as out:
        corpus = {"input": str(file), "text_field": "items"}
        settings = run_settings({"out": out, "corpus": corpus, "models": models, "evaluation": {"last_item": 1.0}})
        outcomes = Run(settings, LocalRunner(settings.threads)).complete().outcomes
    results = [outcome.manifest["scores"]["next_item_hit_rate"] for outcome in outcomes.values()]
    scores = [result["score"] for result in results] + [
        results[0]["baselines"][name] for name in ("counts", "popularity")
    ]
    cells = ["–"] * (not has_table) + [f"{100 * score:.1f}" for score in scores]
    cells += [unseen_items(file, features) if has_table else "– | –"]
    return f"| {file.name.partition('-')[0]} | {' | '.join(cells)} |"


def unseen_items(file: Path, features: dict) -> str:
    """Every twentieth item is taken out of training. The hit rate over the histories that end in one of those."""
    histories = [json.loads(line)["items"] for line in file.read_text().splitlines()]
    unseen = set(sorted({item for history in histories for item in history})[::_UNSEEN_EVERY])
    training = [[item for item in history[:-1] if item not in unseen] for history in histories]
    vectors = wvcore.train(training, "contrastive", features=features)
    tested = [history for history in histories if history[-1] in unseen]
    rates = []
    for among in (None, unseen):
        found = vectors.predict_batch([history[:-1] for history in tested], among=among)
        rates.append(np.mean([str(history[-1]) in dict(best) for history, best in zip(tested, found, strict=True)]))
    return f"{100 * rates[0]:.1f} | {100 * rates[1]:.1f} (chance: {1000 / len(unseen):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collections", nargs="*", type=Path, default=[])
    parser.add_argument("--logs", nargs="*", type=Path, default=[])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    log.setLevel(logging.ERROR)
    print("| Collection | contrastive | sgns | BM25 |")
    for folder in options.collections:
        print(search(folder, options.seeds), flush=True)
    print(
        "\n| Log | with features | contrastive | sgns | Counts | Popularity | Unseen items | among the unseen alone |"
    )
    for file in options.logs:
        print(next_items(file), flush=True)


if __name__ == "__main__":
    main()
