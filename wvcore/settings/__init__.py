"""The run file: its sections, their limits, and how it is read."""
