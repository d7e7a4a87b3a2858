"""What a run will hold, judged from a sample of its input."""

from copy import copy

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record, UserError
from wvcore.core.machine import memory_limit
from wvcore.corpus.input.batch import NEW_FIELD, Batch, coalesced
from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.limits import BLOCK_BYTES, LONG_TOKEN, TOKEN_BYTES
from wvcore.corpus.input.listing import InputFile
from wvcore.corpus.input.preview import Sample, take_sample
from wvcore.corpus.input.selection import flags
from wvcore.corpus.input.sources import Source, list_sources
from wvcore.corpus.tokenizing.packing import query_tokenizer, require_sentences
from wvcore.corpus.transforms.word_lists import WordFilter, word_lists
from wvcore.corpus.vocabulary.settings import VocabularySettings
from wvcore.run.settings import RunSettings
from wvcore.text.settings import make_tokenizer
from wvcore.text.tokenizer import Tokenizer
from wvcore.training.interface import require_memory

_SAMPLE_BYTES = 1 << 25
_SHARD_BYTES_PER_TOKEN = 2.5
_SHOWN_LINES, _SHOWN_TOKENS, _SHOWN_FILES = 3, 20, 50
_SENTENCE_ENDS = {"line": r"[\r\n]+", "paragraph": r"\n\s*\n"}


class _Reader:
    """Tokenizes samples as a run would, word lists included, without compiling anything."""

    def __init__(self, run: RunSettings, samples: list[Sample]) -> None:
        batches = [batch for sample in samples for file in sample.files for batch in file.batches]
        kinds = {"token lists" if batch.holds_token_lists else "text" for batch in batches}
        self._tokenizer: Tokenizer = make_tokenizer(run.tokenizer)
        self._filter = WordFilter(*word_lists(run.corpus), query_tokenizer(self._tokenizer, kinds))
        self.holds_token_lists = "token lists" in kinds
        self.seen, self.lone, self.has_pairs = 0, 0, False

    def tokens(self, batch: Batch, ledger: Ledger, context: str = "record") -> pa.Array:
        """Also counts how the tokens fall into sentences, which `context` ends."""
        items = batch.items
        if not batch.holds_token_lists:
            sentences = (
                pc.split_pattern_regex(items, _SENTENCE_ENDS[context]).flatten() if context != "record" else items
            )
            items = self._tokenizer.tokenize(sentences)
        tokens, sentence = items.flatten().fill_null(""), pc.list_parent_indices(items).to_numpy()
        is_filled, fits = pc.not_equal(tokens, ""), pc.less_equal(pc.binary_length(tokens), TOKEN_BYTES)
        ledger.drop(LONG_TOKEN, fits.false_count)
        is_kept = pc.and_(pc.and_(is_filled, fits), self._filter.allows(tokens))
        # A record's several fields are one sentence, which is not worked out here.
        is_whole = context != "record" or not (batch.follows == NEW_FIELD).any()
        self.seen += is_filled.true_count
        self.lone += is_whole * int(np.count_nonzero(np.bincount(sentence[flags(is_filled)]) == 1))
        self.has_pairs |= not is_whole or bool((np.bincount(sentence[flags(is_kept)]) > 1).any())
        return tokens.filter(is_kept)

    def first_lines(self, batch: Batch) -> list[list[str]]:
        items = batch.items[:_SHOWN_LINES]
        if not batch.holds_token_lists:
            starts = (text.as_buffer()[:20_000].to_pybytes().decode(errors="ignore") for text in items)
            lines = [line for text in starts for line in text.splitlines() if line.strip()]
            items = pa.array(lines[:_SHOWN_LINES], items.type)
        aside = copy(self)  # so that these lines are not counted again
        shown = [aside.tokens(Batch.of_documents(items[at : at + 1]), Ledger()) for at in range(len(items))]
        return [tokens[:_SHOWN_TOKENS].to_pylist() for tokens in shown if len(tokens)]


def _frequent_words(tokens: list[pa.Array], min_count: int, share: float = 1.0) -> int:
    """How many words reach `min_count` in that share of the tokens."""
    joined = pa.chunked_array(tokens, pa.large_string())
    counts = pc.value_counts(joined[: round(share * len(joined))]).field("counts")
    return pc.greater_equal(counts, min_count).true_count


def _vocabulary(tokens: list[pa.Array], total: float, min_count: int) -> int:
    """By Heaps' law, words = k * tokens ** growth, fitted to the whole sample and its first half."""
    words, half = _frequent_words(tokens, min_count), _frequent_words(tokens, min_count, 0.5)
    growth = min(np.log2(max(words, 1) / max(half, 1)), 1.0)
    return round(words * (total / max(sum(map(len, tokens)), 1)) ** growth)


