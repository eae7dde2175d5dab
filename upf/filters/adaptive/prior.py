"""Step 1 of the adaptive filter: parents and noise that are evenly spread, with full tails."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.fast import some, sum_squares, times
from upf.filters.noise_map import NoiseMap
from upf.filters.prior import Prior
from upf.inputs import Step
from upf.maths.cloud import Cloud
from upf.maths.particles import Draw, Particles
from upf.maths.resampling import tempered_draws
from upf.maths.stratified import even_normals, widening
from upf.modelling.distributions import Distribution
from upf.modelling.model import Model

_COMPARED = 256


class Parents(NamedTuple):
    """`ancestors` says where each point stood in the last cloud, with its runs laid end to end."""

    points: Array
    weights: Array
    ancestors: Indices


@dataclass(kw_only=True)
class EvenPrior(Prior):
    """Each draw carries its parent's weight, so that a proposal may choose among the parents."""

    source: Parents
    weighted: Cloud = field(kw_only=False)
    _own_likelihood: Array | None = None
    log_weights = 0.0

    @classmethod
    def around(cls, model: Model, parents: Parents, u: Step, rng: Generator) -> Self:
        x, weights, ancestors = parents
        move = NoiseMap.of(model, x.reshape(len(x), -1), weights.size, u, rng)
        z, ratio = wide_draws(move.noise, weights.shape, rng)
        w = _averaging_one(weights * ratio)
        weighted = Cloud(x, np.log(w), w, np.full(len(w), w.shape[1]))
        source = Parents(x, _averaging_one(weights), ancestors)
        return cls(x, weighted, move, z, w.shape, source=source)

    def log_likelihood(self, y: Array, points: Array) -> Array:
        """That of its own points is kept, since they are weighed once to choose the proposal."""
        if points is not self._points:
            return super().log_likelihood(y, points)
        if self._own_likelihood is None:
            self._own_likelihood = super().log_likelihood(y, points)
        return self._own_likelihood

    def undefined(self) -> Array | None:
        """The prior's share for which the model gives NaN, which a proposal's draws would hide."""
        if self._own_likelihood is None or not some(lost := np.isnan(self._own_likelihood)):
            return None
        return (lost * self.weighted.relative).mean(axis=1)

    def draw(self, rng: Generator) -> Draw:
        return Draw(
            self.points, self.parents, self.weighted.log_relative, None, self.source.ancestors
        )


def wide_draws(noise: Distribution, shape: tuple[int, ...], rng: Generator) -> tuple[Array, Array]:
    """Standardised noise z, and the ratio of its density to that which it was drawn from."""
    (runs, count), rank = shape, noise.root.shape[1]
    if not (noise.normal and rank):
        return noise.draw_standard(runs * count, rng), np.ones(shape)
    e, s = even_normals(rank, runs, count, rng), widening(rank)
    return s * e, s**rank * np.exp((1 - s * s) / 2 * sum_squares(e)).reshape(shape)


def parents_in_parts(
    model: Model, cloud: Particles | None, shape: tuple[int, int], parts: int, rng: Generator
) -> Iterator[Parents]:
    """Each part is a fair sample of the cloud, or with no cloud of x₀."""
    if cloud is None:
        for places in np.arange(parts * shape[0] * shape[1]).reshape(parts, *shape):
            yield Parents(*_first_parents(model.initial, shape, rng), places)
        return
    chosen, weights = _chosen_parents(cloud, parts * shape[1], rng)
    x = cloud.points.reshape(len(cloud.points), -1)
    for part in range(parts):
        own = chosen[:, part::parts]
        yield Parents(x.take(own, axis=1), weights[:, part::parts], own)


def _first_parents(
    initial: Distribution, shape: tuple[int, int], rng: Generator
) -> tuple[Array, Array]:
    """Draws of x₀ and their weights, in order, or they would keep step with the noise's draws."""
    z, ratio = wide_draws(initial, shape, rng)
    order = _flat(z[:1].sum(axis=0).reshape(shape).argsort(axis=1))
    x = initial.centre(ratio.size, rng) + times(initial.root, z.take(order.ravel(), axis=1))
    return x.reshape(-1, *shape), ratio.take(order)


def _chosen_parents(cloud: Particles, count: int, rng: Generator) -> tuple[Indices, Array]:
    """`count` of each run's particles and their new weights, in order along the cloud's length.

    Evenly spaced draws from a sorted cloud keep its modes' shares, as in sequential QMC.
    """
    x, size = cloud.points, cloud.points.shape[2]
    few = x[:, 0, :: 1 + size // _COMPARED]
    along = x[0] if len(x) == 1 else times(np.linalg.eigh(np.cov(few))[1][:, -1:].T, x)[0]
    order = _flat(along.argsort(axis=1))
    w = cloud.relative.take(order)
    if size == count and cloud.ess.min() > count / 2:
        return order, w
    chosen, q = tempered_draws(w, count, rng)
    return order.take(chosen), w.take(chosen) / q


def _flat(places: Indices) -> Indices:
    return places + places.shape[1] * np.arange(len(places))[:, None]


def _averaging_one(weights: Array) -> Array:
    return weights * (weights.shape[1] / weights.sum(axis=1, keepdims=True))
