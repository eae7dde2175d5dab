"""A distribution held as weighted points: what particle and grid filters believe."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from upf._support.arrays import Array, Indices
from upf._support.fast import dot, every, pieces, surely_finite
from upf.errors import LostTrackError, ModelError
from upf.maths.angles import Angles, difference, wrap, wrapped
from upf.maths.resampling import relative_weights

_MODE_BINS = 512


@dataclass
class Cloud:
    """Weighted points, kept on a scale that cannot underflow.

    Attributes:
        points: Shape `(d, runs, N)`.
    """

    points: Array
    log_relative: Array
    relative: Array
    total: Array

    @classmethod
    def weighted(
        cls, points: Array, log_weights: Array, per: Array | float = 1
    ) -> tuple[Self, Array]:
        """A cloud, and the log of each run's summed weights over `per`. Reuses `log_weights`."""
        largest = np.maximum.reduce(log_weights, 1)
        if not math.isfinite(sum(largest.tolist())):
            _refuse(largest)
        log_weights -= largest[:, None] if len(largest) > 1 else largest.item()
        relative = relative_weights(log_weights)
        total = np.add.reduce(relative, 1)
        return cls(points, log_weights, relative, total), np.log(total / per) + largest

    @classmethod
    def even(cls, points: Array) -> Self:
        """A cloud whose points `(d, runs, N)` all weigh the same."""
        return cls.weighted(points, np.zeros(points.shape[1:]))[0]

    @cached_property
    def weights(self) -> Array:
        """Shape `(runs, N)`. They sum to one in each run."""
        return self.relative * (1 / self.total)[:, None]

    @property
    def ess(self) -> Array:
        return self.total * self.total / dot(self.relative, self.relative)

    def select(self, runs: Indices) -> Self:
        return replace(
            self,
            points=self.points[:, runs],
            log_relative=self.log_relative[runs],
            relative=self.relative[runs],
            total=self.total[runs],
        )

    def mean_and_cov(self, angles: Angles) -> tuple[Array, Array]:
        return weighted_moments(self.points, self.weights, angles)

    def quantiles(self, levels: Array, angles: Angles) -> Array:
        points = unrolled(self.points, self.weights, angles)
        order = points.argsort(axis=2)
        below = np.take_along_axis(self.weights[None], order, axis=2).cumsum(axis=2)
        # Equal weights can reach a level exactly, where rounding must not decide.
        ranks = np.stack([(below[:, :, :-1] < level * (1 - 1e-10)).sum(2) for level in levels], 2)
        chosen = np.take_along_axis(order, ranks, axis=2)
        return np.take_along_axis(points, chosen, axis=2).transpose(2, 0, 1)

    def kurtosis(self, angles: Angles) -> Array:
        squares = deviations(self.points, self.weights, angles) ** 2
        variance = dot(squares, self.weights)
        # A point mass is the limit of narrow Gaussians, as it is in the Gaussian filters.
        spread_out = (self.ess > 1) & (np.ptp(self.points, axis=2) > 0)
        fourth = dot(squares**2, self.weights)
        return np.divide(fourth, variance**2, out=np.full_like(fourth, 3.0), where=spread_out)

    def mode(self, angles: Angles) -> Array:
        """Each state's most probable value, taken on its own."""
        points = unrolled(self.points, self.weights, angles)
        marks = self.quantiles(np.array([0.001, 0.25, 0.75, 0.999]), angles)
        modes = np.empty(points.shape[:2])
        for state, run in np.ndindex(modes.shape):
            modes[state, run] = self._peak(points[state, run], run, marks[:, state, run])
        return wrapped(modes, angles)

    def _peak(self, values: Array, run: int, marks: Array) -> float:
        """The top of a kernel density estimate, or the heaviest value of a discrete state."""
        from scipy.ndimage import gaussian_filter1d

        low, lower_quartile, upper_quartile, high = marks
        if lower_quartile == upper_quartile or (values == np.rint(values)).all():
            return heaviest(values, self.weights[run])
        mass, edges = np.histogram(values, _MODE_BINS, (low, high), weights=self.weights[run])
        bandwidth = 0.67 * (upper_quartile - lower_quartile) * self.ess[run] ** -0.2
        top = gaussian_filter1d(mass, bandwidth / (edges[1] - edges[0]), mode="constant").argmax()
        return float(edges[top : top + 2].mean())


def heaviest(values: Array, weights: Array) -> float:
    distinct, which = np.unique(values, return_inverse=True)
    return float(distinct[np.bincount(which, weights).argmax()])


def unrolled(points: Array, weights: Array, angles: Angles) -> Array:
    """The points with each angle cut open opposite its circular mean, so that sums make sense."""
    if not angles:
        return points
    centre = np.zeros((*points.shape[:2], 1))
    for row in angles:
        # The cut need not be placed exactly, and a single-precision sine is ten times quicker.
        rough = wrap(points[row]).astype(np.float32)
        north, east = (dot(part(rough).astype(float), weights) for part in (np.sin, np.cos))
        centre[row, :, 0] = np.arctan2(north, east)
    return centre + difference(points, centre, angles)


def deviations(points: Array, weights: Array, angles: Angles) -> Array:
    """Each point less the weighted mean."""
    points = unrolled(points, weights, angles)
    return points - dot(points, weights)[:, :, None]


def weighted_moments(points: Array, weights: Array, angles: Angles) -> tuple[Array, Array]:
    """The mean `(d, runs)` and covariance `(d, d, runs)` of weighted points."""
    points = unrolled(points, weights, angles)
    mean = dot(points, weights)
    covs = []
    for part in pieces(points.shape[2]):
        gaps = points[:, :, part] - mean[:, :, None]
        covs.append(dot((gaps * weights[:, part])[:, None], gaps))
    return wrapped(mean, angles), sum(covs[1:], covs[0])


def defined_moments(values: Array, weights: Array, angles: Angles) -> tuple[Array, Array]:
    """`weighted_moments` of a function's values, leaving out the points where it is undefined."""
    mean, cov = weighted_moments(values, weights, angles)
    if surely_finite(mean) or every(np.isfinite(mean)):
        return mean, cov
    defined = np.isfinite(values).all(axis=0)
    weights = weights * defined
    return weighted_moments(np.where(defined, values, 0), weights / weights.sum(1)[:, None], angles)


def _refuse(largest: Array) -> None:
    if (undefined := ~(largest < np.inf)).any():
        raise ModelError(
            "The observation's function or log density returned NaN or infinity. Look for a log, "
            "root, rate or division outside its domain; for a state that cannot be, a logpdf "
            "should return -np.inf. It must also leave out a missing sensor, which reads NaN.",
            np.flatnonzero(undefined),
        )
    raise LostTrackError(
        "Every weight is zero: no point that the filter holds could have produced this "
        "observation. Check the reading, or use more particles, noise with wider support, or a "
        "proposal with a defensive share.",
        np.flatnonzero(largest == -np.inf),
    )
