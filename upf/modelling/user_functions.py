"""Calling a user's function on a batch, and checking that it treats each column on its own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from upf._support.arrays import Array
from upf._support.fast import pieces, too_long
from upf._support.tables import unmasked
from upf.errors import Error, ModelError
from upf.inputs import Step

_ADVICE = (
    "It gets arrays of shape (dimension, M), one column per point, and must return one row per "
    "output, as an array or a tuple. Use NumPy functions, np.where in place of `if`, and axis=0 "
    "in sums and norms."
)
_HINTS = {
    "positional argument": "The forms are fn(x, u) if Additive, fn(x, u, noise) if NonAdditive, "
    "fn(x, u, rng) for a Sampler, and logpdf(y, x, u). A noise or a matrix is a function of u "
    "alone; for noise that depends on the state, use NonAdditive.",
    "to dtype('int64')": "States are floats, so give a count as x[0].astype(int).",
    "broadcast": "x has one column per point, so a constant vector must be a column: v[:, None].",
    "m8[": "Turn time differences into numbers first, with .dt.total_seconds().",
    "'Step'": "u is not an array: read an input as u.name, and the step as u.k. A noise or a "
    "matrix is a function of u alone; for noise that depends on the state, use NonAdditive.",
}


def guarded(name: str, fn: Callable[..., Any], *arguments: Any, usage: str = _ADVICE) -> Any:
    try:
        return fn(*arguments)
    except Error:
        raise
    except Exception as error:
        said = f"{type(error).__name__}: {error}"
        advice = next((hint for sign, hint in _HINTS.items() if sign in said), usage)
        raise ModelError(f"The {name} raised {said.rstrip('. ')}. {advice}") from error


def as_rows(name: str, value: Any, count: int, rows: int | None) -> Array:
    """A function's output as an array of shape `(rows, count)`."""
    try:
        if isinstance(value, (tuple, list)):
            output = np.empty((len(value), count))
            for place, row in enumerate(value):
                output[place] = row if type(row) is np.ndarray else unmasked(row)
        else:
            output = value if type(value) is np.ndarray else np.asarray(unmasked(value))
            if output.dtype != np.float64:
                output = output.astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise ModelError(f"The {name} did not return rows of real numbers. {_ADVICE}") from error
    shape = output.shape
    if output.ndim == 1:
        output = output[None]
    if output.ndim != 2 or output.shape[1] != count or rows not in (None, len(output)):
        wanted = f"({'outputs' if rows is None else rows}, {count})"
        raise ModelError(f"The {name} returned shape {shape}, not {wanted}. {_ADVICE}")
    return output


def evaluate(name: str, fn: Callable[..., Any], rows: int | None, *arguments: Any) -> Array:
    """`fn` on arrays of shape `(dimension, ...)`, which it sees flattened to two axes."""
    batch = arguments[0].shape[1:]
    flat: list[Any] = [
        each if type(each) is Step else each.reshape(len(each), -1) for each in arguments
    ]
    count = math.prod(batch)
    if not too_long(count):
        output = as_rows(name, guarded(name, fn, *flat), count, rows)
    else:
        for part in pieces(count):
            cut = (each if type(each) is Step else each[:, part] for each in flat)
            piece = evaluate(name, fn, rows, *cut)
            if part.start == 0:
                output, rows = np.empty((len(piece), count)), len(piece)
            output[:, part] = piece
    return output.reshape(len(output), *batch)


def probe(name: str, fn: Callable[..., Array], *arrays: Array) -> Array:
    """Run `fn` on a few columns, together and apart, to catch faults that would be silent."""
    copies = [array.copy() for array in arrays]
    together = fn(*copies).copy()
    if not all(_close(copy, array) for copy, array in zip(copies, arrays, strict=True)):
        raise ModelError(f"The {name} changes its arguments in place. Work on x.copy() instead.")
    if not _close(together, fn(*copies)):
        raise ModelError(
            f"The {name} gave two answers to the same question, so it draws its own noise or "
            "keeps a state. Take the randomness out, and describe it in the equation's noise."
        )
    ends = [fn(*(array[:, [column]] for array in arrays)) for column in (0, -1)]
    if not _close(together[:, [0, -1]], np.hstack(ends)):
        raise ModelError(
            f"The {name} mixes particles: its answer for one column depends on the others. "
            "Look for np.linalg.norm, sum, mean or max without axis=0."
        )
    return together


def _close(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    size = np.where(np.isfinite(a), np.abs(a), 0).max(axis=1, keepdims=True)
    return bool(((a == b) | (np.abs(a - b) <= 1e-9 * size) | (np.isnan(a) & np.isnan(b))).all())
