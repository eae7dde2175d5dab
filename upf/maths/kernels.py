"""A smooth stand-in for a cloud of particles: Gaussian kernels that keep its shape and moments.

The cloud is fitted by a mixture. In a component N(m, P), point i then becomes the kernel

    N(m + √(1 - h²) (x_i - m),  h² P),

which keeps m and P for any width h. At h = 0 it is the point itself, and at h = 1 the component.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import diagonal, dot, solve_lower, sum_squares, triangular_root, variances
from upf.maths.angles import Angles, difference
from upf.maths.cloud import deviations, unrolled
from upf.maths.mixtures import FLOOR, Mixture, Sample, fitted
from upf.maths.particles import Particles
from upf.maths.stratified import systematic_draws, whitened

NARROWEST = 0.01
# The fine structure of a cloud is checked on this many points.
_COMPARED = 64


@dataclass
class Components:
    """Each run's mixture, with the runs first. `root` is zero in the rows of discrete states.

    `width` is the widest kernel that a component's points allow. It is `mixed` if they differ in a
    discrete state. `standardise` maps `sample`, the whitened points, to units of `root`. A run is
    `slow` if some state remembers its past for a hundred steps or more, and `divided` if its
    components are under a third as wide as the whole.
    """

    points: Array
    weights: Array
    sample: Array
    membership: Array
    root: Array
    standardise: Array
    width: Array
    mixed: Mask
    slow: Mask
    divided: Mask

    @classmethod
    def of(cls, cloud: Particles, angles: Angles, rng: Generator, copies: bool = False) -> Self:
        """With `copies`, points may repeat because they were resampled."""
        points, weights, gaussian = cloud.points, cloud.weights, cloud.gaussian
        gaussian = np.zeros(len(weights), bool) if gaussian is None else gaussian
        discrete = np.zeros(len(points), bool) if gaussian.all() else _discrete_rows(points, copies)
        # A point of no weight may lie anywhere, and its powers could overflow.
        best = np.take_along_axis(points, weights.argmax(axis=1)[None, :, None], axis=2)
        points = np.where(weights > 1e-30, points, best)
        points = np.where(
            (discrete[:, None] | gaussian)[:, :, None], points, unrolled(points, weights, angles)
        )
        # With the discrete states first, the later columns of each root leave them alone.
        order, fixed = np.argsort(~discrete, stable=True), int(discrete.sum())
        white, scale = _whitened(points[order], weights)
        sample = Sample.of(white, weights)
        slow = ~gaussian & (not gaussian.all() and _slow(cloud, angles))
        mixture = fitted(sample, cloud.component, gaussian, slow, rng)
        width = np.ones(mixture.weight.shape)
        if not gaussian.all():
            # A kernel changes skewness and kurtosis by about 2h² of themselves. Keep that change
            # within what chance would do.
            misfit = mixture.misfit(sample)[0]
            width = np.where(misfit > 4, np.maximum(misfit**-0.25, NARROWEST), 1)
            width[_finer_than(mixture, sample, rng)] = NARROWEST
            width[gaussian] = 1
        spreads = sum_squares(mixture.root[:, :, :fixed, :fixed].transpose(3, 0, 1, 2))
        mixed: Any = (spreads > 10 * mixture.floor[..., 0]).any(axis=2)
        root = (scale[:, None] @ mixture.root)[:, :, np.argsort(order), fixed:]
        standardise = mixture.whiten[:, :, fixed:]
        # The sample is whitened, so a flat direction has the floor's width in every component.
        widths = np.where(white.any(2, keepdims=True).mT, mixture.root.diagonal(0, 2, 3), 1)
        divided = np.vecdot(mixture.weight, np.exp(np.log(widths).mean(axis=2))) < 1 / 3
        described = sample.v, mixture.membership, root, standardise, width, mixed, slow, divided
        return cls(points.swapaxes(0, 1), weights, *described)

    def select(self, runs: Indices) -> Self:
        return type(self)(*(getattr(self, field.name)[runs] for field in fields(self)))

    def in_use(self) -> tuple[tuple[Indices, Indices], Array, Array]:
        """The (run, component) pairs that have any weight, with their weights and widths."""
        weights = self.membership.sum(axis=2)
        run, component = (weights > 1e-100).nonzero()
        return (run, component), weights[run, component], self.width[run, component]

    def centres(
        self, used: tuple[Indices, Indices], width: Array, sizes: Indices, rng: Generator
    ) -> tuple[Array, Array]:
        """`sizes` centres `(d, kernels)` for each `used` (run, component), and their importance."""
        count = self.points.shape[2]
        pair, member = np.arange(len(sizes)).repeat(sizes), self.membership[used].argmax(axis=1)
        member, due = member[pair], np.ones(len(pair))
        if (several := sizes > 1).any():
            weights = self.membership[used[0][several], used[1][several]]
            owner = np.arange(len(weights)).repeat(count)
            # Light points get more than their due, so that the tails keep their shape.
            boost = np.maximum(self.weights[used[0][several]], 1e-30) ** -0.5
            drawn = systematic_draws((weights * boost).ravel(), owner, sizes[several], rng)
            due[several[pair]] = 1 / boost.ravel()[drawn]
            member[several[pair]] = drawn % count
        run, component = used[0][pair], used[1][pair]
        e = self.standardise[run, component] @ self.sample[run, :, member][:, :, None]
        # Sampling the members would move the moments. Put them back, if the kernels hide the shift.
        exact = whitened(e[..., 0].T, sizes, width**2 * sizes > 2, due).T[..., None]
        shift = self.root[run, component] @ (np.sqrt(1 - width**2)[pair, None, None] * exact - e)
        return (self.points[run, :, member] + shift[..., 0]).T, due


def _slow(cloud: Particles, angles: Angles) -> Mask:
    """Whether some state follows from its last value to within a tenth of its spread."""
    if cloud.parents is None or cloud.component is None:
        return np.zeros(len(cloud.total), bool)
    parts = difference(cloud.points, cloud.parents, angles), cloud.parents, cloud.points
    move, parent, child = (deviations(x, cloud.weights, angles) for x in parts)
    # A move that only shrinks or stretches the state brings no new variety.
    slope = dot(move * parent, cloud.weights) / (dot(parent**2, cloud.weights) + 1e-300)
    fresh, rounding = move - slope[:, :, None] * parent, 1e-13 * cloud.points
    excess = dot(fresh**2 + rounding**2 - 0.01 * child**2, cloud.weights)
    return np.count_nonzero(excess < 0, axis=0) > 0


def _discrete_rows(points: Array, copies: bool) -> Mask:
    """Whole numbers, values that mostly repeat, or a pile at one end, as from clipping."""
    ordered, count = np.sort(points, axis=2), points.shape[2]
    distinct = 1 + np.count_nonzero(ordered[:, :, 1:] != ordered[:, :, :-1], axis=2)
    whole, pile = (points == np.rint(points)).all(axis=(1, 2)), min(2 + count // 100, count - 1)
    piled = (ordered[..., 0] == ordered[..., pile]) | (ordered[..., -1] == ordered[..., -1 - pile])
    few = distinct <= (min(count / 4, 16) if copies else count / 4)
    return whole | few.all(axis=1) | (piled & (distinct > 8)).any(axis=1)


def _whitened(points: Array, weights: Array) -> tuple[Array, Array]:
    """Points `(runs, d, N)` of mean 0 and covariance I, and the root that scales them back."""
    gaps = points - points[:, :, :1]
    gaps = (gaps - np.vecdot(gaps, weights)[:, :, None]).transpose(0, 2, 1)
    root = triangular_root((gaps * np.sqrt(weights.T),))
    # A direction whose spread is mere rounding does not vary.
    spread = np.sqrt(variances(root))
    root = root * (diagonal(root) > 1e-10 * spread + 1e-14 * abs(points[:, :, 0]))
    return np.ascontiguousarray(solve_lower(root, gaps).transpose(2, 0, 1)), root.transpose(2, 0, 1)


def _finer_than(mixture: Mixture, sample: Sample, rng: Generator) -> Mask:
    """Whether the points lie much nearer to each other than to draws from the mixture.

    A comb of sharp modes can have the moments of a Gaussian. This sees it.
    """
    real = sample.thinned(_COMPARED, rng).v[:, 1:]
    evenly = (np.arange(_COMPARED) + 0.5) / _COMPARED
    component = (mixture.weight.cumsum(axis=1)[:, :-1, None] < evenly).sum(axis=1)
    chosen = np.arange(len(real))[:, None], component
    e = rng.standard_normal((len(real), _COMPARED, real.shape[1], 1))
    drawn = (mixture.root[chosen] @ (e - mixture.whiten[chosen][..., :1]))[..., 0]

    def log_nearest(others: Array) -> Array:
        squares = np.vecdot(others, others)[:, :, None] - 2 * others @ real
        squares += sum_squares(real.swapaxes(0, 1))[:, None]
        return 0.5 * np.log(np.where(squares > 1e3 * FLOOR, squares, 1e3).min(axis=1)).mean(axis=1)

    return log_nearest(real.mT) < log_nearest(drawn) - np.log(2)
