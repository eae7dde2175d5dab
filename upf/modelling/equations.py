"""The forms that a model's transition and observation can take."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from upf._support.arguments import finite_array
from upf._support.arrays import Array
from upf._support.fast import blocks, matmul, pieces, some, surely_finite, times, too_long
from upf.errors import ModelError
from upf.inputs import Step
from upf.maths.angles import Angles, difference, wrapped
from upf.maths.cloud import defined_moments
from upf.maths.transforms import Linearised, Moments, PointMap, Transform, no_spread
from upf.modelling.distributions import Distribution
from upf.modelling.non_gaussian import as_distribution
from upf.modelling.user_functions import as_rows, evaluate, guarded, probe

Noise = Distribution | Callable[[Step], Distribution]
Function = Callable[..., Any]

_OF_U = "It is called once a step, with u alone."


class Part:
    """A transition or an observation, whatever its form."""

    role = "equation"
    rows: int | None = None
    angles: Angles = ()

    def serving_as(self, role: str, rows: int | None, angles: Angles) -> Self:
        """A copy that knows its place in a model."""
        placed = copy.copy(self)
        placed.role, placed.rows, placed.angles = role, rows, angles
        return placed


class Equation(Part):
    """An output as a function of the state x, the inputs u and a noise."""

    noise: Noise
    _latest: tuple[Step, Distribution] | None = None

    def __init__(self, fn: Function, noise: Noise) -> None:
        if not callable(fn):
            raise ModelError(f"{type(self).__name__} takes a function first; got {fn!r}.")
        of_u = callable(noise) and not hasattr(noise, "rvs")
        self.fn = fn
        self.noise = noise if of_u else as_distribution(noise, "The noise, unless a function of u,")

    def noise_at(self, u: Step) -> Distribution:
        if not callable(self.noise):
            return self.noise
        latest = self._latest
        if latest is None or latest[0] is not u:
            noise = guarded(f"{self.role}'s noise function", self.noise, u, usage=_OF_U)
            noise = as_distribution(noise, f"What the {self.role}'s noise function returns")
            latest = self._latest = (u, noise)
        return latest[1]

    def sample(self, x: Array, u: Step, rng: Generator) -> Array:
        """A random output for each point of x, which is `(d, ...)`."""
        noise = self.noise_at(u).sample(x[0].size, rng)
        return self.apply(x, u, noise.reshape(len(noise), *x.shape[1:]))

    def forecast(self, x: Array, weights: Array, u: Step, rng: Generator) -> tuple[Array, Array]:
        """The output's mean and covariance over weighted points."""
        return defined_moments(self.sample(x, u, rng), weights, self.angles)

    def check(self, x: Array, u: Step, rng: Generator) -> Array:
        """Try the function on a few points, `(d, M)`, and return its output."""
        noise = self.noise_at(u).sample(x.shape[1], rng)
        return probe(f"{self.role} function", lambda x, noise: self.apply(x, u, noise), x, noise)

    def check_reading(self, y: Array, x: Array, u: Step) -> None:
        """Refuse a y `(m, R)` that no state could give, for a filter that needs no density."""

    @abstractmethod
    def apply(self, x: Array, u: Step, noise: Array) -> Array:
        """The output for given values of the noise."""

    @abstractmethod
    def log_density(self, y: Array, x: Array, u: Step) -> Array:
        """log p(y | x) as `(R, N)`, for y `(m, R, 1)` and x `(d, R, N)` or `(d, 1, N)`."""

    @abstractmethod
    def moments(
        self, transform: Transform, mean: Array, root: Array, u: Step, via: PointMap | None = None
    ) -> Moments:
        """The output's moments when x, or the argument of `via` that gives x, is Gaussian."""


