"""The parts of a particle filter whose particles are points: the bootstrap filter and its kin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.fast import every
from upf.filters.particle_step import Proposal
from upf.filters.prior import Parents, Prior
from upf.inputs import Step
from upf.maths.cloud import Cloud
from upf.maths.particles import Particles
from upf.maths.resampling import Scheme, ancestors
from upf.modelling.model import Model
from upf.running.recursion import Advance


@dataclass(frozen=True)
class PointParts:
    """With no `proposal`, particles are drawn from the prior."""

    proposal: Callable[[Prior, Array], Proposal] | None
    scheme: Scheme
    ess_threshold: float
    moves: int

    def predict(
        self, model: Model, parents: Parents | None, shape: tuple[int, int], u: Step, rng: Generator
    ) -> Prior:
        return Prior.of(model, parents, shape, u, rng)

    def update(self, prior: Prior, y: Array) -> Proposal:
        return prior if self.proposal is None or every(np.isnan(y)) else self.proposal(prior, y)

    def resample(self, cloud: Particles, rng: Generator) -> Parents:
        """Resample the runs whose ESS is too low. The others keep their weights."""
        runs, count = cloud.relative.shape
        if self.ess_threshold == 1:
            due = np.arange(runs)
        elif min((ess := cloud.ess).tolist()) >= self.ess_threshold * count:
            return Parents(cloud.points, cloud)
        else:
            (due,) = (ess < self.ess_threshold * count).nonzero()
        if len(due) == runs:
            chosen = ancestors(self.scheme, cloud.relative, rng)
            return Parents(_copies(cloud.points, chosen), None, chosen if self.moves else None)
        chosen = np.arange(runs * count).reshape(runs, count)
        chosen[due] = chosen[due, :1] + self.scheme(cloud.relative[due], rng)
        points = _copies(cloud.points, chosen.ravel())
        kept = Cloud(points, cloud.log_relative.copy(), cloud.relative.copy(), cloud.total.copy())
        kept.log_relative[due], kept.relative[due], kept.total[due] = 0, 1, count
        return Parents(points, kept, chosen.ravel())

    def predicted(self, prior: Prior, rng: Generator) -> Cloud:
        return Particles.normalised(prior.draw(rng), np.zeros(prior.shape) + prior.log_weights, 1)[
            0
        ]

    def forecast(self, prior: Prior, rng: Generator) -> tuple[Array, Array]:
        return prior.forecast(rng)

    def bias(self, particles: int) -> float:
        return 0.0

    def moved(self, step: Advance, y: Array, u: Step, rng: Generator) -> Advance:
        """Independence Metropolis-Hastings: a rival replaces x with probability min(1, ω' / ω)."""
        prior, cloud, log_evidence, (points, weighted, chosen) = step
        if chosen is None or not isinstance(cloud, Particles):
            return step
        # ω = w_k / w_{k-1}, where w_k is the weight before it was rescaled.
        scale = log_evidence + np.log(prior.total_weight / cloud.total)
        log_factor = _copies(cloud.log_relative + scale[:, None] - prior.log_weights, chosen)
        parents = None if cloud.parents is None else Parents(_copies(cloud.parents, chosen))
        resampled = weighted is None or ~weighted.log_relative.any(axis=1, keepdims=True)
        for _ in range(self.moves):
            again = Prior.of(prior.model, parents, prior.shape, u, rng)
            rivals = self.update(again, y).draw(rng)
            rival_factor = again.log_likelihood(y, rivals.points) + rivals.log_ratio
            accepted = resampled & (-rng.exponential(size=prior.shape) < rival_factor - log_factor)
            points = np.where(accepted, rivals.points, points)
            log_factor = np.where(accepted, rival_factor, log_factor)
        return step._replace(carried=Parents(points, weighted))


def _copies(values: Array, chosen: Indices) -> Array:
    return values.reshape(-1, len(chosen)).take(chosen, axis=1).reshape(values.shape)
