"""Token shards: the tokenized corpus as Parquet, independent of any vocabulary."""
