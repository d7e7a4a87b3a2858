"""Finding and joining phrases beside gensim's Phrases, on one tokenized text file.

Ours goes from the text to joined shards, on Spark that is already up. gensim learns from the text and joins it.
"""

import argparse
import tempfile
import time

from gensim.models.phrases import Phrases

from jobs.runner import SparkRunner
from wvcore.corpus.stages import corpus_stage
from wvcore.phrases.stages import with_phrases
from wvcore.settings.corpus import CorpusSettings, TokenizerSettings
from wvcore.settings.vocabulary import PhraseSettings
from wvcore.storage.location import Location
from wvcore.storage.stage import in_order


def ours(corpus: str, runner: SparkRunner) -> tuple[float, dict[str, float], int]:
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        tokens = corpus_stage(Location.of(out), CorpusSettings(input=[corpus]), TokenizerSettings(kind="whitespace"))
        joined = with_phrases(tokens, PhraseSettings(score="mikolov"), None)
        for stage in in_order([joined]):
            stage.run(runner)
        seconds, table = time.perf_counter() - started, joined.text().phrases.to_pydict()
        return seconds, dict(zip(table["phrase"], table["score"], strict=True)), joined.manifest()["summary"]["tokens"]


def theirs(corpus: str) -> tuple[float, dict[str, float], int]:
    started = time.perf_counter()
    with open(corpus, encoding="utf-8") as lines:
        phrases = Phrases(map(str.split, lines), max_vocab_size=10**12).freeze()
        lines.seek(0)
        tokens = sum(len(phrases[line.split()]) for line in lines)
    return time.perf_counter() - started, phrases.phrasegrams, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    corpus = parser.parse_args().corpus
    with SparkRunner() as runner:
        ours(corpus, runner)
        seconds, scores, tokens = ours(corpus, runner)
    peer_seconds, peer_scores, peer_tokens = theirs(corpus)
    print(f"wvcore {seconds:.2f} s, gensim {peer_seconds:.2f} s ({peer_seconds / seconds:.1f}x)")
    print(f"phrases: {len(scores):,} and {len(peer_scores):,}; tokens after joining: {tokens:,} and {peer_tokens:,}")
    gap = max(abs(scores[phrase] / peer_scores[phrase] - 1) for phrase in scores.keys() & peer_scores.keys())
    print(f"largest relative difference in a score: {gap:.1e}")


if __name__ == "__main__":
    main()
