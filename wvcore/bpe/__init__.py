"""The stages that learn BPE merges and split token shards into pieces."""
