"""Fitting Gaussians to each particle's noise, given the observation."""

import numpy as np

from upf.advance import Advance
from upf.angles import difference
from upf.gaussian import Normal, missing_in, update
from upf.linalg import Array, Indices, columns, identity, matmul, matvec, solve_lower, sum_squares
from upf.transforms import Moments, Transform

# Iterating is pointless once a straight line errs by less than this share of the noise variance.
_STRAIGHT_ENOUGH = 0.01
# Where the components start, and how wide, in standard deviations of the prior.
_START_REACH, _START_WIDTH = 1.5, 0.5


def kalman_pass(
    transform: Transform, advance: Advance, y: Array, about: Normal | None = None
) -> tuple[Normal, Array, Moments]:
    """Condition z ~ N(0, I) on y, with the model linearised about the prior or about `about`."""
    rank = advance.root.shape[1]
    prior = Normal(np.zeros((rank, 1)), identity(rank))
    line = advance.observed(transform, *(about or prior))
    innovation = difference(y, line.mean, advance.model.observation.angles)
    if about is not None:
        # The line was fitted around `about`; extend it back to the prior, so y is used only once.
        inverse = solve_lower(about.root, identity(rank))
        line = line._replace(slope=matmul(line.slope, inverse))
        innovation += matvec(line.slope, about.mean)
    return *update(prior, line, innovation, missing_in(y)), line


def fit_mixture(
    transform: Transform, advance: Advance, y: Array, passes: int, components: int
) -> tuple[list[Normal], Array]:
    """Gaussians for each particle's noise, and how well each explains y, as `(components, B)`."""
    first, log_evidence, line = kalman_pass(transform, advance, y)
    curved = _curved(advance, first, line) if passes > 1 else np.arange(0)
    if len(curved) == 0:
        return [first], log_evidence[None]

    # All components of all curved particles are iterated as one batch.
    copies = np.tile(curved, components)
    fit = first.select(curved) if components == 1 else _spread_out(line, curved, components)
    advance, y = advance.select(copies), columns(y, copies)
    for _ in range(passes - 1):
        fit, refined_evidence, _ = kalman_pass(transform, advance, y, about=fit)

    def merged(everyone: Array, refined: Array) -> Array:
        full = np.empty((*everyone.shape[:-1], components, len(log_evidence)))
        full[...] = everyone[..., None, :]
        split = (components, len(curved)) if refined.shape[-1] > 1 else (1, 1)
        full[..., curved] = refined.reshape(*everyone.shape[:-1], *split)
        return full

    means, roots = merged(first.mean, fit.mean), merged(first.root, fit.root)
    fits = [Normal(means[:, each], roots[:, :, each]) for each in range(components)]
    return fits, merged(log_evidence, refined_evidence)


def _curved(advance: Advance, fit: Normal, line: Moments) -> Indices:
    """The particles for which the first line is poor, over the prior or at the point it led to."""
    sensor, u = advance.model.observation, advance.u
    reached = sensor.apply(advance(fit.mean), u, sensor.noise_at(u).mean[:, None])
    miss = difference(reached, line.mean + matvec(line.slope, fit.mean), sensor.angles)
    error = miss**2 + sum_squares(line.bend.swapaxes(0, 1))
    straight = error <= _STRAIGHT_ENOUGH * sum_squares(line.noise.swapaxes(0, 1))
    # Where y says nothing linear about the noise, there is no better line to find.
    blind = ~line.slope.any(axis=(0, 1)) & ~line.bend.any(axis=(0, 1))
    return np.flatnonzero(~(straight.all(axis=0) | blind))


def _spread_out(line: Moments, curved: Indices, components: int) -> Normal:
    """Starts along the noise's most curved axis, so that a second mode gets its own component."""
    rank = line.slope.shape[1]
    shape = line.bend[:, :rank] if line.bend.size else line.slope
    noise = np.sqrt(sum_squares(line.noise.swapaxes(0, 1)))[:, None]
    axis = columns(sum_squares(shape / noise), curved).argmax(axis=0) + np.zeros_like(curved)
    offsets = np.linspace(-_START_REACH, _START_REACH, components)
    means = (np.arange(rank)[:, None, None] == axis) * offsets[:, None]
    return Normal(means.reshape(rank, -1), _START_WIDTH * identity(rank))
