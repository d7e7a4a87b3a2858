"""Stages whose output is a corpus: a manifest in OUT/corpus that lists packs in OUT/tokens."""

from collections.abc import Callable, Sequence

from wvcore.runner import Runner
from wvcore.shards.packs import Pack, pack_location
from wvcore.shards.writer import PackWriter
from wvcore.storage.location import Location
from wvcore.storage.records import FORMAT_VERSIONS, Record, fingerprint
from wvcore.storage.stage import MANIFEST, Stage
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import Tokenizer

# Reads a pack, adds its new form to the writer with every shard ended, and returns the new pack's details.
Rewrite = Callable[[Pack, PackWriter], Record]


class CorpusStage(Stage):
    """`build` returns `corpus_record(...)`; later stages read `packs()`, whichever stage made them."""

    def __init__(self, name: str, out: Location, sources: list[Stage], decided_by: Record) -> None:
        super().__init__(name, out, "corpus", sources, {"stage": name, "packs": FORMAT_VERSIONS["pack"], **decided_by})

    def packs(self) -> list[Pack]:
        return [Pack.from_record(pack_location(self.out, pack["key"]), pack) for pack in self.manifest()["packs"]]

    def text(self) -> TextPipeline:
        """What turns a string into this corpus's tokens."""
        return TextPipeline(Tokenizer.from_record(self.manifest()["summary"]["tokenizer"]))

    def done(self) -> bool:
        return super().done() and all((pack.location / MANIFEST).exists() for pack in self.packs())


def corpus_record(packs: Sequence[Pack], summary: Record) -> Record:
    """A corpus manifest. Its `summary` is copied into each model's manifest, so it stays small.

    Things left out are counted under summary["dropped"], as {reason: count}.
    """
    totals = {"documents": sum(pack.documents for pack in packs), "tokens": sum(pack.tokens for pack in packs)}
    return {"summary": totals | summary, "packs": [pack.to_record() for pack in packs]}


def derived_record(source: CorpusStage, packs: Sequence[Pack], changes: Record) -> Record:
    """The manifest of a corpus made from `source`: its summary, with new totals and these changes."""
    inherited = {
        key: value for key, value in source.manifest()["summary"].items() if key not in ("documents", "tokens")
    }
    return corpus_record(packs, inherited | changes)


def _rewrite_pack(task: tuple[Pack, Location, Rewrite]) -> Pack:
    pack, target, rewrite = task
    with PackWriter(target) as writer:
        return writer.finish(rewrite(pack, writer))


def rewrite_packs(
    runner: Runner, label: str, out: Location, tasks: Sequence[tuple[Pack, object, Rewrite]]
) -> list[Pack]:
    """Derive a pack from each (pack, all that decides the rewrite, rewrite). Those already derived are kept."""
    targets = [pack_location(out, fingerprint(pack.key, decided_by)) for pack, decided_by, _ in tasks]
    packs = {target: Pack.open(target) for target in targets}
    missing = {target: (pack, target, rewrite) for (pack, _, rewrite), target in zip(tasks, targets, strict=True)}
    written = runner.map(label, _rewrite_pack, [task for target, task in missing.items() if packs[target] is None])
    ready = {pack.location: pack for pack in [*packs.values(), *written] if pack is not None}
    return [ready[target] for target in targets]
