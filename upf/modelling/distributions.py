"""Distributions for the initial state and the noise."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Never

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from upf._support.arguments import finite_array, whole_number
from upf._support.arrays import Array, Mask
from upf._support.fast import some, standard_normal, sum_squares, times
from upf._support.seeds import Seed
from upf.errors import ModelError, SettingError
from upf.maths.gaussian_update import LOG_2PI

_ROUNDING = 1e-9
MOST_CASES = 64


class Distribution(ABC):
    """A random vector written as `centre + root @ z`.

    The standardised noise z has mean zero and unit covariance. It has one entry for each direction
    in which the vector really varies, so a singular covariance needs no special care.

    Attributes:
        mean: Shape `(dimension,)`.
        root: Shape `(dimension, rank)`.
        normal: Whether z is exactly standard normal.
    """

    mean: Array
    root: Array
    discrete = False
    normal = False
    degrees_of_freedom = math.inf

    @property
    def dimension(self) -> int:
        return len(self.mean)

    @property
    def gaussian(self) -> bool:
        """Whether the whole vector is Gaussian, with no discrete part."""
        return self.normal and not self.discrete

    @property
    def cov(self) -> Array:
        """The covariance matrix."""
        if self.degrees_of_freedom <= 2:
            raise ModelError(
                "Tails as heavy as a t's with df ≤ 2 have no covariance. Use PF or UPF."
            )
        return self.root.dot(self.root.T)

    def sample(self, count: int, seed: Seed = None) -> Array:
        """`count` draws, as `(dimension, count)`. `seed` is an integer or a NumPy `Generator`."""
        count, rng = whole_number("count", count), np.random.default_rng(seed)
        return self.centre(count, rng) + times(self.root, self.draw_standard(count, rng))

    def logpdf(self, x: ArrayLike) -> Array:
        """The log density at each column of `x`. In one dimension a flat list will do."""
        whiten, log_volume = self._whitening
        points = self._as_columns(x)
        if some(self.mean):
            points = (points.T - self.mean).T
        log_density = self.standard_logpdf(times(whiten, points))
        log_density -= log_volume
        return log_density

    def centre(self, count: int, rng: Generator) -> Array:
        """The part that no proposal steers: the mean, or a draw of whatever is discrete."""
        return self.mean[:, None]

    def cases(self) -> tuple[Array, Array] | None:
        """Every value of `centre`, `(dimension, C)`, and its probability; None if C is over 64."""
        return self.mean[:, None], np.ones(1)

    def support(self) -> tuple[Array, Array]:
        """The least and the greatest value of each entry, infinite where there is no bound."""
        reach = np.where(self.root.any(axis=1), np.inf, 0.0)
        return self.mean - reach, self.mean + reach

    @abstractmethod
    def draw_standard(self, count: int, rng: Generator) -> Array:
        """Draws of z, of shape `(rank, count)`."""

    @abstractmethod
    def standard_logpdf(self, z: Array) -> Array:
        """The log density of z."""

    def marginal(self, kept: Mask) -> "Distribution":
        """The distribution of some of the entries, for when other sensors are missing."""
        raise ModelError(f"{type(self).__name__} noise cannot leave out a missing sensor.")

    def _as_columns(self, x: ArrayLike) -> Array:
        points = np.asarray(x, dtype=float)
        if points.ndim < 2:
            points = points.reshape((1, -1) if self.dimension == 1 else (-1, 1))
        if len(points) != self.dimension:
            raise SettingError(f"Expected {self.dimension} rows of points; got {points.shape}.")
        return points

    @cached_property
    def _whitening(self) -> tuple[Array, float]:
        if self.root.shape[1] < self.dimension:
            raise ModelError(
                "This noise has a singular covariance, so it has no density. Particle and grid "
                "filters need the density of the observation noise; the grid filter, backward "
                "sampling and a proposal of your own also need that of the process noise. "
                "Give every direction some noise, or use KF, EKF or UKF."
            )
        return np.linalg.inv(self.root), float(np.linalg.slogdet(self.root)[1])

    def __repr__(self) -> str:
        spread = np.sqrt((self.root**2).sum(axis=1))
        mean, std = (", ".join(f"{value:.4g}" for value in row) for row in (self.mean, spread))
        return f"<{type(self).__name__}: mean [{mean}], spread [{std}]>"


class Gaussian(Distribution):
    """The normal distribution. Singular and zero covariances are legal.

    Args:
        mean: A number or a vector.
        cov: A variance, a list of variances, or a covariance matrix.
        std: A standard deviation or a list of them, in place of `cov`.
    """

    normal = True

    def __init__(
        self,
        mean: ArrayLike = 0,
        *unnamed: Never,
        cov: ArrayLike | None = None,
        std: ArrayLike | None = None,
    ) -> None:
        if unnamed:
            raise SettingError("Name the spread: Gaussian(mean, std=...) or (mean, cov=...).")
        self.mean, self.root = mean_and_root(mean, *one_of("Gaussian", cov=cov, std=std))

    def draw_standard(self, count: int, rng: Generator) -> Array:
        return standard_normal(rng, self.root.shape[1], count)

    def standard_logpdf(self, z: Array) -> Array:
        return self.log_kernel(sum_squares(z), len(z))

    def log_kernel(self, squared_length: Array, rank: int) -> Array:
        """The log density of z, which depends on its length alone."""
        log_density = -0.5 * squared_length
        log_density -= 0.5 * rank * LOG_2PI
        return log_density

    def marginal(self, kept: Mask) -> Distribution:
        return Gaussian(self.mean[kept], cov=self.cov[np.ix_(kept, kept)])


def one_of(owner: str, **choices: ArrayLike | None) -> tuple[str, ArrayLike]:
    given = [(name, value) for name, value in choices.items() if value is not None]
    if len(given) != 1:
        raise SettingError(f"{owner} needs exactly one of {', '.join(f'{n}=' for n in choices)}.")
    return given[0]


def mean_and_root(mean: ArrayLike, kind: str, spread: ArrayLike) -> tuple[Array, Array]:
    """Check a mean and a spread, which is a covariance if `kind` is "cov" and else a scale."""
    centre = finite_array("mean", mean, 1)
    values = finite_array(kind, spread, 2 if kind == "cov" else 1)
    size = max(len(centre), len(values))
    if len(centre) not in (1, size) or (len(values) != size and values.shape != (1,)):
        raise SettingError(f"mean has {len(centre)} entries, but {kind} has shape {values.shape}.")
    if values.ndim == 2:
        return centre * np.ones(size), _covariance_root(values)
    if (values < 0).any():
        raise SettingError(f"{kind} cannot be negative; got {values}.")
    scales = (np.sqrt(values) if kind == "cov" else values) * np.ones(size)
    return centre * np.ones(size), np.diag(scales)[:, scales > 0]


def _covariance_root(cov: Array) -> Array:
    """A root with one column per direction of variation: the Cholesky factor if there is one."""
    if cov.shape[0] != cov.shape[1]:
        raise SettingError(f"cov must be a square matrix; got shape {cov.shape}.")
    # Judging the correlations makes the verdict independent of each entry's units.
    scales = np.sqrt(np.abs(cov.diagonal()))
    scales[scales == 0] = scales.max() or 1.0
    correlation = cov / np.outer(scales, scales)
    if np.abs(correlation - correlation.T).max() > _ROUNDING:
        raise SettingError(f"cov must be symmetric; got\n{cov}")
    variances, directions = np.linalg.eigh(correlation)
    if variances[0] < -_ROUNDING:
        raise SettingError(
            "cov must be positive semi-definite, but it has a negative variance or a correlation "
            f"beyond ±1 in some direction:\n{cov}"
        )
    varies = variances > 1e-14 * len(cov)
    if varies.all():
        return scales[:, None] * np.linalg.cholesky(correlation)
    return (
        np.sqrt(np.abs(cov.diagonal()))[:, None] * directions[:, varies] * variances[varies] ** 0.5
    )
