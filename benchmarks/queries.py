"""Opening, neighbours, analogies and embedding, side by side with gensim and model2vec.

The trained MODEL is grown to the stated size: its vectors are rotated into more dimensions, and the extra words are
noisy copies. gensim's loops cost the same for every item, so they are timed on every Nth and scaled up.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from gensim.models import KeyedVectors

import wvcore
from wvcore.artifacts.versions import Versions
from wvcore.evaluation.labelled import Scorer
from wvcore.evaluation.sets import read_set
from wvcore.formats.exporting import export
from wvcore.settings.export import ExportOptions
from wvcore.storage.location import Location
from wvcore.vectors.search import unit


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def show(job, ours, peer, theirs):
    print(f"{job}: wvcore {ours:.3f} s, {peer} {theirs:.2f} s, {theirs / ours:.1f}x", flush=True)


def grown(model_name, words, dim, scratch):
    """The folder of a version with `words` x `dim` vectors, made once."""
    versions = Versions(Location.of(scratch / f"{words}x{dim}"))
    if not versions.all():
        model, random = wvcore.load(model_name).model, np.random.default_rng(0)
        rotation = np.linalg.qr(random.normal(size=(dim, model.matrix.shape[1])))[0].T.astype(np.float32)
        real = (unit(model.matrix) @ rotation)[:words]
        matrix = random.standard_normal((words, dim), np.float32)
        matrix *= dim**-0.5
        matrix[: len(real)] = 0
        matrix += np.resize(real, matrix.shape)
        names = model.words[:words].to_pylist() + [f"extra{row}" for row in range(len(real), words)]
        counts = np.pad(model.counts[:words], (0, words - len(real)), constant_values=1)
        versions.publish(replace(model, words=pa.array(names), counts=counts, matrix=matrix, state={}, ngrams=None))
    return versions.all()[0].url


def exported(version, format):
    target = Location.of(version).parent / format
    if not target.exists():
        export(wvcore.load(version), target, ExportOptions(format=format))
    return target.url


def in_gensim(vectors):
    peer = KeyedVectors(vectors.dim)
    peer.index_to_key, peer.vectors = vectors.words, np.array(vectors.matrix)
    peer.key_to_index = {word: row for row, word in enumerate(vectors.words)}
    peer.fill_norms()
    return peer


def opening(version, arguments):
    def in_new_process(imports, work):
        program = f"import time; {imports}; started = time.perf_counter(); {work}; print(time.perf_counter() - started)"
        whole, printed = timed(lambda: subprocess.check_output([sys.executable, "-c", program]))
        return float(printed), whole

    binary = exported(version, "word2vec-binary")
    ours = in_new_process("from wvcore import load", f"load({version!r})['king']")
    theirs = in_new_process(
        "from gensim.models import KeyedVectors", f"KeyedVectors.load_word2vec_format({binary!r}, binary=True)['king']"
    )
    show("open and first lookup, after imports", ours[0], "gensim", theirs[0])
    show("the same as a whole process", ours[1], "gensim", theirs[1])
    small = grown(arguments.model, 100_000, arguments.dim, arguments.scratch)
    command = [Path(sys.executable).with_name("wv"), "neighbors", small, "king"]
    print(f"wv neighbors on 100,000 words: {timed(lambda: subprocess.check_output(command))[0]:.2f} s")


def neighbors(version, arguments):
    peer = in_gensim(wvcore.load(version))
    words = peer.index_to_key[100:10_100:10]
    ours, found = timed(lambda: wvcore.load(version).neighbors_batch(words))
    theirs, expected = timed(lambda: [peer.most_similar(word) for word in words[:: arguments.every]])
    show(f"{len(words):,} neighbour queries", ours, "gensim", theirs * len(words) / len(expected))
    same = [dict(a).keys() == dict(b).keys() for a, b in zip(found[:: arguments.every], expected, strict=True)]
    print(f"  the same ten words for {sum(same)} of {len(same)} queries")


def analogies(version, arguments):
    def score(file):
        return Scorer(wvcore.load(version), arguments.candidates, False).score(read_set(Location.of(file)))

    peer, part = in_gensim(wvcore.load(version)), arguments.scratch / "questions.txt"
    questions = read_set(Location.of(arguments.analogies)).questions[:: 2 * arguments.every - 1]
    part.write_text(": some\n" + "\n".join(map(" ".join, questions)))
    ours, whole = timed(lambda: score(arguments.analogies))
    theirs, (accuracy, _) = timed(lambda: peer.evaluate_word_analogies(part, arguments.candidates))
    same = score(part)
    show(f"{whole['covered']:,} analogies", ours, "gensim", theirs * whole["covered"] / same["covered"])
    print(f"  accuracy on the {same['covered']:,} that both answered: {same['score']:.5f} and {accuracy:.5f}")


def embedding(version, arguments):
    from model2vec import StaticModel

    with open(arguments.corpus, encoding="utf-8") as file:
        tokens = file.read(30_000_000).split()
    texts = [" ".join(tokens[start : start + 50]) for start in range(0, len(tokens), 50)]
    vectors, static = wvcore.load(version), StaticModel.from_pretrained(exported(version, "model2vec"))
    peer = in_gensim(vectors)
    vectors.embed(texts), static.encode(texts)  # both build their lookup tables on first use
    ours, embedded = min((timed(lambda: vectors.embed(texts)) for _ in range(3)), key=lambda run: run[0])
    theirs, expected = min((timed(lambda: static.encode(texts)) for _ in range(3)), key=lambda run: run[0])
    show(f"embedding {len(texts):,} texts of 50 words", ours, "model2vec", theirs)
    print(f"  largest difference {abs(embedded - expected).max():.1e}")
    some = texts[:: arguments.every]
    theirs, _ = timed(lambda: [peer.get_mean_vector(text.split(), pre_normalize=False) for text in some])
    show("the same", ours, "gensim", theirs * len(texts) / len(some))


JOBS = {job.__name__: job for job in (opening, neighbors, analogies, embedding)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model trained on English")
    parser.add_argument("corpus", help="English text to embed")
    parser.add_argument("analogies", help="the Google analogy set")
    parser.add_argument("scratch", type=Path, help="a folder with 6 GB free; what is made there is used again")
    parser.add_argument("--words", type=int, default=1_000_000)
    parser.add_argument("--dim", type=int, default=300)
    parser.add_argument("--candidates", type=int, default=300_000)
    parser.add_argument("--every", type=int, default=10, help="1 runs gensim on everything")
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    version = grown(arguments.model, arguments.words, arguments.dim, arguments.scratch)
    for name in arguments.jobs:
        JOBS[name](version, arguments)
