"""Scoring a model: on labelled words, sentences and searches, and on held-out documents and items."""
