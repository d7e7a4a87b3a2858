"""What compiled kernels are built from: the decorators, raw memory, SIMD, random numbers and string tables."""

from wvcore.kernels.jit import inlined, kernel
from wvcore.kernels.memory import address, pointer, prefetch
