"""A whole run: its file, its plan, and carrying the plan out on any `Runner`."""
