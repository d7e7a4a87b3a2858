"""The stages that make a corpus from the user's input."""

from wvcore.core import Location
from wvcore.core.output_folder import STAGE_MANIFEST
from wvcore.corpus.input.limits import BLOCK_BYTES
from wvcore.corpus.input.preview import take_sample
from wvcore.corpus.input.settings import CorpusSettings
from wvcore.corpus.input.sources import list_sources
from wvcore.corpus.shards.corpus_stage import CorpusStage
from wvcore.corpus.tokenizing.from_files import TokenizeStage
from wvcore.corpus.transforms.duplicates import DeduplicateStage
from wvcore.corpus.transforms.source_weights import WeightStage
from wvcore.corpus.transforms.word_lists import WordListStage, word_lists
from wvcore.text.settings import TokenizerSettings, make_tokenizer


def corpus_stage(out: Location, corpus: CorpusSettings, tokenizer: TokenizerSettings) -> CorpusStage:
    """List the input and return the corpus's last stage. What can be seen cheaply to be wrong is refused here."""
    sources = list_sources(corpus, out)
    tokenized = TokenizeStage(out, sources, make_tokenizer(tokenizer))
    if not (tokenized.location / STAGE_MANIFEST).exists():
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
