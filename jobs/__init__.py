"""Runs the library's stages on Spark."""
