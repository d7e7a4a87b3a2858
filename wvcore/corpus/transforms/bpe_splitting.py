"""One stage puts a tokenizer.json in OUT/bpe, and the next splits a corpus's tokens into its pieces."""

from abc import abstractmethod
from collections import Counter
from dataclasses import replace
from functools import partial

import pyarrow as pa

from wvcore.core import Location, Record, Runner, Stage, UserError, fingerprint
from wvcore.corpus.shards.corpus_stage import CorpusStage, derived_record
from wvcore.corpus.shards.fragments import Fragments
from wvcore.corpus.shards.packs import Pack
from wvcore.corpus.shards.writer import PackWriter
from wvcore.corpus.transforms.bpe_learning import learn_merges
from wvcore.corpus.transforms.settings import BpeSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.text.pieces import Pieces, expand
from wvcore.text.pipeline import TextPipeline

_LEARNED_FROM = VocabularySettings(min_count=1, max_size=2_000_000)
_LARGEST_FILE = 256 << 20


class Merges(Stage):
    needs_cluster = False

    @property
    def file(self) -> Location:
        return self.location / "tokenizer.json"

    @abstractmethod
    def describe(self) -> str: ...

    def build(self, runner: Runner) -> Record:
        description = self.describe()
        self.file.write_bytes(description.encode())
        return {"digest": fingerprint(description)}


class LearnedMerges(Merges):
    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, size: int) -> None:
        self._words, self._size = VocabularyStage(corpus, _LEARNED_FROM, "bpe-words"), size
        super().__init__("bpe-merges", corpus.out, "bpe", [self._words], {"vocab_size": size})

    def describe(self) -> str:
        return learn_merges(self._words.vocabulary(), self._size)


class GivenMerges(Merges):
    algorithm_version = 1

    def __init__(self, out: Location, description: str) -> None:
        super().__init__("bpe-merges", out, "bpe", [], {"given": fingerprint(description)})
        self._description = description

    def describe(self) -> str:
        return self._description


def read_tokenizer(name: str) -> str:
    file = Location.of(name)
    try:
        with file.open() as source:
            description = source.read(_LARGEST_FILE).decode("utf-8-sig")
        pieces = Pieces(description)
    except Exception as error:  # the tokenizers package raises plain Exception
        raise UserError(f"Cannot use {file} as bpe.tokenizer: {error}. Name a Hugging Face tokenizer.json.") from None
    pieces.encode(pa.array(["\U00013000"]))  # a hieroglyph: fails now if unknown letters would fail later
    return description


def split_into_pieces(file: Location, pack: Pack, writer: PackWriter) -> Record:
    pieces, lost, unknown = Pieces(file.read_bytes().decode()), 0, 0
    for shard in pack.shards:
        words = shard.words()
        encoded = pieces.encode(words["word"].combine_chunks())
        lost += int(words["count"].to_numpy()[encoded.value_lengths().to_numpy() == 0].sum())
        for fragments in shard.groups():
            ids, offsets = expand(encoded, fragments.ids, fragments.offsets)
            unknown += int((ids == pieces.unknown_id).sum())
            writer.add(Fragments(ids, offsets, fragments.documents, fragments.continues))
        writer.end_shard(pieces.strings)
    return {"dropped": {"tokens that BPE has no piece for": lost, "letters that BPE made its unknown piece": unknown}}


class PieceStage(CorpusStage):
    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, merges: Merges) -> None:
        super().__init__("bpe", corpus.out, [corpus, merges], {})
        self._corpus, self._merges = corpus, merges

    def text(self) -> TextPipeline:
        return replace(self._corpus.text(), bpe=self._merges.file.read_bytes().decode())

    def build(self, runner: Runner) -> Record:
        decided_by, rewrite = ["bpe", self._merges.manifest()["digest"]], partial(split_into_pieces, self._merges.file)
        packs = self.rewrite_packs(runner, [(p, decided_by, rewrite) for p in self._corpus.packs()])
        dropped = sum((Counter(pack.details["dropped"]) for pack in packs), Counter[str]())
        return derived_record(self._corpus, packs, dropped)


def with_pieces(corpus: CorpusStage, settings: BpeSettings | None, inherited: str | None) -> CorpusStage:
    """`inherited` merges, from the model that training goes on from, win over the settings."""
    if inherited is not None:
        return PieceStage(corpus, GivenMerges(corpus.out, inherited))
    if settings is None:
        return corpus
    if settings.tokenizer is not None:
        return PieceStage(corpus, GivenMerges(corpus.out, read_tokenizer(settings.tokenizer)))
    return PieceStage(corpus, LearnedMerges(corpus, settings.vocab_size))
