"""Turning text into packs of token shards."""
