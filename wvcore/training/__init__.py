"""What every trainer shares: the outer loop, its input and its checkpoints."""
