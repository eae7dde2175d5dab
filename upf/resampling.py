"""Importance weights, and four ways to trade them for copies of particles.

A scheme takes weights of shape `(runs, N)` and says, for each particle, how many copies go to it
and to those before it. All four give particle i on average `N w[i]` copies.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from upf.errors import SettingError
from upf.linalg import Array, Indices, running_totals
from upf.settings import Seed

Scheme = Callable[[Array, Generator], Indices]

# Far below any weight that counts, and far above the subnormal numbers that slow `exp` down.
_NEGLIGIBLE_LOG_WEIGHT = -200.0


def relative_weights(log_weights: Array) -> Array:
    """Weights from log weights whose largest is near zero."""
    if log_weights.flat[log_weights.argmin()] < _NEGLIGIBLE_LOG_WEIGHT:
        log_weights = log_weights.clip(_NEGLIGIBLE_LOG_WEIGHT, np.inf)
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


def _staircase(weights: Array) -> Array:
    """The cumulative weights, scaled to end at N and, despite rounding, not below it."""
    stairs = running_totals(weights)
    stairs *= weights.shape[1] * (1 + 1e-15) / stairs[:, -1:]
    return stairs


def systematic(weights: Array, rng: Generator) -> Indices:
    """N evenly spaced points, with one random offset."""
    stairs = _staircase(weights)
    stairs += rng.random((len(weights), 1))
    return stairs.clip(0, weights.shape[1], out=stairs).astype(np.intp)


def stratified(weights: Array, rng: Generator) -> Indices:
    """One independent point in each of N equal strata."""
    stairs = _staircase(weights)
    stratum = np.minimum(stairs.astype(np.intp), weights.shape[1] - 1)
    points = np.take_along_axis(rng.random(weights.shape), stratum, axis=1)
    return stratum + (points < stairs - stratum)


def multinomial(weights: Array, rng: Generator) -> Indices:
    """N independent draws."""
    chances = weights / weights.sum(axis=1, keepdims=True)
    return rng.multinomial(weights.shape[1], chances).cumsum(axis=1)


def residual(weights: Array, rng: Generator) -> Indices:
    """The whole part of each `N w[i]` for certain, and independent draws for the rest."""
    count = weights.shape[1]
    expected = weights * (count * (1 + 1e-15) / weights.sum(axis=1, keepdims=True))
    certain = expected.astype(np.intp)
    rest = expected - certain
    rest /= np.maximum(rest.sum(axis=1, keepdims=True), 1e-300)
    return (certain + rng.multinomial(count - certain.sum(axis=1), rest)).cumsum(axis=1)


SCHEMES: dict[str, Scheme] = {
    scheme.__name__: scheme for scheme in (systematic, stratified, residual, multinomial)
}


def scheme_named(name: str) -> Scheme:
    if not isinstance(name, str) or name not in SCHEMES:
        raise SettingError(f"resampling must be one of {', '.join(SCHEMES)}; got {name!r}.")
    return SCHEMES[name]


def ancestors(scheme: Scheme, weights: Array, rng: Generator) -> Indices:
    """Each new particle's parent, as an index into all runs' particles laid end to end."""
    runs, count = weights.shape
    passed = scheme(weights, rng)
    if runs > 1:
        passed += count * np.arange(runs)[:, None]
    # Slot j belongs to the particle after all those whose copies end at or before j.
    return np.bincount(passed.ravel())[: runs * count].cumsum()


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
    w /= totals
    chosen = ancestors(scheme_named(scheme), w, np.random.default_rng(seed)).reshape(w.shape)
    return (chosen - w.shape[1] * np.arange(len(w))[:, None]).reshape(np.shape(weights))
