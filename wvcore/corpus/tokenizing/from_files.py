"""The tokenize stage: input files to packs of token shards, keeping the packs that are still good."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow.compute as pc

from wvcore.core import Location, Record, Runner, fingerprint, log
from wvcore.core.output_folder import PACK_FOLDER
from wvcore.corpus.input.extents import Extent, group_extents, keys_of
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.reading import read_extent
from wvcore.corpus.input.settings import ReadingSettings
from wvcore.corpus.input.sources import Source
from wvcore.corpus.shards import CorpusStage, Pack, corpus_record, pack_location
from wvcore.corpus.tokenizing.from_events import pack_events
from wvcore.corpus.tokenizing.packing import summarize, write_pack
from wvcore.text.tokenizer import RULES_VERSION, Tokenizer

_EXTENTS = "pieces"  # the name under which a pack's manifest lists the keys of its extents


@dataclass(frozen=True)
class PackTask:
    location: Location
    extents: list[Extent]
    reading: ReadingSettings
    tokenizer: Tokenizer
    details: Record


def _tokenize(task: PackTask) -> Pack:
    ledger = Ledger()
    batches = (batch for extent in task.extents for batch in read_extent(extent, task.reading, ledger))
    return write_pack(task.location, batches, task.tokenizer, task.reading.context, ledger, task.details)


class TokenizeStage(CorpusStage):
    """Its manifest's "pack_sources" gives each pack's place in `inputs`."""

    algorithm_version = 1

    def __init__(self, out: Location, inputs: list[Source], tokenizer: Tokenizer) -> None:
        self.inputs, self.tokenizer = inputs, tokenizer
        self._rules = {**tokenizer.to_record(), "rules": [RULES_VERSION, *tokenizer.library_versions()]}
        self._keys = [keys_of(source.extents) for source in inputs]
        described = [
            {"reading": source.reading.keyed(), "files": fingerprint(*keys.values())}
            for source, keys in zip(inputs, self._keys, strict=True)
        ]
        super().__init__("tokenize", out, [], {"tokenizer": self._rules, "input": described})

    def build(self, runner: Runner) -> Record:
        stored = self._stored_packs()
        plans = [self._plan(number, stored, runner) for number in range(len(self.inputs))]
        tasks = {one.location: one for plan in plans for one in plan if isinstance(one, PackTask)}
        written = dict(zip(tasks, runner.map("tokenize", _tokenize, list(tasks.values())), strict=True))
        by_source = [[written[one.location] if isinstance(one, PackTask) else one for one in plan] for plan in plans]
        packs = [pack for group in by_source for pack in group]

        ledger = Ledger()
        ledger.pass_over([one for source in self.inputs for one in source.passed_over])
        files = [file for source in self.inputs for file in source.files]
        details = [pack.details for pack in packs]
        known = {pack.key for group in stored.values() for pack in group}
        summary = {
            "files": len(files) + sum(one.get("unzipped_files", 0) - one["files_passed_over"] for one in details),
            "bytes": sum(file.size for file in files),
            "packs": len(packs),
            "packs_reused": sum(pack.key in known for pack in packs),
            **summarize(packs, self.tokenizer, ledger),
        }
        for source, group in zip(self.inputs, by_source, strict=True):
            _require_tokens(source, group)
        _warn_if_unsegmented(packs, summary["tokenizer"])
        return corpus_record(packs, summary) | {"pack_sources": [n for n, plan in enumerate(plans) for _ in plan]}

    def _stored_packs(self) -> dict[str, list[Pack]]:
        """The whole packs in OUT by how they were read, those of most extents first."""
        with ThreadPoolExecutor(1 if self.out.is_local else 16) as pool:
            packs = [pack for pack in pool.map(Pack.open, (self.out / PACK_FOLDER).children()) if pack is not None]
        stored = defaultdict(list)
        for pack in sorted(packs, key=lambda pack: -len(pack.details.get(_EXTENTS, ()))):
            stored[pack.details.get("read_as", "")].append(pack)
        return stored

    def _plan(self, number: int, stored: dict[str, list[Pack]], runner: Runner) -> Sequence[Pack | PackTask]:
        """A source's packs in the order of its files: those that can be kept, and tasks for the rest."""
        source, keys = self.inputs[number], self._keys[number]
        # A pack is the same whatever share of damage is allowed, so raising that after a refusal reads nothing again.
        reading = source.reading.model_copy(update={"max_damaged": ReadingSettings().max_damaged})
        read_as = fingerprint(self.algorithm_version, self._rules, reading.keyed())
        if source.reading.group_by:
            return self._event_packs(source, fingerprint(read_as, *keys.values()), runner)
        unpacked = {key: place for place, key in enumerate(keys.values())}
        plan: dict[int, Pack | PackTask] = {}
        for pack in stored.get(read_as, []):
            if all(key in unpacked for key in pack.details[_EXTENTS]):
                plan[min([unpacked.pop(key) for key in pack.details[_EXTENTS]])] = pack
        for extents in group_extents([source.extents[place] for place in unpacked.values()]):
            details = {"read_as": read_as, _EXTENTS: [keys[extent] for extent in extents]}
            location = pack_location(self.out, fingerprint(details))
            plan[unpacked[keys[extents[0]]]] = PackTask(location, extents, source.reading, self.tokenizer, details)
        return [plan[place] for place in sorted(plan)]

    def _event_packs(self, source: Source, key: str, runner: Runner) -> list[Pack]:
        """Any file may hold events of any group, so these packs are kept or made all together."""
        count = len(group_extents(source.extents))
        targets = [pack_location(self.out, fingerprint(key, part)) for part in range(count)]
        packs = [pack for pack in map(Pack.open, targets) if pack is not None]
        return packs if len(packs) == len(targets) else pack_events(runner, source.extents, source.reading, targets)


def _require_tokens(source: Source, packs: Sequence[Pack]) -> None:
    ledger = Ledger()
    for pack in packs:
        ledger.add({"records": pack.tokens} | pack.details)  # packs of 0.1.0 did not count their records
    source.require_content(ledger, any(pack.tokens for pack in packs))


def _warn_if_unsegmented(packs: Sequence[Pack], tokenizer: Record) -> None:
    shard = next(shard for pack in packs for shard in pack.shards)
    if tokenizer["kind"] != "unicode":
        return
    words = shard.words()
    unspaced = pc.match_substring_regex(words["word"], r"^[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
    if pc.sum(words["count"].filter(unspaced), min_count=0).as_py() > shard.tokens / 5:
        log.warning(
            "Much of this text is in a script written without spaces, where each character becomes a token. For words, "
            'set tokenizer.kind to "chinese" or "japanese", or to "whitespace" if the text is already segmented.'
        )
