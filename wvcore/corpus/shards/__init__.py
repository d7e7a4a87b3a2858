"""Token shards: the tokenized corpus as Parquet, independent of any vocabulary."""

from wvcore.corpus.shards.corpus_stage import CorpusStage, corpus_record, derived_record, packs_listed
from wvcore.corpus.shards.fragments import Fragments, offsets_of
from wvcore.corpus.shards.packs import Pack, Shard, pack_location
from wvcore.corpus.shards.writer import PackWriter
