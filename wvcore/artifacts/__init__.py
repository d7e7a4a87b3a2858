"""Trained models as immutable versions."""
