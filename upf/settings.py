"""Checks of arguments, seeds, memory and progress: what every long job needs before it starts."""

import time
from collections.abc import Iterator
from itertools import count, islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from upf.errors import SettingError, TooLargeError
from upf.linalg import Array

Seed = int | np.random.Generator | None

_ALWAYS_FITS = 2**28
_PATIENCE_SECONDS = 3.0


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int. A float such as 1e6 is accepted if it is whole."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise SettingError(f"{name} must be a whole number, at least {least}; got {value!r}.")
    return int(value)


def fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise SettingError(f"{name} must be a number from 0 to 1; got {value!r}.")
    return float(value)


def finite_array(name: str, value: Any, most_axes: int) -> Array:
    """A float copy of `value` with one to `most_axes` axes."""
    try:
        array = np.array(value, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise SettingError(f"{name} must hold numbers; got {value!r}.") from None
    if array.ndim > most_axes or array.size == 0:
        kind = "a number or a list of numbers" if most_axes == 1 else "a number or a matrix"
        raise SettingError(f"{name} must be {kind}; got shape {array.shape}.")
    if not np.isfinite(array).all():
        raise SettingError(f"{name} must be finite; got {value!r}.")
    return array


def fixed_seed(seed: Seed) -> int:
    """An integer from which a job can be repeated, whatever kind of seed was given."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return whole_number("seed", seed, least=0)


def generator(seed: Seed, purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that simulating and filtering with one seed share no draw."""
    return np.random.Generator(np.random.SFC64([fixed_seed(seed), *purpose.encode()]))


def require_memory(floats: float, job: str) -> None:
    needed = 8 * floats
    if needed < _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if needed > free:
        raise TooLargeError(
            f"{job} would need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "is free. Make the job smaller, or split it."
        )


def counted(total: int | None, label: str, show: bool) -> Iterator[int]:
    """0, 1, 2, ... up to `total`, with a progress bar once the loop has taken a few seconds."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    numbers = islice(count(), total)
    for done in numbers:
        yield done
        if show and time.monotonic() > deadline:
            from tqdm import tqdm

            yield from tqdm(numbers, label, total=total, initial=done + 1, leave=False)
