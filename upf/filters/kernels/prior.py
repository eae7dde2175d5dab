"""Step 1 of the default UPF: each parent is a kernel, whose spread joins the process noise."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import blocks, sum_squares, times, variances
from upf.filters.kernels.layout import Layout
from upf.filters.noise_map import NoiseMap
from upf.inputs import Step
from upf.maths.angles import difference
from upf.maths.kernels import Components
from upf.maths.particles import Particles
from upf.maths.stratified import even_normals, whitened
from upf.modelling.distributions import MOST_CASES, Distribution, Gaussian
from upf.modelling.equations import Additive
from upf.modelling.limits import limits_of
from upf.modelling.model import Model
from upf.modelling.non_gaussian import Joint

# The gradient is taken at this many points, by steps of this many standard deviations.
_PROBES, _PROBE_STEP = 12, 0.3
# A kernel that would reach a bound is this narrow. Curvature under this is as good as none.
_AT_A_BOUND, _SLIGHT = 0.05, 1e-3
# Kernels this narrow leave the tails as they are. A slow state gets them past this curvature.
_KEEPS_TAILS, _BENT = 0.1, 0.04
# But not in these first steps, if its cloud is divided into small components already.
_OPENING = 12


@dataclass
class KernelPrior:
    """The kernels of all runs, laid end to end. `run` and `component` say whose each is.

    In `move`, z stacks a kernel's own noise, in its first `own` entries, on the process noise. A
    run is `linear` if the reading barely bends with z, and `lasting` if each of its kernels will be
    kept as a component.
    """

    move: NoiseMap
    run: Indices
    component: Indices
    weight: Array
    own: int
    linear: Mask
    lasting: Mask
    shape: tuple[int, int]
    # The proposal takes in the parents' weights, because it chooses among the parents.
    log_weights = 0.0

    @classmethod
    def of(
        cls,
        model: Model,
        parents: Components | None,
        shape: tuple[int, int],
        u: Step,
        rng: Generator,
    ) -> Self:
        parents, (runs, count) = parents or _start(model.initial, *shape, rng), shape
        noise = model.motion.noise_at(u) if model.has_motion else Gaussian(std=0)
        used, weight, width = parents.in_use()
        run, own = used[0], parents.root.shape[3]

        # Each whole component, with the process noise beside it, is probed for curvature.
        means, _ = parents.centres(used, np.ones(len(run)), np.ones_like(run), rng)
        beside = np.zeros((noise.dimension, own, 1)), noise.root[:, :, None]
        root = blocks((parents.root[used].transpose(1, 2, 0),), beside)
        centre = np.vstack([means, noise.centre(len(run), rng) + np.zeros(len(run))])
        limits = limits_of(model, parents.points.swapaxes(0, 1), u)
        if limits is not None:
            limits = limits[:, :, run]
            # Reflecting a wide kernel at every step would push the state away from its bound.
            spread = np.sqrt(variances(root[: model.dimension]))
            leaks = (abs(limits - means).min(axis=0) < 2.5 * spread).any(axis=0)
            width = np.where(leaks, np.minimum(width, _AT_A_BOUND), width)
        move = NoiseMap(model, u, _beside(own, noise), centre, root, False, limits)
        curvature = _curvature(move, rng)
        linear = np.bincount(run, curvature.trace(axis1=1, axis2=2) > _SLIGHT, runs) == 0

        # Smoothing a slow state at every step erases whatever is not Gaussian in its posterior, and
        # a curved model or a sensor with other noise keeps adding to that.
        bent = np.bincount(run, weight * curvature[:, :own, :own].trace(axis1=1, axis2=2), runs)
        skewed = model.has_forecasts and not model.sensor.noise_at(u).normal
        delicate = parents.slow & (
            skewed | ((bent > _BENT) & ~(parents.divided & (u.k <= _OPENING)))
        )
        width = np.where(delicate[run], np.minimum(width, _KEEPS_TAILS), width)

        # A kernel has the width that its component's shape allows, and less along axes that curve.
        scales = np.where(np.arange(move.rank) < own, width[:, None], 1)
        divisible = scales * ((np.arange(move.rank) < own) | noise.normal)
        bends, axes = np.linalg.eigh(curvature * divisible[:, :, None] * divisible[:, None])
        layout = Layout.of(
            bends, run, weight, (width < 1) | parents.mixed[used], parents.slow, count
        )
        h, source = layout.h, layout.source

        # Along a narrowed axis,  z = √(1 - h²) c + h e,  where c ~ N(0, 1) places the kernel.
        members, importance = parents.centres(used, width, layout.sizes, rng)
        c, importance = layout.places(importance, rng)
        wide = root.transpose(2, 0, 1) * scales[:, None]
        centre = np.vecdot((wide @ axes * np.sqrt(1 - h**2)[:, None])[source], c.T[:, None]).T
        centre[: model.dimension] += members
        narrow = wide - wide @ axes * (1 - h)[:, None] @ axes.mT

        weight = weight[source] * importance
        times, values, chances = _discrete_noise(noise, run[source], weight, count, rng)
        centre, copies = centre.repeat(times, axis=1), source.repeat(times)
        centre[model.dimension :] += values
        move = replace(replace(move, root=narrow.transpose(1, 2, 0)).select(copies), centre=centre)
        weight = weight.repeat(times) * chances
        place = np.arange(len(source)) - np.searchsorted(run[source], run[source])
        component = np.where(layout.lasting[run[source]], place, used[1][source]).repeat(times)
        return cls(move, run[copies], component, weight, own, linear, layout.lasting, shape)

    @property
    def total_weight(self) -> float:
        return self.shape[1]

    def log_likelihood(self, y: Array, points: Array) -> Array:
        return self.move.model.observation.log_density(y[:, :, None], points, self.move.u)


def _discrete_noise(
    noise: Distribution, run: Indices, weight: Array, count: int, rng: Generator
) -> tuple[Indices, Array, Array]:
    """How many values of the noise's centre each kernel meets, those values, and their chances.

    It meets them all if that is affordable, so that a rare switch is never missed. Otherwise it
    meets draws, in proportion to its weight.
    """
    kernels, cases = np.bincount(run), noise.cases()
    if cases and len(cases[1]) * kernels.max() <= 4 * count + MOST_CASES:
        values, chances = (np.tile(each, len(run)) for each in cases)
        return np.full(len(run), len(cases[1])), values, chances
    times = 1 + (count * weight).astype(np.intp)
    return times, noise.centre(int(times.sum()), rng), 1 / times.repeat(times)


def _start(initial: Distribution, runs: int, count: int, rng: Generator) -> Components:
    if initial.normal:
        z = even_normals(initial.root.shape[1], runs, count, rng)
        z = whitened(z, np.full(runs, count), np.ones(runs, bool))
    else:
        z = initial.draw_standard(runs * count, rng)
    points = (initial.centre(runs * count, rng) + times(initial.root, z)).reshape(-1, runs, count)
    cloud = Particles.even(points)
    cloud.gaussian = np.full(runs, initial.gaussian)
    return Components.of(cloud, (), rng)


def _beside(rank: int, noise: Distribution) -> Distribution:
    return Joint(_unit(rank), noise) if rank else noise


@cache
def _unit(rank: int) -> Gaussian:
    return Gaussian(std=np.ones(rank))


def _curvature(move: NoiseMap, rng: Generator) -> Array:
    """The covariance over z of the reading's gradient, in units of the reading's own variance.

    It is `(parents, rank, rank)`, and zero for a linear model.
    """
    rank, count = move.rank, move.centre.shape[1]
    if not move.steerable:
        return np.zeros((count, rank, rank))
    sensor, noise = move.model.sensor, move.model.sensor.noise_at(move.u)
    around = even_normals(rank, count, _PROBES, rng).reshape(rank, 1, count, _PROBES).swapaxes(2, 3)
    z = around + _PROBE_STEP * np.eye(rank, rank + 1, 1)[:, :, None, None]
    x = move(z.reshape(rank, -1, count))
    y = sensor.apply(x, move.u, noise.mean[:, None, None]).reshape(-1, *z.shape[1:])
    variance = difference(y[:, 0], y[:, 0, :1], sensor.angles).var(axis=1)
    if isinstance(sensor, Additive):
        variance += sum_squares(noise.root.T)[:, None]
    else:
        # One standard deviation of the noise shows how far it moves the reading.
        shaken = noise.mean + np.sqrt(sum_squares(noise.root.T))
        moved = sensor.apply(x[:, :_PROBES], move.u, shaken[:, None, None])
        variance += (difference(moved, y[:, 0], sensor.angles) ** 2).mean(axis=1)
    slopes = difference(y[:, 1:], y[:, :1], sensor.angles) / _PROBE_STEP
    changes = (slopes - slopes.mean(axis=2, keepdims=True)) / np.sqrt(variance)[:, None, None]
    changes = np.where(abs(changes) < 1e100, changes, 0).transpose(3, 1, 0, 2)
    return (flat := changes.reshape(count, rank, -1)) @ flat.mT / _PROBES
