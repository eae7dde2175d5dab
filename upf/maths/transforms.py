"""Two interchangeable ways to push a Gaussian through a function: tangents and sigma points."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from upf._support.arrays import Array
from upf._support.fast import covariance, matmul, some, sum_squares
from upf.errors import SettingError
from upf.maths.angles import Angles, wrap

# Maps points of shape (n, P, B) to (m, P, B): P points for each of B Gaussians.
PointMap = Callable[[Array], Array]

# A value this many times its own difference leaves the difference only six digits.
_MOST_BLUR = 1e10


class Moments(NamedTuple):
    """A function of `x = mean + root @ z`, fitted as `mean + slope @ z + bend @ e + noise @ n`.

    Here z, e and n are independent standard normals. So the cross-covariance of x with the output
    is `root @ slope.T`, and `bend` is a root of the variance that a straight line cannot explain.

    A transform is any function `(fn, mean, root, angles)` that returns one. It works on B Gaussians
    at once: `mean` is `(n, B)` and `root` is `(n, k, B)`, or `(n, k, 1)` if they share it. `fn`
    maps P points for each, `(n, P, B)`, to `(m, P, B)`, and `angles` lists its rows that wrap.

    Attributes:
        mean: Shape `(m, B)`.
        slope: Shape `(m, k, B)`.
        bend: Shape `(m, j, B)`, for any j, zero included.
        noise: Likewise. A transform gives no columns here: the equation adds its own noise.
    """

    mean: Array
    slope: Array
    bend: Array
    noise: Array

    @property
    def cov(self) -> Array:
        return covariance((self.slope, self.bend, self.noise))


@cache
def no_spread(rows: int) -> Array:
    return np.empty((rows, 0, 1))


@cache
def _signs(count: int) -> Array:
    return np.hstack([np.zeros((count, 1)), np.eye(count), -np.eye(count)])


def _either_side(
    fn: PointMap, mean: Array, steps: Array, angles: Angles
) -> tuple[Array, Array, Array]:
    """`fn` at the mean, and its first and second differences along each column of `steps`."""
    size, count = steps.shape[:2]
    centre = mean[:, None]
    if steps.shape[2] == 1:
        points = centre + steps[:, :, 0].dot(_signs(count))[:, :, None]
    else:
        points = np.empty((size, 2 * count + 1, steps.shape[2]))
        points[:, :1] = centre
        np.add(centre, steps, out=points[:, 1 : count + 1])
        np.subtract(centre, steps, out=points[:, count + 1 :])
    values = fn(points)
    change = values[:, 1:] - values[:, :1]
    ahead, behind = change[:, :count], change[:, count:]
    second = ahead + behind
    for row in angles:
        # Crossing ±π shows as a jump on one side. A wide, even spread is real and must stay.
        jumped = np.abs(second[row]) > np.pi
        if some(jumped):
            for side in (ahead[row], behind[row]):
                side[jumped] = wrap(side[jumped])
            second[row] = ahead[row] + behind[row]
    return values[:, 0], ahead - behind, second


@dataclass(frozen=True)
class Linearised:
    """The extended Kalman filter's approximation: the tangent at the mean."""

    def __call__(self, fn: PointMap, mean: Array, root: Array, angles: Angles = ()) -> Moments:
        # The step, in standard deviations, that balances rounding against curvature.
        spread = np.sqrt(sum_squares(root.transpose(1, 0, 2)))
        magnitude = (np.abs(mean) / np.where(spread > 0, spread, np.inf)).max(axis=0)
        step = np.minimum(np.cbrt(1e-16 * np.maximum(magnitude, 1)), 1)
        value, first, _ = _either_side(fn, mean, step * root, angles)
        slope = first / (2 * step)
        # A large output, such as 1.7e9 + x, can round the difference away. A longer step is then
        # believed where it agrees with the shorter one to within that rounding.
        size = np.abs(value)
        if some(blurred := size > _MOST_BLUR * np.add.reduce(np.abs(first), 1)):
            rounding = np.finfo(float).eps * (size * blurred)[:, None]
            doubt = rounding / step
            for longer in (np.maximum(step, 3e-3), 1.0):
                chord = _either_side(fn, mean, longer * root, angles)[1] / (2 * longer)
                agrees = np.abs(chord - slope) < doubt
                slope = np.where(agrees, chord, slope)
                doubt = np.where(agrees, rounding / longer, doubt)
        return Moments(value, slope, no_spread(len(value)), no_spread(len(value)))


@dataclass(frozen=True)
class Unscented:
    """The scaled unscented transform, with 2n + 1 sigma points in n dimensions.

    Args:
        alpha: With `kappa`, places the points `alpha * sqrt(n + kappa)` standard deviations out.
        beta: Extra weight on the centre point in the covariance; 2 suits a Gaussian.
        kappa: Moves the points further out. Settings with `alpha**2 * kappa + n * beta < 0` are
            refused, because they can give a negative variance.
    """

    alpha: float = 1.0
    beta: float = 2.0
    kappa: float = 0.0

    def __post_init__(self) -> None:
        numbers = all(isinstance(value, Real) for value in (self.alpha, self.beta, self.kappa))
        if not (numbers and self.alpha > 0):
            raise SettingError(
                f"alpha, beta and kappa must be numbers, with alpha > 0; got {self}."
            )

    def __call__(self, fn: PointMap, mean: Array, root: Array, angles: Angles = ()) -> Moments:
        # Sigma points:  m  and  m ± c L_j,  where c = α √(n + κ).
        # Mean weights:  1 - n / c²  at the centre, and  1 / (2c²)  elsewhere.
        # Covariance weights are the same, but the centre's has  1 - α² + β  more.
        c, regrouping = _scaling(self.alpha, self.beta, self.kappa, root.shape[1])
        centre, first, second = _either_side(fn, mean, c * root, angles)
        # Regrouped by pairs of opposite points, the weighted sums are
        #   ȳ = Y_0 + Σ second_j / (2c²),    slope_j = first_j / (2c),
        # and the rest of the covariance is a sum of squares, so it is never negative.
        first *= 0.5 / c
        both = matmul(second, regrouping)
        return Moments(centre + both[:, 0], first, both[:, 1:], no_spread(len(centre)))


@cache
def _scaling(alpha: float, beta: float, kappa: float, n: int) -> tuple[float, Array]:
    """How far out the points lie, and the map from second differences to the shift and the bend."""
    if not (n + kappa > 0 and 0 <= alpha**2 * kappa + n * beta < math.inf):
        raise SettingError(
            f"In n = {n} dimensions, alpha={alpha}, beta={beta}, kappa={kappa} can give a negative "
            "variance. They need n + kappa > 0 and alpha²·kappa + n·beta ≥ 0."
        )
    c = alpha * math.sqrt(n + kappa)
    # This much of the mean's shift, taken from each column of the bend, completes the square.
    centring, shift = (c - math.sqrt(alpha**2 * kappa + n * beta)) / n, np.full((n, 1), 0.5 / c**2)
    return c, np.hstack([shift, np.eye(n) * 0.5 / c - centring * shift])[:, :, None]


Transform = Callable[[PointMap, Array, Array, Angles], Moments]


def checked_transform(transform: Transform) -> Transform:
    if not callable(transform) or isinstance(transform, type):
        raise SettingError(
            "transform must be Unscented(), Linearised(), or a function (fn, mean, root, angles) "
            f"that returns Moments; got {transform!r}."
        )
    return transform
