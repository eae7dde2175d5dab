"""One step back through a cloud: a parent for each smoothed path, in one run."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.fast import diagonal, identity, matvec, pieces, solve_lower, sum_squares
from upf.errors import LostTrackError
from upf.inputs import Step
from upf.maths.angles import difference
from upf.maths.cloud import Cloud
from upf.maths.gaussian_update import factorise
from upf.maths.kernels import Components
from upf.maths.particles import Particles
from upf.maths.stratified import whitened
from upf.maths.transforms import Moments, no_spread
from upf.modelling.distributions import Gaussian
from upf.modelling.equations import Additive
from upf.modelling.limits import limits_of, reflected
from upf.modelling.model import Model

_KERNEL_FLOATS, _MOST_KERNELS, _TRIES = 100_000, 2048, 12


def by_density(
    model: Model, now: Cloud, later: Array, u: Step, rng: Generator
) -> tuple[Array, Array]:
    """Draw particle i with probability ∝ w_i p(x_later | x_i). Also returns each draw's ESS."""
    chosen, ess = _by_rejection(model, now, later, u, rng)
    (left,) = (chosen < 0).nonzero()
    for piece in pieces(len(left), math.ceil(_KERNEL_FLOATS / now.points.shape[2])):
        part = left[piece]
        log_kernel = model.transition.log_density(later[:, part, None], now.points, u)
        try:
            chosen[part], ess[part] = _choose(log_kernel + now.log_relative, rng)
        except LostTrackError:
            raise LostTrackError(
                f"At step {u.k}: the transition's logpdf calls a move impossible that its function "
                "made. The two must describe the same transition."
            ) from None
    return now.points[:, 0, chosen], ess


def _by_rejection(
    model: Model, now: Cloud, later: Array, u: Step, rng: Generator
) -> tuple[Indices, Array]:
    """The same draw, for the paths that accept one of a few tries, and -1 for the rest.

    A try is drawn by weight, and accepted with its density over the largest there is.
    """
    motion, paths = model.transition, later.shape[1]
    if not (isinstance(motion, Additive) and type(noise := motion.noise_at(u)) is Gaussian):
        return np.full(paths, -1), np.empty(paths)
    cdf = now.relative[0].cumsum()
    tries = rng.permutation(cdf.searchsorted(np.sort(rng.random(paths * _TRIES)) * cdf[-1]))
    tries = tries.reshape(paths, _TRIES)
    gaps = difference(later[:, :, None], motion.image(now.points[:, 0, tries], u), motion.angles)
    chances = np.exp(np.fmax(noise.logpdf(gaps) - noise.logpdf(noise.mean[:, None]), -100))
    accepted = rng.random(tries.shape) < chances
    first = tries[np.arange(paths), accepted.argmax(axis=1)]
    # The other tries show what share of the cloud is within a path's reach.
    within_reach = (chances.sum(axis=1) - chances.max(axis=1)) / (_TRIES - 1)
    ess = within_reach * now.ess
    return np.where(accepted.any(axis=1), first, -1), ess


def by_kernels(model: Model, pairs: Particles, later: Array, u: Step, rng: Generator) -> Array:
    """Smooth the next step's (particle, parent) pairs into kernels, and condition those on x_later.

    It needs no density. With one Gaussian kernel it is the Rauch-Tung-Striebel step.
    """
    assert pairs.parents is not None
    (states, paths), angles = later.shape, model.transition.angles
    both, turning = (
        np.vstack([pairs.points, pairs.parents]),
        (*angles, *(a + states for a in angles)),
    )
    parts = Components.of(replace(pairs, points=both, component=None), turning, rng, copies=True)
    used, weight, width = parts.in_use()
    many = (width < 1) | parts.mixed[used]
    sizes = 1 + many * (1 + weight * min(both.shape[2], _MOST_KERNELS)).astype(np.intp)
    source = np.arange(len(sizes)).repeat(sizes)
    centres, importance = parts.centres(used, width, sizes, rng)
    log_weights = np.log(weight[source] * importance / np.bincount(source, importance)[source])

    # A little noise lets a path match a kernel in a state that kernels leave alone.
    root = parts.root[used].transpose(1, 2, 0) * width
    slack = np.where(root[:states].any(axis=(1, 2)), 1e-7, 0.02)[:, None]
    scale = slack * pairs.points.std(axis=2) + 1e-13 * abs(pairs.points[:, :, 0]) + 1e-100
    child = Moments(centres, root[:states], no_spread(states), identity(states) * scale)
    child_root, scaled_gain, left_over = factorise(root[states:], child)
    log_weights -= np.log(diagonal(child_root)).sum(axis=0)[source]
    chosen, candidates = np.empty(paths, np.intp), child_root[:, :, source]
    for part in pieces(paths, math.ceil(_KERNEL_FLOATS / len(source))):
        gaps = difference(later[:, part, None], centres[:states, None], angles)
        chosen[part], _ = _choose(log_weights - sum_squares(solve_lower(candidates, gaps)) / 2, rng)

    own, gaps = source[chosen], difference(later, centres[:states, chosen], angles)
    e = solve_lower(child_root[:, :, own], gaps)
    z: Array = rng.standard_normal(later.shape)
    if len(source) == 1:
        # Draws that are exactly uncorrelated with the paths keep the covariance from wandering.
        z = whitened(np.vstack([e, z]), np.array([paths]), np.array([paths > 8 * states]))[states:]
    x = (
        centres[states:, chosen]
        + matvec(scaled_gain[:, :, own], e)
        + matvec(left_over[:, :, own], z)
    )
    limits = None if is_gaussian(pairs) else limits_of(model, pairs.parents, u)
    return x if limits is None else reflected(x, limits)


def is_gaussian(cloud: Cloud) -> bool:
    return (
        isinstance(cloud, Particles) and cloud.gaussian is not None and bool(cloud.gaussian.all())
    )


def _choose(log_weights: Array, rng: Generator) -> tuple[Indices, Array]:
    """One draw from each row, and the row's ESS."""
    rows, _ = Cloud.weighted(log_weights, log_weights)
    cdf = rows.relative.cumsum(axis=1)
    return (cdf < rng.random((len(cdf), 1)) * cdf[:, -1:]).sum(axis=1), rows.ess
