"""Skip-gram, CBOW and fastText: one pass over windows, and one update step."""