def _size(tokens: list[pa.Array], total: float, vocab: VocabularySettings) -> int:
    filled = vocab.min_size and min(vocab.min_size, _vocabulary(tokens, total, 1))
    return min(max(_vocabulary(tokens, total, vocab.min_count), filled), vocab.max_size or round(total))


def _cost(files: list[InputFile]) -> int:
    return sum(Extent(file, 0, file.size).text_bytes for file in files)


def _describe(source: Source, sample: Sample, reader: _Reader, tokens: list[pa.Array]) -> Record:
    """The source as `wv check` shows it. Adds the sample's tokens to `tokens`."""
    estimate = 0.0
    for file in sample.files:
        found = [reader.tokens(batch, sample.ledger, source.reading.context) for batch in coalesced(file.batches)]
        estimate += sum(map(len, found)) / file.share
        tokens += found
    sample.ledger.judge(str(source), source.reading.max_damaged)
    if sample.is_whole:
        source.require_content(sample.ledger, estimate > 0)
    estimate *= _cost(source.files) / max(_cost([one.file for one in sample.files]), 1)
    sample.ledger.pass_over(source.passed_over)
    formats = {one.file: one.format for one in sample.files}
    with_text = [one for one in sample.files if one.batches]
    return {
        "file_count": len(source.files),
        "bytes": sum(file.size for file in source.files),
        "files": [{"path": str(f), "bytes": f.size, "format": formats.get(f)} for f in source.files[:_SHOWN_FILES]],
        "weight": source.weight,
        "tokens": round(estimate * source.weight),
        "samples": [line for one in with_text[:3] for line in reader.first_lines(one.batches[0])],
        **sample.ledger.to_record(),
    }


def _require_pairs(reader: _Reader, sources: list[Source], samples: list[Sample]) -> None:
    for source, sample in zip(sources, samples, strict=True):
        if source.reading.group_by and (not sample.is_whole or sum(len(file.batches) for file in sample.files) > 1):
            return  # a group's events may lie in several batches
    require_sentences(reader.lone / max(reader.seen, 1), reader.holds_token_lists)
    if not reader.has_pairs and all(sample.is_whole for sample in samples):
        raise UserError(
            "No line keeps two words, so there is no training pair. Check corpus.drop_words and keep_words."
        )


def survey(run: RunSettings) -> Record:
    """The sources with some of their tokens, and the sizes to expect before de-duplication, phrases and BPE."""
    sources = list_sources(run.corpus, Location.of(run.out))
    budget = max(_SAMPLE_BYTES // len(sources), 4 * BLOCK_BYTES)
    samples = [take_sample(source, 1000, 4 * BLOCK_BYTES, budget) for source in sources]
    reader, tokens = _Reader(run, samples), list[pa.Array]()
    described = [_describe(source, sample, reader, tokens) for source, sample in zip(sources, samples, strict=True)]
    total = sum(source["tokens"] for source in described)
    _require_pairs(reader, sources, samples)
    sizes = {name: _size(tokens, total, model.vocabulary(run.vocab)) for name, model in run.models.items()}
    # Each version holds its vectors as Parquet and as NumPy, and the state that training goes on from.
    models = {}
    for name, model in run.models.items():
        memory = model.memory_bytes(sizes[name])
        models[name] = {"memory_bytes": memory, "disk_bytes": memory + 8 * sizes[name] * model.dim}
    return {
        "sources": described,
        "read_all": all(sample.is_whole for sample in samples),
        "tokens": total,
        "vocabulary": max(sizes.values()),
        "shard_bytes": round(total * _SHARD_BYTES_PER_TOKEN),
        "models": models,
    }


def fewest_words(run: RunSettings) -> int:
    """A size that the vocabulary is sure to reach, from the first few megabytes."""
    weights = [source.weight for source in run.corpus.all_sources()]
    if run.phrases or run.bpe or run.corpus.deduplicate != "none" or min(weights) < 1:
        return 1
    samples = [take_sample(list_sources(run.corpus, Location.of(run.out))[0], 100, BLOCK_BYTES, 2 * BLOCK_BYTES)]
    reader = _Reader(run, samples)
    tokens = [reader.tokens(batch, Ledger()) for file in samples[0].files for batch in file.batches]
    # Half of the sample is left aside, for what evaluation may hold out of the corpus.
    words = _frequent_words(tokens, run.vocab.min_count, 0.5)
    return max(1, min(words, run.vocab.max_size or words))


def require_room(run: RunSettings) -> None:
    """Refuse a model that is sure not to fit in memory. The input is read only if that could show it."""
    most = min(2 * BLOCK_BYTES // run.vocab.min_count, 300_000, run.vocab.max_size or 1 << 31)
    if any(model.memory_bytes(most) > memory_limit() for model in run.models.values()):
        words = fewest_words(run)
        for name, model in run.models.items():
            require_memory(name, model, words)
