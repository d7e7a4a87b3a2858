"""The stages that find phrases in token shards and join them."""
