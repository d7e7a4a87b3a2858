"""Scoring a model: on labelled word pairs and analogies, and on held-out documents."""
