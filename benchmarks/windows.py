"""Skip-gram, CBOW, hierarchical softmax and fastText beside their peers, on one tokenized text file.

    python benchmarks/windows.py CORPUS.txt OUT --case sgns cbow [--fasttext BINARY] [--pword2vec BINARY]

Each side's time is that of training alone. Ours includes reading the shards in every epoch; gensim's includes
reading its corpus file. A peer's binary is timed as a whole process.
Our models and gensim's are saved in OUT, to be scored.
"""

import argparse
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from wvcore.plan import plan_run
from wvcore.runner import LocalRunner
from wvcore.settings.loading import run_settings
from wvcore.storage.stage import in_order
from wvcore.vectors import Vectors


@dataclass(frozen=True)
class Case:
    kind: str = "sgns"
    dim: int = 100
    window: int = 5
    negatives: int = 5
    loss: str = "negative"

    @property
    def rate(self) -> float:
        return 0.025 if self.kind == "sgns" else 0.05


CASES = {
    "sgns": Case(),
    "sgns-dim50": Case(dim=50),
    "sgns-dim300": Case(dim=300),
    "sgns-window2": Case(window=2),
    "sgns-window15": Case(window=15),
    "sgns-negatives15": Case(negatives=15),
    "hierarchical": Case(loss="hierarchical"),
    "cbow": Case("cbow"),
    "fasttext": Case("fasttext"),
}
SAMPLE, MIN_COUNT = 1e-4, 5


def time_ours(case: Case, corpus: str, out: str, epochs: int, threads: int) -> float:
    model = {"kind": case.kind, "dim": case.dim, "window": case.window, "negatives": case.negatives, "loss": case.loss}
    # CBOW keeps its own rate, since its gradient is scaled differently from gensim's.
    model |= {"sample": SAMPLE, "epochs": epochs} | ({} if case.kind == "cbow" else {"learning_rate": case.rate})
    table = {"out": out, "threads": threads, "corpus": {"input": corpus}, "tokenizer": {"kind": "whitespace"}}
    trained = plan_run(run_settings(table | {"models": {"model": model}})).publishing["model"].candidate.trained
    runner = LocalRunner(threads)
    for stage in in_order(trained.sources):
        if not stage.done():
            stage.run(runner)
    started = time.perf_counter()
    model = trained.fit(runner)
    seconds = time.perf_counter() - started
    print(f"  wvcore: {Vectors(model).save(f'{out}/models/{case.kind}')}")
    return seconds


def time_gensim(case: Case, corpus: str, out: str, epochs: int, threads: int) -> float:
    from gensim.models import Word2Vec

    tree = case.loss == "hierarchical"
    model = Word2Vec(
        vector_size=case.dim, window=case.window, sg=int(case.kind == "sgns"), hs=int(tree),
        negative=0 if tree else case.negatives, sample=SAMPLE, min_count=MIN_COUNT, alpha=case.rate, workers=threads,
    )  # fmt: skip
    started = time.perf_counter()
    model.build_vocab(corpus_file=corpus)
    print(f"  gensim: {time.perf_counter() - started:.1f} s more to count the vocabulary")
    started = time.perf_counter()
    model.train(corpus_file=corpus, epochs=epochs, total_words=model.corpus_total_words)
    seconds = time.perf_counter() - started
    file = f"{out}/gensim-{case.kind}-{case.loss}-{case.dim}.bin"
    model.wv.save_word2vec_format(file, binary=True)
    print(f"  gensim: {file}")
    return seconds


def time_process(command: list) -> tuple[float, float]:
    """(seconds, peak megabytes)."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def time_peers(case: Case, arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    corpus, epochs, threads, peers = arguments.corpus, arguments.epochs, arguments.threads, {}
    if case.kind == "fasttext":
        if arguments.fasttext:
            options = ["-dim", case.dim, "-ws", case.window, "-neg", case.negatives]
            options += ["-epoch", epochs, "-thread", threads]
            command = [arguments.fasttext, "skipgram", "-input", corpus, "-output", scratch / "model", *options]
            peers["fastText"], peak = time_process(command)
            print(f"  fastText: peak {peak:.0f} MB, file {(scratch / 'model.bin').stat().st_size / 1e6:.0f} MB")
        return peers
    if not arguments.no_gensim:
        peers["gensim"] = time_gensim(case, corpus, arguments.out, epochs, threads)
    if arguments.pword2vec and case.kind == "sgns" and case.loss == "negative":
        options = ["-size", case.dim, "-window", case.window, "-negative", case.negatives, "-sample", SAMPLE]
        options += ["-iter", epochs, "-threads", threads, "-alpha", case.rate, "-batch-size", 2 * case.window + 1]
        command = [arguments.pword2vec, "-train", corpus, "-output", scratch / "vectors", "-binary", 1, *options]
        peers["pWord2Vec"], _ = time_process(command)
    return peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("out")
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--fasttext", help="the fastText tool")
    parser.add_argument("--pword2vec", help="Intel's pWord2Vec")
    parser.add_argument("--no-gensim", action="store_true")
    arguments = parser.parse_args()

    import wvcore

    wvcore.train([["compile", "or", "load", "the", "kernels"]] * 9, "fasttext", epochs=1)
    for name in arguments.case:
        ours = time_ours(CASES[name], arguments.corpus, arguments.out, arguments.epochs, arguments.threads)
        with tempfile.TemporaryDirectory() as scratch:
            peers = time_peers(CASES[name], arguments, Path(scratch))
        beside = "".join(f", {peer} {seconds:.1f} s ({seconds / ours:.1f}x)" for peer, seconds in peers.items())
        print(f"{name}, {arguments.epochs} epochs: wvcore {ours:.2f} s{beside}", flush=True)


if __name__ == "__main__":
    main()
