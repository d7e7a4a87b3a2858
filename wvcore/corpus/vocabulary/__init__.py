"""Exact word counts, and the sampling tables that follow from them."""
