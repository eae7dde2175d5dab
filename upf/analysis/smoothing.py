"""Estimating each state from the whole series, later observations included."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from upf._support.arguments import whole_number
from upf._support.arrays import Array
from upf._support.fast import stepping_context, triangular_root
from upf._support.resources import counted, require_memory
from upf._support.seeds import Seed, generator
from upf.analysis.backward import by_density, by_kernels, is_gaussian
from upf.errors import FilterWarning, LostTrackError, ModelError, SettingError
from upf.estimates import Estimates
from upf.inputs import Step
from upf.maths.angles import wrapped
from upf.maths.cloud import Cloud
from upf.maths.gaussian_update import GaussianBelief
from upf.maths.particles import Particles
from upf.results import Result
from upf.running.ahead import draws_from
from upf.running.record import CHANGED, Posterior, step_by_step
from upf.running.recursion import Belief, Recursion

# A larger cloud is thinned to about this many points, so that memory does not grow with it.
_KEPT, _FEW_PARENTS = 4096, 5
_TOO_FEW = (
    "Most paths have only a few particles to choose from, so the smoothed spread is too small. Use "
    "UPF or PF, whose smoother does not depend on that."
)


class Smoothed(Estimates):
    """The smoothing posterior at each step.

    Attributes:
        paths: Whole trajectories `(paths, steps, d)`; None from a Gaussian filter.
    """

    def __init__(
        self, result: Result, beliefs: list[Posterior], gaussians: tuple[Array, Array] | None = None
    ) -> None:
        super().__init__(result.name, result.filter.model, result.series)
        self._beliefs, self._gaussians = beliefs, gaussians
        self.mean = self._collect(lambda belief: belief.mean_and_cov(self.angles)[0])
        self.cov = self._collect(lambda belief: belief.mean_and_cov(self.angles)[1])
        self.paths = None
        if self._beliefs and isinstance(self._beliefs[0][2], Cloud):
            points = self._collect(lambda cloud: wrapped(cloud.points, self.angles).swapaxes(1, 2))
            self.paths = np.moveaxis(points, -1, -3)

    def beliefs(self) -> Iterator[Posterior]:
        return step_by_step(*self._gaussians) if self._gaussians else iter(self._beliefs)

    def _headline(self) -> str:
        return f"Smoothed {super()._headline()}"


def smooth(result: Result, paths: int = 200, seed: Seed = None, progress: bool = True) -> Smoothed:
    """Smooth a filter's result.

    A Gaussian filter gets the Rauch-Tung-Striebel smoother, with the filter's own transform. A
    particle or grid filter gets paths drawn backwards. Each step draws among the particles by the
    transition's density, if there is one and enough particles could have led to each path.
    Otherwise it fits kernels to the pairs of particle and parent, and draws from those. The filter
    is run again first, so the model must not have changed.

    Args:
        result: What `run` returned.
        paths: How many trajectories to sample backwards.
        seed: An integer or a `numpy.random.Generator`.
        progress: Show a progress bar once the pass has taken a few seconds.
    """
    if not isinstance(result, Result) or result.failures:
        raise SettingError("smooth takes the result of a filter's run, with no failed runs.")
    filter, paths, rng = result.filter, whole_number("paths", paths), generator(seed, "smooth")
    backward = getattr(filter, "backward", None)
    points = min(np.max(result.particles), _KEPT + 4 * paths) if result.ess is not None else 0
    floats = (points + paths * (backward is None)) * (2 * filter.model.dimension + 3)
    require_memory(result.runs * result.steps * (floats or filter.footprint(0)[1]), "Smoothing")
    if sweep := result.record.sweep:
        if not sweep.still_holds():
            raise ModelError(CHANGED)
        return Smoothed(result, [], stepping_context().run(sweep.smoothed))
    beliefs = [
        (row, runs, belief if backward else _thinned(belief, _KEPT + 4 * paths, rng))
        for row, runs, belief, _ in result.record.replay()
    ]
    if backward is None and not isinstance(beliefs[0][2], Cloud):
        raise SettingError(
            f"To be smoothed, {type(filter).__name__} must define backward(belief, later, u, rng)."
        )
    later: Any = None
    following: Any = None
    for done in counted(len(beliefs), "Smoothing", progress):
        row, runs, now = beliefs[-1 - done]
        u = result.series.step(row + 1)
        with np.errstate(all="ignore"):
            if row == result.steps - 1:
                later = now if backward else Cloud.even(_last_states(now, paths, rng))
            elif backward:
                later = backward(now, later, u, rng)
            elif isinstance(now, Cloud):
                each = [np.array([run]) for run in range(len(now.total))]
                both = ((now.select(i), following.select(i), later.points[:, i[0]]) for i in each)
                later = Cloud.even(np.stack([_parents(filter, *run, u, rng) for run in both], 1))
        beliefs[-1 - done], following = (row, runs, later), now
    return Smoothed(result, beliefs)


def _thinned(belief: Belief, most: int, rng: Generator) -> Belief:
    if not isinstance(belief, Particles) or belief.points.shape[2] <= most or is_gaussian(belief):
        return belief
    parents = belief.points[:0] if belief.parents is None else belief.parents
    both = draws_from(replace(belief, points=np.vstack([belief.points, parents])), most, rng)
    points, parents = np.split(both, [len(belief.points)])
    return replace(Particles.even(points), parents=parents if len(parents) else None)


def _last_states(belief: Belief, paths: int, rng: Generator) -> Array:
    if isinstance(belief, Cloud) and is_gaussian(belief):
        mean = belief.points.mean(axis=2)
        gaps = (belief.points - mean[:, :, None]).swapaxes(1, 2) / belief.points.shape[2] ** 0.5
        belief = GaussianBelief(mean, triangular_root((gaps,)))
    return draws_from(belief, paths, rng)


def _parents(
    filter: Recursion, now: Cloud, following: Cloud, later: Array, u: Step, rng: Generator
) -> Array:
    if not (isinstance(following, Particles) and following.parents is not None):
        parents, ess = by_density(filter.model, now, later, u, rng)
        if filter.particles and np.median(ess) < _FEW_PARENTS:
            warnings.warn(_TOO_FEW, FilterWarning, stacklevel=3)
        return parents
    if not is_gaussian(following):
        # There may be no density; or, if the parents were kernels, no particle within its reach.
        with suppress(ModelError, LostTrackError):
            parents, ess = by_density(filter.model, now, later, u, rng)
            if np.count_nonzero(ess < _FEW_PARENTS) <= len(ess) / 10:
                return parents
    return by_kernels(filter.model, following, later, u, rng)
