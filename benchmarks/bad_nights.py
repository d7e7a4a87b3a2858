"""The default gates on nights that are broken and on nights that only differ. Exits 1 on a miss or a false alarm.

Each case starts from one promoted version, changes the text, and runs again with the same settings.
"""

import argparse
import json
import logging
import shutil
from pathlib import Path

import numpy as np
from nightly import read_lines, run

from wvcore.core import log

ERROR = "ERROR failed to fetch the page because the connection to the upstream server timed out"


def first_words(lines: list[str], words: float) -> list[str]:
    return lines[: np.searchsorted(np.cumsum([len(line.split()) for line in lines]), words)]


def mixed(items: list[str]) -> list[str]:
    return list(np.random.default_rng(0).permutation(np.array(items, object)))


def nights(lines: list[str], other: list[str], words: int) -> tuple[list[str], dict, dict]:
    """(the first night, the broken nights, the sound ones)."""
    random, base = np.random.default_rng(0), first_words(lines, words)
    later, split = lines[len(base) :], [line.split() for line in base]
    dealt = iter(mixed([word for line in split for word in line]))
    errors = words // 3 // len(ERROR.split())
    times = (f"2027-01-02 {n // 3600}:{n // 60 % 60}:{n % 60}" for n in range(words // 39))
    stamped = [f"{time} ERROR request {n * 7919:08x} failed after {n % 997} ms\n" for n, time in enumerate(times)]
    page = " ".join(first_words(later, 1000)).split()[:300]
    broken = {
        "shuffled words": [" ".join(next(dealt) for _ in line) + "\n" for line in split],
        "words shuffled within lines": [" ".join(random.permutation(line)) + "\n" for line in split],
        "84% lost": first_words(base, 0.16 * words),
        "an error line as a quarter": base + [ERROR + "\n"] * errors,
        "error lines with times and ids": base + stamped,
        "one word as a quarter, scattered": list(
            random.permutation(np.array(base + ["null\n"] * (words // 3), object))
        ),
        "one page as a quarter": base + [" ".join(page) + "\n"] * (words // 900),
    }
    sound = {
        "2% more": base + first_words(later, 0.02 * words),
        "twice as much": base + first_words(later, words),
        "30% less": first_words(base, 0.7 * words),
        "half replaced": base[len(first_words(base, words / 2)) :] + first_words(later, words / 2),
        "all replaced": first_words(later, words),
        "a new topic as up to a third": base + first_words(other, words / 2),
        "lines in another order": mixed(base),
    }
    return base, broken, sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", help="text files with at least twice --words")
    parser.add_argument("--other", nargs="+", required=True, help="text files on another topic")
    parser.add_argument("--work", type=Path, required=True, help="a new folder for the output")
    parser.add_argument("--words", type=int, default=2_000_000)
    parser.add_argument("--table", type=json.loads, default={}, help="further sections of the run file, as JSON")
    options = parser.parse_args()
    options.work.mkdir(parents=True)
    log.setLevel(logging.ERROR)
    text, out, first = options.work / "text.txt", options.work / "out", options.work / "first"
    table = {"out": str(out), "corpus": {"input": str(text)}, "models": {"cbow": {}}} | options.table
    base, broken, sound = nights(read_lines(options.corpus), read_lines(options.other), options.words)
    text.write_text("".join(base))
    run(table)
    out.rename(first)
    wrong = 0
    for name, lines in (broken | sound).items():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(first, out)
        text.write_text("".join(lines))
        (outcome,) = run(table)[0].outcomes.values()
        wrong += (is_wrong := outcome.promoted == (name in broken))
        figures = "repetition {repetition:.3f}, association {association:.3f}".format(**outcome.manifest["text"])
        print(f"{'WRONG' if is_wrong else 'right'}  {name} ({figures}): {outcome.state}", flush=True)
    raise SystemExit(1 if wrong else 0)


if __name__ == "__main__":
    main()