class Additive(Equation):
    """`fn(x, u) + noise`.

    Args:
        fn: Gets x of shape `(dimension, M)` and returns an array or a tuple of rows.
        noise: A distribution, the library's or SciPy's, or a function of `u` that returns one.
        jacobian: `jacobian(x, u)[i][j]` is the derivative of output i by state j: a number, or a
            row of M. Without it the EKF differentiates numerically.
    """

    def __init__(self, fn: Function, noise: Noise, jacobian: Function | None = None) -> None:
        super().__init__(fn, noise)
        self.jacobian = jacobian

    def image(self, x: Array, u: Step) -> Array:
        """The output before noise is added."""
        image = self._evaluate(x, u)
        if len(image) != len(self.noise_at(u).mean):
            raise ModelError(
                f"The {self.role} gives {len(image)} rows, but the noise added to them has "
                f"{self.noise_at(u).dimension}. Give one spread per row; a spread may be zero."
            )
        return image

    def _evaluate(self, x: Array, u: Step) -> Array:
        return evaluate(f"{self.role} function", self.fn, self.rows, x, u)

    def apply(self, x: Array, u: Step, noise: Array) -> Array:
        return self.image(x, u) + noise

    def forecast(self, x: Array, weights: Array, u: Step, rng: Generator) -> tuple[Array, Array]:
        return self.forecast_around(self.image(x, u), weights, u)

    def forecast_around(self, image: Array, weights: Array, u: Step) -> tuple[Array, Array]:
        noise, (mean, cov) = self.noise_at(u), defined_moments(image, weights, self.angles)
        spread = noise.cov if noise.degrees_of_freedom > 2 else noise.root @ noise.root.T
        return wrapped(mean + noise.mean[:, None], self.angles), cov + spread[:, :, None]

    def log_density(self, y: Array, x: Array, u: Step) -> Array:
        return self.log_density_around(y, self.image(x, u), u)

    def log_density_around(self, y: Array, image: Array, u: Step) -> Array:
        if too_long(image.shape[2]):
            parts = (image[:, :, part] for part in pieces(image.shape[2]))
            return np.hstack([self.log_density_around(y, part, u) for part in parts])
        noise, gap = self.noise_at(u), difference(y, image, self.angles)
        if surely_finite(y) or not some(missing := np.isnan(y[:, :, 0])):
            return noise.logpdf(gap)
        log_density = np.zeros(gap.shape[1:])
        for seen in {tuple(sensors) for sensors in (~missing).T.tolist() if any(sensors)}:
            kept = np.array(seen)
            runs = (kept != missing.T).all(axis=1)
            part = noise if kept.all() else noise.marginal(kept)
            log_density[runs] = part.logpdf(gap[np.ix_(kept, runs)])
        return log_density

    def moments(
        self, transform: Transform, mean: Array, root: Array, u: Step, via: PointMap | None = None
    ) -> Moments:
        noise = self.noise_at(u)
        if via is None and (tangent := self._known_tangent(transform, mean, u)) is not None:
            centre, slope, bend = (
                self.image(mean, u),
                matmul(tangent, root),
                no_spread(len(tangent)),
            )
        else:
            centre, slope, bend, _ = transform(
                lambda x: self.image(via(x) if via else x, u), mean, root, self.angles
            )
        return Moments(centre + noise.mean[:, None], slope, bend, noise.root[:, :, None])

    def _known_tangent(self, transform: Transform, mean: Array, u: Step) -> Array | None:
        if self.jacobian is None or not isinstance(transform, Linearised):
            return None
        name, (states, count) = f"{self.role}'s jacobian", mean.shape
        outputs, value = self.noise_at(u).dimension, guarded(name, self.jacobian, mean, u)
        if not isinstance(value, tuple | list) and np.ndim(value) < 2:
            value = [value]
        if len(value) != outputs:
            raise ModelError(f"The {name} has {len(value)} rows, not one per output ({outputs}).")
        rows = [row if isinstance(row, tuple | list) else _entries(row, states) for row in value]
        return np.array([as_rows(name, row, count, states) for row in rows])


def _entries(row: Any, states: int) -> list[Any]:
    return [row] if states == 1 else list(np.atleast_1d(row))


