"""Each model's default run beside its peer's: `wv run` on the raw text, and the peer on text tokenized for it."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.table import page
from benchmarks.table.bench import Bench, Row
from benchmarks.table.corpora import NAMES

# No well-known tool makes PPMI-SVD vectors from text, so svd stands beside the other model of counts.
_PEERS = {"sgns": "gensim", "cbow": "gensim", "fasttext": "fastText", "glove": "Stanford", "svd": "Stanford"}
_RAW = {"full": "english", "german": "other"}
_QUICK_EPOCHS = 2


class _Pair(NamedTuple):
    kind: str
    peer: str
    mine: dict
    theirs: dict


def _pairs(bench: Bench, corpus: str) -> Iterator[_Pair]:
    for kind, peer in _PEERS.items():
        if peer in bench.peers and (corpus == "full" or bench.options.german):
            theirs = bench.peer(peer, corpus, {"kind": "glove" if kind == "svd" else kind})
            yield _Pair(kind, peer, bench.ours("wv run", _RAW[corpus], {"kind": kind}), theirs)


def rows(bench: Bench) -> Iterator[Row]:
    for corpus in _RAW:
        for kind, peer, mine, theirs in _pairs(bench, corpus):
            peaks = f"trainer's peak {mine['peak']:,.0f}, {theirs['peak']:,.0f} MB"
            yield Row(f"`{kind}`, {NAMES[corpus]}, defaults: wv run", mine["seconds"], peer, theirs["seconds"], peaks)


def table(bench: Bench) -> str:
    def compared(pair: _Pair | None, sets: list) -> str:
        if not pair or not sets:
            return ""
        mine, theirs = bench.score(pair.mine, sets), bench.score(pair.theirs, sets)
        return f"{mine:.3f}, {theirs:.3f} ({mine / theirs - 1:+.0%})"

    options, german, lines = bench.options, {pair.kind: pair for pair in _pairs(bench, "german")}, []
    for pair in _pairs(bench, "full"):
        share = f"{pair.mine['seconds'] / pair.theirs['seconds']:.0%}"
        english = compared(pair, options.sets), compared(pair, options.held_out)
        lines.append(
            [f"`{pair.kind}`", pair.peer, share, *english, compared(german.get(pair.kind), options.german_sets)]
        )
    return page.table(["Model", "Peer", "Share of its time", "Score: ours, theirs", "Held-out sets", "German"], lines)


def points(bench: Bench) -> Iterator[page.Series]:
    def point(result: dict) -> tuple[float, float]:
        return result["seconds"], bench.score(result, bench.options.held_out or bench.options.sets)

    for kind, peer, mine, theirs in _pairs(bench, "full"):
        if kind == "svd":
            yield page.Series(kind, [point(mine)], None, None)
        else:
            quick = bench.ours("wv run", "english", {"kind": kind, "epochs": _QUICK_EPOCHS})
            yield page.Series(kind, [point(quick), point(mine)], peer, point(theirs))
