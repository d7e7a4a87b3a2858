"""A truncated SVD of the positive, shifted PMI matrix."""