class Linear(Additive):
    """`matrix @ x + noise`. A known push on the state goes in the mean of the noise.

    Args:
        matrix: A number, a matrix, or a function of `u` that returns one.
        noise: A distribution, the library's or SciPy's, or a function of `u` that returns one.
    """

    def __init__(self, matrix: ArrayLike | Callable[[Step], ArrayLike], noise: Noise) -> None:
        self.matrix = matrix if callable(matrix) else _as_matrix(matrix)
        super().__init__(self._evaluate, noise)

    def matrix_at(self, u: Step) -> Array:
        if callable(self.matrix):
            return _as_matrix(guarded("matrix function", self.matrix, u, usage=_OF_U))
        return self.matrix

    def _evaluate(self, x: Array, u: Step) -> Array:
        matrix = self.matrix_at(u)
        if matrix.shape != (wanted := (self.rows or len(matrix), len(x))):
            raise ModelError(f"The {self.role}'s matrix has shape {matrix.shape}, not {wanted}.")
        return times(matrix, x)

    def _known_tangent(self, transform: Transform, mean: Array, u: Step) -> Array:
        return self.matrix_at(u)[:, :, None]


def _as_matrix(value: ArrayLike) -> Array:
    return np.atleast_2d(finite_array("matrix", value, 2))


class NonAdditive(Equation):
    """`fn(x, u, noise)`: noise that scales with the state, or enters in any other way.

    Args:
        fn: Gets x and the noise, each of shape `(dimension, M)`.
        noise: A distribution, the library's or SciPy's, or a function of `u` that returns one.
        logpdf: `logpdf(y, x, u)`, the log density of the output y, one number per column.
            Particle filters need it of an observation; the grid filter and backward sampling need
            it of a transition too. A missing sensor reaches it as NaN.
    """

    def __init__(self, fn: Function, noise: Noise, logpdf: Function | None = None) -> None:
        super().__init__(fn, noise)
        self.logpdf = logpdf

    def apply(self, x: Array, u: Step, noise: Array) -> Array:
        if noise.shape[1:] != x.shape[1:]:
            noise = noise + np.zeros(x.shape[1:])
        return evaluate(f"{self.role} function", self.fn, self.rows, x, u, noise)

    def log_density(self, y: Array, x: Array, u: Step) -> Array:
        if self.logpdf is None:
            raise ModelError(
                f"This method needs the density of the {self.role}, which cannot be worked out "
                "from a non-additive function. Pass logpdf= to NonAdditive: logpdf(y, x, u) "
                "returns the log density of the output y for each column of x. If there is no "
                "such density, EKF and UKF need none, to filter or to smooth."
            )
        return given_log_density(f"{self.role}'s logpdf", self.logpdf, y, x, u)

    def moments(
        self, transform: Transform, mean: Array, root: Array, u: Step, via: PointMap | None = None
    ) -> Moments:
        noise, (size, rank) = self.noise_at(u), root.shape[:2]
        beside = np.zeros((noise.dimension, rank, 1)), noise.root[:, :, None]
        wider = blocks((root,), beside)
        longer = np.vstack([mean, noise.mean[:, None] + np.zeros(mean.shape[1])])

        def output(points: Array) -> Array:
            x, values = (via(points[:size]) if via else points[:size]), points[size:]
            return self.apply(x, u, values)

        centre, slope, bend, _ = transform(output, longer, wider, self.angles)
        return Moments(centre, slope[:, :rank], bend, slope[:, rank:])


def given_log_density(name: str, logpdf: Function, y: Array, x: Array, u: Step) -> Array:
    """A user's `logpdf(y, x, u)` on every pair, and zero for runs with nothing observed."""
    runs, count = y.shape[1], x.shape[2]
    if x.shape[1] != runs:
        x = x.repeat(runs, axis=1)
    blank: Any = None if surely_finite(y) else np.isnan(y).all(axis=(0, 2))
    if blank is None or not some(blank):
        return evaluate(name, logpdf, 1, y.repeat(count, 2), x, u)[0]
    log_density = np.zeros((runs, count))
    if not blank.all():
        log_density[~blank] = given_log_density(name, logpdf, y[:, ~blank], x[:, ~blank], u)
    return log_density
