"""Random numbers, which are about half the cost of a bootstrap filter, drawn quickly."""

from typing import Any

import numpy as np
from numpy.random import BitGenerator, Generator

from upf.linalg import Array

_BULK = 2**14


class StockedGenerator(Generator):
    """A generator that makes normal draws in bulk, and hands them out a few at a time."""

    def __init__(self, bit_generator: BitGenerator, stock: Array | None = None) -> None:
        super().__init__(bit_generator)
        self.stock = np.empty(0) if stock is None else stock

    def __reduce__(self) -> tuple[Any, ...]:
        return StockedGenerator, (self.bit_generator, self.stock)


def standard_normal(rng: Generator, rows: int, count: int) -> Array:
    size = rows * count
    if size >= _BULK:
        return _polar(rng, size).reshape(rows, count)
    if not isinstance(rng, StockedGenerator):
        return rng.standard_normal((rows, count))
    if len(rng.stock) < size:
        rng.stock = _polar(rng, min(32 * size, 2 * _BULK))
    drawn, rng.stock = rng.stock[:size], rng.stock[size:]
    return drawn.reshape(rows, count)


def _polar(rng: Generator, size: int) -> Array:
    """Marsaglia's polar method: exact, and on long arrays quicker than NumPy's own sampler."""
    draws, filled = np.empty(size + 2 * _BULK), 0
    while filled < size:
        pairs = rng.random((2, min(_BULK, 32 + 2 * (size - filled) // 3)))
        pairs -= 0.5 - 2.0**-54  # centred between two possible draws, so never zero
        square = np.square(pairs[0])
        square += np.square(pairs[1])
        (inside,) = (square < 0.25).nonzero()
        square = square.take(inside)
        stretch = np.sqrt(-2 * np.log(4 * square) / square)
        for side in pairs:
            np.multiply(side.take(inside), stretch, out=draws[filled : filled + len(inside)])
            filled += len(inside)
    return draws[:size]


def standard_gamma(rng: Generator, shape: float, count: int) -> Array:
    """One row of Gamma draws. A small whole shape is a sum of exponentials, which is quicker."""
    if shape in (1, 2, 3, 4):
        return rng.standard_exponential((int(shape), count)).sum(axis=0, keepdims=True)
    return rng.standard_gamma(shape, (1, count))
