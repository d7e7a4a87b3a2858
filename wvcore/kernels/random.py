"""Random numbers for kernels: a pure function of a seed and a counter, so no state is shared or saved."""

import hashlib
import struct

import numpy as np

from wvcore.kernels.jit import inlined, kernel

_SHIFT = np.uint64(32)


def seeds(*path: int) -> tuple[int, ...]:
    """Four unrelated seeds for a path such as (seed, epoch, unit). Seeding NumPy's generators holds the lock longer."""
    return struct.unpack("<4q", hashlib.blake2b(repr(tuple(map(int, path))).encode(), digest_size=32).digest())


@inlined
def random_bits(seed: int, counter: int) -> np.uint64:
    """SplitMix64's output at position `counter` of the stream that starts at `seed`."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def below(bits: np.uint64, bound: int) -> int:
    """An integer from 0 to bound - 1, from the high half of `bits`."""
    return int(np.int64(((bits >> _SHIFT) * np.uint64(bound)) >> _SHIFT))


@kernel
def permute(seed: int, order: np.ndarray) -> None:
    """Fill `order` with a random permutation of its indices."""
    for index in range(len(order)):
        other = below(random_bits(seed, index), index + 1)
        order[index] = order[other]
        order[other] = index


def thresholds(probabilities: np.ndarray) -> np.ndarray:
    """uint32 t such that 32 random bits are at most t with the given probability."""
    return np.clip(np.ceil(probabilities * 2.0**32) - 1, 0, 2**32 - 1).astype(np.uint32)


@kernel
def _pair_columns(heights: np.ndarray, aliases: np.ndarray, stack: np.ndarray) -> None:
    """Vose's method: top up each short column from a tall one. The stack's two ends hold the two kinds."""
    short, tall = 0, len(heights)
    for column in range(len(heights)):
        if heights[column] < 1:
            stack[short] = column
            short += 1
        else:
            tall -= 1
            stack[tall] = column
    while short > 0 and tall < len(heights):
        short -= 1
        taker, giver = stack[short], stack[tall]
        aliases[taker] = giver
        heights[giver] -= 1 - heights[taker]
        if heights[giver] < 1:
            stack[short] = giver
            short += 1
            tall += 1


def alias_table(probabilities: np.ndarray) -> np.ndarray:
    """uint32 [n, 2] of (threshold, alias), for drawing from any distribution with one lookup."""
    heights = probabilities * (len(probabilities) / probabilities.sum())
    aliases = np.arange(len(heights), dtype=np.uint32)
    _pair_columns(heights, aliases, np.empty(len(heights), np.int64))
    return np.column_stack([thresholds(heights), aliases])


@kernel
def draw(table: np.ndarray, seed: int, draws: np.ndarray) -> None:
    """Fill `draws` from an alias table."""
    for index in range(len(draws)):
        bits = random_bits(seed, index)
        column = np.uint32(below(bits, len(table)))
        alias = table[column, 1]
        # Arithmetic in place of a branch that no processor could predict.
        draws[index] = alias + (np.int64(column) - alias) * (np.uint32(bits) <= table[column, 0])
