"""The pieces that compiled kernels are built from."""
