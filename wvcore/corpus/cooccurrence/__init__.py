"""Exact counts of how often each word has each other word in its window."""
