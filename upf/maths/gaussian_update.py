"""The one Gaussian update, shared by the Kalman filters, the proposals and the RTS smoother."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import (
    blocks,
    columns,
    diagonal,
    every,
    gram,
    identity,
    matmul,
    matvec,
    solve_lower,
    some,
    sum_squares,
    triangular_root,
)
from upf.maths.angles import Angles, difference, wrapped
from upf.maths.transforms import Moments

LOG_2PI = math.log(2 * math.pi)


class GaussianBelief(NamedTuple):
    """One Gaussian for each of B runs: `mean` `(d, B)` and Cholesky factor `root` `(d, d, B)`."""

    mean: Array
    root: Array

    def select(self, runs: Indices | slice) -> "GaussianBelief":
        return GaussianBelief(columns(self.mean, runs), columns(self.root, runs))

    def mean_and_cov(self, angles: Angles) -> tuple[Array, Array]:
        return wrapped(self.mean, angles), gram(self.root)

    def quantiles(self, levels: Array, angles: Angles) -> Array:
        mean, cov = self.mean_and_cov(angles)
        scores = np.array([NormalDist().inv_cdf(level) for level in levels])
        return mean + scores[:, None, None] * np.sqrt(diagonal(cov))

    def mode(self, angles: Angles) -> Array:
        return wrapped(self.mean, angles)

    def kurtosis(self, angles: Angles) -> Array:
        return np.full(self.mean.shape, 3.0)


def factorise(root: Array, seen: Moments) -> tuple[Array, Array, Array]:
    """Split the joint covariance of an output y and the state x into three factors.

    With S the covariance of y, C its covariance with x and P that of x, the Cholesky factor is

        [[S, Cᵀ],   =   L Lᵀ,    L = [[√S,    0           ],
         [C, P ]]                     [K √S,  √(P - K S Kᵀ)]],

    where K = C S⁻¹ is the Kalman gain. No covariance is subtracted, so none can turn negative.
    """
    outputs = len(seen.slope)
    joint = triangular_root((seen.slope, seen.bend, seen.noise), (root,))
    return joint[:outputs, :outputs], joint[outputs:, :outputs], joint[outputs:, outputs:]


def smoother_gain(root: Array, moved: Moments) -> tuple[Array, Array]:
    """G = C (P⁻)⁻¹,  and the root of  P - G P⁻ Gᵀ,  which is left once the next state is known."""
    predicted_root, scaled_gain, left_over = factorise(root, moved)
    return matmul(scaled_gain, solve_lower(predicted_root, identity(len(root)))), left_over


def update(
    prior: GaussianBelief, forecast: Moments, innovation: Array, missing: Mask | None = None
) -> tuple[GaussianBelief, Array]:
    """Condition on an observation. Returns the posterior and the log density of the observation.

    m = m⁻ + K (y - ŷ),    P = P⁻ - K S Kᵀ,    p(y) = N(y; ŷ, S)
    """
    if missing is not None:
        # In a missing sensor's place stands one that ignores the state and has density one.
        absent = (missing[:, :1] if every(missing == missing[:, :1]) else missing)[:, None]
        slope, bend, noise = (spread * ~absent for spread in forecast[1:])
        stand_in = identity(len(missing)) * (absent / math.sqrt(2 * math.pi))
        forecast = Moments(forecast.mean, slope, bend, blocks((noise, stand_in)))
        innovation = np.where(missing, 0.0, innovation)
    forecast_root, scaled_gain, posterior_root = factorise(prior.root, forecast)
    whitened = solve_lower(forecast_root, innovation)
    posterior = GaussianBelief(prior.mean + matvec(scaled_gain, whitened), posterior_root)

    spreads = diagonal(forecast_root)
    terms = -0.5 * (whitened * whitened + LOG_2PI) - np.log(spreads)
    if not every(spreads):
        # A reading that was certain costs nothing if it came true, and is impossible if not.
        unexplained = np.abs(innovation - matvec(forecast_root, whitened))
        broken = unexplained > 1e-9 * (np.abs(forecast.mean) + np.abs(innovation))
        terms = np.where(spreads == 0, np.where(broken, -np.inf, 0.0), terms)
    return posterior, np.add.reduce(terms)


def update_about(
    prior: GaussianBelief,
    guess: GaussianBelief,
    observed: Callable[[Array, Array], Moments],
    y: Array,
    angles: Angles,
) -> tuple[GaussianBelief, Array, Moments]:
    """One more pass of an iterated filter: `update` the prior with a line fitted about a guess.

    `observed(mean, root)` fits the line. It is returned too, with its slope in the prior's terms.
    """
    mean, root = guess
    if some(flat := diagonal(root) == 0):
        # An exact sensor leaves the guess no width to take a slope across. Lend it a little.
        root = triangular_root((root, prior.root * (1e-6 * flat.any(axis=0))))
    line = observed(mean, root)
    # The line is extended back to the prior, so that y is used only once:
    # H = slope L⁻¹,    ŷ = ȳ + H (m⁻ - m)
    H = matmul(line.slope, solve_lower(root, identity(len(root))))
    innovation = difference(y, line.mean, angles) - matvec(H, prior.mean - mean)
    line = line._replace(slope=matmul(H, prior.root))
    return *update(prior, line, innovation, missing_in(y)), line


def squared_distance(normal: GaussianBelief, x: Array) -> Array:
    """How many standard deviations each column of x lies from its mean, squared."""
    return sum_squares(solve_lower(normal.root, x - normal.mean))


def missing_in(y: Array) -> Mask | None:
    missing = np.isnan(y)
    return missing if some(missing) else None
