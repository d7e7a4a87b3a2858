"""The stages that make a corpus from the user's input."""

from collections.abc import Iterable, Sequence

from wvcore.corpus.in_memory import MemoryStage
from wvcore.corpus.sources import list_sources, make_tokenizer
from wvcore.corpus.tokenizing import TokenizeStage
from wvcore.settings.corpus import CorpusSettings, TokenizerSettings
from wvcore.shards.stages import CorpusStage
from wvcore.storage.location import Location


def corpus_stage(out: Location, corpus: CorpusSettings, tokenizer: TokenizerSettings) -> CorpusStage:
    """List the input and return the corpus's last stage. What can be seen cheaply to be wrong is refused here."""
    return TokenizeStage(out, list_sources(corpus, out), make_tokenizer(tokenizer))


def memory_stage(
    out: Location, texts: Iterable[str] | Iterable[Sequence[str | int]], tokenizer: TokenizerSettings
) -> CorpusStage:
    """A stage whose `build` consumes `texts` once, in this process. Each item is a document."""
    return MemoryStage(out, texts, make_tokenizer(tokenizer))
