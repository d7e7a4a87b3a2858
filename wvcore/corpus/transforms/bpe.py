"""BPE: one stage learns merges from the word counts, or copies given ones, and the next splits tokens into pieces."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from wvcore.core import Location, Record, Runner, Stage, UserError, fingerprint, grouped_by_size, read_text
from wvcore.corpus.shards import CorpusStage, Pack, PackWriter, derived_record
from wvcore.corpus.transforms.settings import BpeSettings
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.corpus.vocabulary.word_counts import VocabularyStage
from wvcore.corpus.vocabulary.word_ids import Vocabulary
from wvcore.text.pieces import Pieces, expand
from wvcore.text.pipeline import TextPipeline

UNKNOWN, CONTINUES = "[UNK]", "##"
# The trainer takes only text, so each word is repeated by its count, scaled down to about this many in all.
_FED_WORDS = 4_000_000
_LEAST_LETTER_COUNT = 5
_LEARNED_FROM = VocabularySettings(min_count=1, max_size=2_000_000)


def _repeated(words: list[str], repeats: list[int]) -> Iterator[str]:
    for line in grouped_by_size(zip(words, repeats, strict=True), lambda counted: counted[1], 1000):
        yield "".join(f"{word} " * count for word, count in line)


def _common_letters(vocabulary: Vocabulary) -> list[str]:
    """By their true counts, since scaling down would lose the rarer ones."""
    points = np.frombuffer("".join(vocabulary.words.to_pylist()).encode("utf-32-le"), "<u4")
    counts = np.bincount(points, np.repeat(vocabulary.counts, pc.utf8_length(vocabulary.words).to_numpy()))
    return list(map(chr, np.flatnonzero(counts >= _LEAST_LETTER_COUNT)))


def learn_merges(vocabulary: Vocabulary, size: int) -> str:
    """The text of a tokenizer.json. A piece that does not start its word begins with ##."""
    scale = min(1.0, _FED_WORDS / vocabulary.counts.sum())
    # Rounding the running total keeps the rare words' joint weight, which rounding each count would lose.
    repeats = np.diff(np.rint(np.cumsum(vocabulary.counts) * scale), prepend=0).astype(np.int64)
    words = vocabulary.words.filter(repeats > 0).to_pylist()
    letters = sorted(letter for letter in {*"".join(words), *_common_letters(vocabulary)} if not letter.isspace())

    tokenizer = Tokenizer(models.BPE(unk_token=UNKNOWN, continuing_subword_prefix=CONTINUES, fuse_unk=True))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    # The trainer numbers ##-letters in hash order and breaks ties by number. Listing them first fixes its result.
    listed = [UNKNOWN, *letters, *(CONTINUES + letter for letter in letters)]
    if len(listed) >= size:
        raise UserError(
            f"The corpus's letters alone make {len(listed):,} pieces. Raise bpe.vocab_size well above that."
        )
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=listed, continuing_subword_prefix=CONTINUES, show_progress=False
    )
    tokenizer.train_from_iterator(_repeated(words, repeats[repeats > 0].tolist()), trainer)
    return json.dumps(json.loads(tokenizer.to_str()) | {"added_tokens": []}, ensure_ascii=False)


class Merges(Stage):
    needs_cluster = False

    @property
    def file(self) -> Location:
        return self.location / "tokenizer.json"

    def _store(self, description: str) -> Record:
        self.file.write_bytes(description.encode())
        return {"digest": fingerprint(description)}


class LearnedMerges(Merges):
    algorithm_version = 1

    def __init__(self, corpus: CorpusStage, size: int) -> None:
        self._words, self._size = VocabularyStage(corpus, _LEARNED_FROM, "bpe-words"), size
        super().__init__("bpe-merges", corpus.out, "bpe", [self._words], {"vocab_size": size})

    def build(self, runner: Runner) -> Record:
        return self._store(learn_merges(self._words.vocabulary(), self._size))


class GivenMerges(Merges):
    algorithm_version = 1

    def __init__(self, out: Location, description: str) -> None:
        super().__init__("bpe-merges", out, "bpe", [], {"given": fingerprint(description)})
        self._description = description

    def build(self, runner: Runner) -> Record:
        return self._store(self._description)


def read_tokenizer(name: str) -> str:
    description = read_text(file := Location.of(name), "bpe.tokenizer", 256)
    try:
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
            writer.add(replace(fragments, ids=ids, offsets=offsets))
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
    assert settings is not None
    if settings.tokenizer is not None:
        return PieceStage(corpus, GivenMerges(corpus.out, read_tokenizer(settings.tokenizer)))
    return PieceStage(corpus, LearnedMerges(corpus, settings.vocab_size))
