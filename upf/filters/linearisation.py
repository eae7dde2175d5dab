"""Iterated posterior linearisation: Gaussians for each particle's noise, given the observation."""

from functools import partial
from typing import NamedTuple

import numpy as np

from upf._support.arrays import Array, Indices
from upf._support.fast import columns, identity, matvec, sum_squares, variances
from upf.filters.noise_map import NoiseMap
from upf.maths.angles import difference
from upf.maths.gaussian_update import GaussianBelief, missing_in, update, update_about
from upf.maths.transforms import Moments, Transform

# Iterating is pointless once a straight line errs by less than this share of the noise variance.
_STRAIGHT_ENOUGH = 0.01
# Where the components start, and how wide, in standard deviations of the prior.
_START_OFFSET, _START_WIDTH = 1.5, 0.5


class Fits(NamedTuple):
    """Gaussians for each parent's noise, and how well each explains y, as `(components, B)`."""

    gaussians: list[GaussianBelief]
    log_evidence: Array


def kalman_pass(
    transform: Transform,
    move: NoiseMap,
    y: Array,
    about: GaussianBelief | None = None,
    slack: float = 1,
) -> tuple[GaussianBelief, Array, Moments]:
    """Condition z ~ N(0, I) on y, with the model linearised about the prior or about `about`.

    About the prior, the reading may be taken as `slack` times blunter than it is.
    """
    rank = move.rank
    prior = GaussianBelief(np.zeros((rank, 1)), identity(rank))
    angles = move.model.observation.angles
    if about is not None:
        return update_about(prior, about, partial(move.observed, transform), y, angles)
    line = move.observed(transform, *prior)
    if slack != 1:
        line = line._replace(bend=slack * line.bend, noise=slack * line.noise)
    return *update(prior, line, difference(y, line.mean, angles), missing_in(y)), line


def fit_mixture(
    transform: Transform, move: NoiseMap, y: Array, passes: int, components: int
) -> Fits:
    first, log_evidence, line = kalman_pass(transform, move, y)
    curved = curved_parents(move, first, line) if passes > 1 else np.arange(0)
    if len(curved) == 0:
        return Fits([first], log_evidence[None])

    # All components of all curved particles are iterated as one batch.
    copies = np.tile(curved, components)
    fit = first.select(curved) if components == 1 else _spread_out(line, curved, components)
    move, y = move.select(copies), columns(y, copies)
    for _ in range(passes - 1):
        fit, refined_evidence, _ = kalman_pass(transform, move, y, about=fit)

    def merged(everyone: Array, refined: Array) -> Array:
        full = np.empty((*everyone.shape[:-1], components, len(log_evidence)))
        full[...] = everyone[..., None, :]
        split = (components, len(curved)) if refined.shape[-1] > 1 else (1, 1)
        full[..., curved] = refined.reshape(*everyone.shape[:-1], *split)
        return full

    means, roots = merged(first.mean, fit.mean), merged(first.root, fit.root)
    fits = [GaussianBelief(means[:, each], roots[:, :, each]) for each in range(components)]
    return Fits(fits, merged(log_evidence, refined_evidence))


def curved_parents(move: NoiseMap, fit: GaussianBelief, line: Moments) -> Indices:
    """The particles for which the first line is poor, over the prior or at the point it led to."""
    sensor, reached = move.model.sensor, move.reading(fit.mean)
    miss = difference(reached, line.mean + matvec(line.slope, fit.mean), sensor.angles)
    error = miss**2 + variances(line.bend)
    straight = error <= _STRAIGHT_ENOUGH * variances(line.noise)
    # Where y says nothing linear about the noise, there is no better line to find.
    blind = ~line.slope.any(axis=(0, 1)) & ~line.bend.any(axis=(0, 1))
    return np.flatnonzero(~(straight.all(axis=0) | blind))


def misses(move: NoiseMap, line: Moments, y: Array, z: Array) -> tuple[Array, Array]:
    """How far the noise z leaves the reading from y, and how far the line says that it does.

    Both are in the line's standard deviations. The second is not wrapped, so that it differs if an
    angle gets there the other way round.
    """
    sensor, reached = move.model.sensor, move.reading(z)
    expected = difference(y, line.mean, sensor.angles) - matvec(line.slope, z)
    scale = np.sqrt(variances(line.bend) + variances(line.noise))
    both = np.where(np.isnan(y), 0, [difference(y, reached, sensor.angles), expected]) / scale
    return both[0], both[1]


def _spread_out(line: Moments, curved: Indices, components: int) -> GaussianBelief:
    """Starts along the noise's most curved axis, so that a second mode gets its own component."""
    rank = line.slope.shape[1]
    shape = line.bend[:, :rank] if line.bend.size else line.slope
    noise = np.sqrt(variances(line.noise))[:, None]
    axis = columns(sum_squares(shape / noise), curved).argmax(axis=0) + np.zeros_like(curved)
    offsets = np.linspace(-_START_OFFSET, _START_OFFSET, components)
    means = (np.arange(rank)[:, None, None] == axis) * offsets[:, None]
    return GaussianBelief(means.reshape(rank, -1), _START_WIDTH * identity(rank))
