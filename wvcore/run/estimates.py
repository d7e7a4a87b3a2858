"""What a run will hold, judged from a sample of its input."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvcore.core import Location, Record
from wvcore.core.machine import memory_limit
from wvcore.corpus.input.batch import Batch, coalesced
from wvcore.corpus.input.extents import Extent
from wvcore.corpus.input.ledger import Ledger
from wvcore.corpus.input.limits import BLOCK_BYTES, LONG_TOKEN, TOKEN_BYTES
from wvcore.corpus.input.listing import InputFile
from wvcore.corpus.input.preview import Sample, take_sample
from wvcore.corpus.input.sources import Source, list_sources
from wvcore.corpus.tokenizing.packing import query_tokenizer, require_sentences
from wvcore.corpus.transforms.word_lists import WordFilter, word_lists
from wvcore.run.settings import RunSettings
from wvcore.text.settings import make_tokenizer
from wvcore.text.tokenizer import Tokenizer
from wvcore.training.interface import require_memory

_SAMPLE_BYTES = 1 << 25
_SHARD_BYTES_PER_TOKEN = 2.5
_SHOWN_LINES, _SHOWN_TOKENS, _SHOWN_FILES = 3, 20, 50
_JUDGED_LINES = 2000


class _Reader:
    """Tokenizes samples as a run would, word lists included, without compiling anything."""

    def __init__(self, run: RunSettings, samples: list[Sample]) -> None:
        batches = [batch for sample in samples for file in sample.files for batch in file.batches]
        kinds = {"token lists" if batch.holds_token_lists else "text" for batch in batches}
        self._tokenizer: Tokenizer = make_tokenizer(run.tokenizer)
        self._filter = WordFilter(*word_lists(run.corpus), query_tokenizer(self._tokenizer, kinds))

    def tokens(self, batch: Batch, ledger: Ledger) -> pa.Array:
        tokens = (batch.items if batch.holds_token_lists else self._tokenizer.tokenize(batch.items)).flatten()
        tokens = tokens.filter(pc.not_equal(tokens, ""))
        fits = pc.less_equal(pc.binary_length(tokens), TOKEN_BYTES)
        ledger.drop(LONG_TOKEN, fits.false_count)
        return tokens.filter(pc.and_(fits, self._filter.allows(tokens)))

    def line_lengths(self, batch: Batch) -> np.ndarray:
        """The tokens in each of the first lines of a batch of text."""
        lines = pc.split_pattern_regex(batch.items[:_JUDGED_LINES], r"[\r\n]+", max_splits=_JUDGED_LINES).flatten()
        return self._tokenizer.tokenize(lines[:_JUDGED_LINES]).value_lengths().to_numpy()

    def first_lines(self, batch: Batch) -> list[list[str]]:
        items = batch.items[:_SHOWN_LINES]
        if not batch.holds_token_lists:
            starts = (text.as_buffer()[:20_000].to_pybytes().decode(errors="ignore") for text in items)
            lines = [line for text in starts for line in text.splitlines() if line.strip()]
            items = pa.array(lines[:_SHOWN_LINES], items.type)
        shown = [self.tokens(Batch.of_documents(items[at : at + 1]), Ledger()) for at in range(len(items))]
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


def _cost(files: list[InputFile]) -> int:
    return sum(Extent(file, 0, file.size).text_bytes for file in files)


def _describe(source: Source, sample: Sample, reader: _Reader, tokens: list[pa.Array]) -> Record:
    """The source as `wv check` shows it. Adds the sample's tokens to `tokens`."""
    estimate = 0.0
    for file in sample.files:
        found = [reader.tokens(batch, sample.ledger) for batch in coalesced(file.batches)]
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


def survey(run: RunSettings) -> Record:
    """The sources with some of their tokens, and the sizes to expect before de-duplication, phrases and BPE."""
    sources = list_sources(run.corpus, Location.of(run.out))
    budget = max(_SAMPLE_BYTES // len(sources), 4 * BLOCK_BYTES)
    samples = [take_sample(source, 1000, 4 * BLOCK_BYTES, budget) for source in sources]
    reader, tokens = _Reader(run, samples), list[pa.Array]()
    described = [_describe(source, sample, reader, tokens) for source, sample in zip(sources, samples, strict=True)]
    total = sum(source["tokens"] for source in described)
    batches = [*coalesced(batch for sample in samples for file in sample.files for batch in file.batches)]
    if all(one.reading.context == "line" for one in sources) and not any(one.holds_token_lists for one in batches):
        lengths = np.concatenate([[], *map(reader.line_lengths, batches)])
        require_sentences(np.count_nonzero(lengths == 1) / max(lengths.sum(), 1))
    words = min(_vocabulary(tokens, total, run.vocab.min_count), run.vocab.max_size or total)
    # Each version holds its vectors as Parquet and as NumPy, and the state that training goes on from.
    models = {}
    for name, model in run.models.items():
        memory = model.memory_bytes(words)
        models[name] = {"memory_bytes": memory, "disk_bytes": memory + 8 * words * model.dim}
    return {
        "sources": described,
        "read_all": all(sample.is_whole for sample in samples),
        "tokens": total,
        "vocabulary": words,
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
