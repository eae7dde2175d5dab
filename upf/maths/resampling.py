"""Importance weights, and four ways to trade them for copies of particles.

A scheme takes weights `(runs, N)`, which need not sum to one, and returns each new particle's
parent within its run, `(runs, N)`. All four give particle i on average `N w[i]` copies.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from upf._support.arrays import Array, Indices
from upf._support.fast import search_strata
from upf._support.seeds import Seed
from upf.errors import SettingError

Scheme = Callable[[Array, Generator], Indices]

# Far below any weight that counts, and far above the subnormal numbers that slow `exp` down.
_NEGLIGIBLE_LOG_WEIGHT = -200.0


def relative_weights(log_weights: Array) -> Array:
    """Weights from log weights whose largest is near zero."""
    if log_weights.flat[lowest := log_weights.argmin()] < _NEGLIGIBLE_LOG_WEIGHT:
        floored = log_weights.clip(_NEGLIGIBLE_LOG_WEIGHT, np.inf)
        np.exp(floored, out=floored)
        # What was raised to the floor weighs exactly nothing.
        floored -= floored.flat[lowest]
        return floored
    return np.exp(log_weights)


def normalise(log_weights: ArrayLike) -> Array:
    """Weights that sum to one along the last axis, however small their logs are."""
    logs = np.asarray(log_weights, dtype=float)
    largest = logs.max(axis=-1, keepdims=True)
    if not np.isfinite(largest).all():
        raise SettingError("The log weights hold NaN or +inf, or every weight is zero.")
    weights = np.exp(logs - largest)
    return weights / weights.sum(axis=-1, keepdims=True)


def ess(weights: ArrayLike) -> Array:
    """The effective sample size along the last axis. The weights need not sum to one."""
    w = np.asarray(weights, dtype=float)
    return w.sum(axis=-1) ** 2 / np.vecdot(w, w)


def systematic(weights: Array, rng: Generator) -> Indices:
    """The inverse CDF at the evenly spaced points (j + U) / N, with one uniform U for them all."""
    return search_strata(weights, rng.random((len(weights), 1)), weights.shape[1])


def stratified(weights: Array, rng: Generator) -> Indices:
    """The inverse CDF at the points (j + U_j) / N, each with its own uniform."""
    return search_strata(weights, rng.random(weights.shape), weights.shape[1])


def multinomial(weights: Array, rng: Generator) -> Indices:
    """N independent draws."""
    return _repeated(rng.multinomial(weights.shape[1], weights / weights.sum(1, keepdims=True)))


def residual(weights: Array, rng: Generator) -> Indices:
    """The whole part of each `N w[i]` for certain, and independent draws for the rest."""
    count = weights.shape[1]
    rest = weights * (count * (1 + 1e-15) / weights.sum(axis=1, keepdims=True))
    certain = rest.astype(np.intp)
    rest -= certain
    rest /= np.maximum(rest.sum(axis=1, keepdims=True), 1e-300)
    return _repeated(certain + rng.multinomial(count - certain.sum(axis=1), rest))


def _repeated(copies: Indices) -> Indices:
    """Each particle's index, as many times as it has copies."""
    indices = np.broadcast_to(np.arange(copies.shape[1]), copies.shape)
    return indices.repeat(copies.ravel()).reshape(copies.shape)


SCHEMES: dict[str, Scheme] = {
    scheme.__name__: scheme for scheme in (systematic, stratified, residual, multinomial)
}


def scheme_from(choice: str | Scheme) -> Scheme:
    if callable(choice):
        return partial(_checked, choice)
    if not isinstance(choice, str) or choice not in SCHEMES:
        raise SettingError(
            f"resampling must be one of {', '.join(SCHEMES)}, or a function; got {choice!r}."
        )
    return SCHEMES[choice]


def _checked(scheme: Scheme, weights: Array, rng: Generator) -> Indices:
    """A user's scheme gets weights that sum to one, and must return indices."""
    chosen = np.array(scheme(weights / weights.sum(axis=1, keepdims=True), rng))
    legal = chosen.shape == weights.shape and chosen.dtype.kind in "iu"
    if not (legal and chosen.min() >= 0 and chosen.max() < weights.shape[1]):
        raise SettingError(
            f"The resampling function must return whole numbers of shape {weights.shape}: for "
            f"each run and new particle, a parent from 0 to {weights.shape[1] - 1}."
        )
    return chosen.astype(np.intp)


def ancestors(scheme: Scheme, weights: Array, rng: Generator) -> Indices:
    """Each new particle's parent, as an index into all runs' particles laid end to end."""
    runs, count = weights.shape
    chosen = scheme(weights, rng)
    if runs > 1:
        chosen += count * np.arange(runs)[:, None]
    return chosen.ravel()


def tempered_draws(weights: Array, count: int, rng: Generator) -> tuple[Indices, Array]:
    """`count` systematic draws for each run, of which half follow the weights' square roots.

    So a light mode keeps some particles. Returns their places, with the runs laid end to end, and
    how likely each was, where 1 is a fair share.
    """
    (runs, size), roots = weights.shape, np.sqrt(weights)
    roots *= size / 2 / roots.sum(axis=1, keepdims=True)
    q = weights * (size / 2 / weights.sum(axis=1, keepdims=True)) + roots
    chosen = search_strata(q, rng.random((runs, 1)), count) + size * np.arange(runs)[:, None]
    return chosen, q.take(chosen)


def resample(weights: ArrayLike, scheme: str = "systematic", seed: Seed = None) -> Indices:
    """The indices of the particles that survive, in increasing order, with repeats.

    Args:
        weights: Shape `(N,)` or `(runs, N)`. They need not sum to one.
        scheme: "systematic", "stratified", "residual" or "multinomial".
        seed: An integer or a `numpy.random.Generator`.
    """
    w = np.array(weights, dtype=float, ndmin=2)
    totals = w.sum(axis=-1, keepdims=True)
    if w.ndim > 2 or not (np.isfinite(totals) & (totals > 0)).all() or w.min() < 0:
        raise SettingError("weights must be finite, non-negative, not all zero, and 1-D or 2-D.")
    return scheme_from(scheme)(w / totals, np.random.default_rng(seed)).reshape(np.shape(weights))
