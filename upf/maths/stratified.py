"""Draws that are spread more evenly than independent ones, so that moments do not wander."""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import box_muller


@cache
def _irrational_steps(dimensions: int) -> Array:
    """Steps of which no two nearly resonate, as h a + k b ≈ a whole number would for small h and k.

    Points would then lie along a curve. Each step is the square root that keeps furthest from that.
    """
    candidates = np.sqrt(np.arange(2, 1000 + 4 * dimensions)) % 1
    h, k = np.arange(1, 25)[:, None, None], np.arange(-24, 25)[:, None]
    steps, clearance = [(5**0.5 - 1) / 2], np.full(len(candidates), np.inf)
    while len(steps) < dimensions:
        sums = h * candidates + k * steps[-1]
        misses = abs(sums - np.rint(sums)) * h * np.maximum(abs(k), 1)
        clearance = np.minimum(clearance, misses.min(axis=(0, 1)))
        steps.append(candidates[clearance.argmax()])
    return np.array(steps[:dimensions])[:, None, None]


def even_normals(rank: int, runs: int, size: int, rng: Generator) -> Array:
    """Standard normals `(rank, runs × size)`, of which any stretch of columns is evenly spread.

    They are a randomly shifted Kronecker sequence, put through the Box-Muller transform.
    """
    pairs = (rank + 1) // 2
    # Three steps may still resonate. Changing the later ones keeps that from being a fixed bias.
    pool = 2 * pairs + 8 if pairs > 1 else 2
    chosen = np.append([0, 1], 2 + rng.permutation(pool - 2))[: 2 * pairs]
    steps = (2**32 * _irrational_steps(pool)[chosen]).astype(np.uint32)
    shifts = rng.integers(2**32, size=(2 * pairs, runs, 1), dtype=np.uint32)
    # Whole numbers wrap round by themselves.
    wrapped = (steps * np.arange(size, dtype=np.uint32) + shifts).reshape(2 * pairs, runs * size)
    uniforms = (wrapped.astype(np.float32) + 0.5) * 2.0**-32
    z = np.empty((pairs, 2, runs * size))
    box_muller(uniforms[::2], uniforms[1::2], out=z.swapaxes(0, 1))
    return z.reshape(2 * pairs, runs * size)[:rank]


def widening(rank: int) -> float:
    """Draws this much wider reach the tails, for a small loss of ESS in any dimension."""
    return 1 + 0.4 / math.sqrt(rank)


def whitened(z: Array, sizes: Indices, chosen: Mask, weights: Array | float = 1.0) -> Array:
    """z with mean 0 and covariance I exactly, in each chosen group of adjacent columns."""
    chosen, sizes = (
        (chosen & (sizes > np.count_nonzero(z.any(axis=1)) + 1))[sizes > 0],
        sizes[sizes > 0],
    )
    if not chosen.any():
        return z
    z, starts = np.vstack([np.ones(z.shape[1]), z]), sizes.cumsum() - sizes
    weights = weights / np.add.reduceat(weights * z[0], starts).repeat(sizes)
    # Gram-Schmidt, in every group at once. The row of ones takes out the means.
    for i, row in enumerate(z):
        overlaps = np.add.reduceat(z[i:] * (weights * row), starts, axis=1)
        length = np.where(chosen & (overlaps[0] > 1e-6), np.sqrt(overlaps[0]), np.inf)
        z[i + 1 :] -= (overlaps[1:] / length**2).repeat(sizes, axis=1) * row
        row /= np.where(length < np.inf, length, 1).repeat(sizes)
    return z[1:]


def systematic_draws(weights: Array, owner: Indices, sizes: Indices, rng: Generator) -> Indices:
    """`sizes[g]` indices from each group g of weights, where `owner` is sorted and names groups."""
    cdf = (weights / np.bincount(owner, weights)[owner]).cumsum()
    group = np.arange(len(sizes)).repeat(sizes)
    place = np.arange(len(group)) - (sizes.cumsum() - sizes)[group]
    # The margin keeps rounding in the running total from reaching into a neighbouring group.
    offsets = rng.uniform(1e-6, 1 - 1e-6, len(sizes))
    ends = cdf[np.bincount(owner).cumsum() - 1]
    return np.searchsorted(cdf, ends[group] - 1 + (place + offsets[group]) / sizes[group])
