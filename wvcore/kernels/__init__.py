"""Numerical building blocks: SIMD, random numbers and string tables for Numba, and exact search in NumPy."""
