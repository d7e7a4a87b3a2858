"""Stages whose output is a corpus: a manifest in OUT/corpus that lists packs in OUT/tokens."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from wvcore.core import STAGE_MANIFEST, Location, Record, Runner, Stage, fingerprint, log
from wvcore.core.records import FORMAT_VERSIONS
from wvcore.corpus.shards.packs import Pack, pack_location
from wvcore.corpus.shards.profile import TextProfile, profile_of
from wvcore.corpus.shards.writer import PackWriter
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer

# Reads a pack, adds its new form to the writer with every shard ended, and returns the new pack's details.
Rewrite = Callable[[Pack, PackWriter], Record]


class CorpusStage(Stage):
    """`build` returns `corpus_record(...)`; later stages read `packs()`, whichever stage made them."""

    def __init__(self, name: str, out: Location, sources: list[Stage], decided_by: Record) -> None:
        super().__init__(name, out, "corpus", sources, {"stage": name, "packs": FORMAT_VERSIONS["pack"], **decided_by})
        self._profile: TextProfile | None = None

    def packs(self) -> list[Pack]:
        return packs_listed(self.out, self.manifest())

    def text(self) -> TextPipeline:
        """What turns a string into this corpus's tokens."""
        return TextPipeline(Tokenizer.from_record(self.manifest()["summary"]["tokenizer"]))

    def profile(self) -> TextProfile:
        """Measured once, when it is first asked for."""
        self._profile = self._profile or profile_of(self.packs())
        return self._profile

    def done(self) -> bool:
        return super().done() and all((pack.location / STAGE_MANIFEST).exists() for pack in self.packs())

    def rewrite_packs(self, runner: Runner, tasks: Sequence[tuple[Pack, object, Rewrite]]) -> list[Pack]:
        """Derive a pack from each (pack, all that decides the rewrite, rewrite). Those already derived are kept."""
        version = [self.algorithm_version] if self.algorithm_version > 1 else []  # the first version is unmarked
        targets = [pack_location(self.out, fingerprint(pack.key, decided, *version)) for pack, decided, _ in tasks]
        packs = {target: Pack.open(target) for target in targets}
        every = {target: (pack, target, rewrite) for (pack, _, rewrite), target in zip(tasks, targets, strict=True)}
        written = runner.map(self.name, _rewrite_pack, [every[target] for target in every if packs[target] is None])
        ready = {pack.location: pack for pack in [*packs.values(), *written] if pack is not None}
        return [ready[target] for target in targets]


def packs_listed(out: Location, manifest: Record) -> list[Pack]:
    return [Pack.from_record(pack_location(out, pack["key"]), pack) for pack in manifest["packs"]]


def corpus_record(packs: Sequence[Pack], summary: Record) -> Record:
    """A corpus manifest. Its `summary` is copied into each model's manifest, so it stays small.

    Things left out are counted under summary["dropped"], as {reason: count}.
    """
    totals = {"documents": sum(pack.documents for pack in packs), "tokens": sum(pack.tokens for pack in packs)}
    return {"summary": totals | summary, "packs": [pack.to_record() for pack in packs]}


def derived_record(source: CorpusStage, packs: Sequence[Pack], dropped: Mapping[str, int] = {}, **added: Any) -> Record:
    """The manifest of a corpus made from `source`: its summary, with new totals, further drops and added entries."""
    summary = {key: value for key, value in source.manifest()["summary"].items() if key not in ("documents", "tokens")}
    if dropped := +Counter(dropped):
        tell_dropped(dropped.items())
        summary["dropped"] = dict(Counter(summary.get("dropped", {})) + dropped)
    return corpus_record(packs, summary | added)


def _rewrite_pack(task: tuple[Pack, Location, Rewrite]) -> Pack:
    pack, target, rewrite = task
    with PackWriter(target) as writer:
        return writer.finish(rewrite(pack, writer))


def tell_dropped(counts: Iterable[tuple[str, int]]) -> None:
    for reason, count in counts:
        log.info("Dropped %s: %s.", reason, f"{count:,}")
