"""What the counts behind a model say, and how closely the model follows them."""
