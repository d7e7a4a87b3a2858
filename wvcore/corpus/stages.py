"""The stages that make a corpus from the user's input."""

from collections.abc import Iterable, Sequence

from wvcore.corpus.derived import WeightStage, WordListStage, word_lists
from wvcore.corpus.duplicates import DeduplicateStage
from wvcore.corpus.in_memory import MemoryStage
from wvcore.corpus.limits import BLOCK_BYTES
from wvcore.corpus.sampling import take_sample
from wvcore.corpus.sources import list_sources, make_tokenizer
from wvcore.corpus.tokenizing import TokenizeStage
from wvcore.settings.corpus import CorpusSettings, TokenizerSettings
from wvcore.shards.stages import CorpusStage
from wvcore.storage.location import Location
from wvcore.storage.stage import MANIFEST


def corpus_stage(out: Location, corpus: CorpusSettings, tokenizer: TokenizerSettings) -> CorpusStage:
    """List the input and return the corpus's last stage. What can be seen cheaply to be wrong is refused here."""
    sources = list_sources(corpus, out)
    tokenized = TokenizeStage(out, sources, make_tokenizer(tokenizer))
    if not (tokenized.location / MANIFEST).exists():
        for source in sources:
            take_sample(source, files=8, file_bytes=1, total_bytes=BLOCK_BYTES)
    stage: CorpusStage = tokenized
    if corpus.deduplicate != "none":
        stage = DeduplicateStage(stage, corpus.deduplicate)
    if any(lists := word_lists(corpus)):
        stage = WordListStage(stage, *lists)
    if any(source.weight != 1 for source in sources):
        stage = WeightStage(stage, tokenized, [source.weight for source in sources])
    return stage


def memory_stage(
    out: Location, texts: Iterable[str] | Iterable[Sequence[str | int]], tokenizer: TokenizerSettings
) -> CorpusStage:
    """A stage whose `build` consumes `texts` once, in this process. Each item is a document."""
    return MemoryStage(out, texts, make_tokenizer(tokenizer))
