"""The particle filter, and the unscented particle filter as one choice of its proposal."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from upf.advance import PriorDraw
from upf.calling import probe
from upf.cloud import Cloud, forecast_from
from upf.equations import Additive
from upf.errors import ModelError
from upf.inputs import Step
from upf.linalg import Array, Indices, every
from upf.loop import Filter
from upf.model import Model, require_finite
from upf.proposals import DEFENSIVE, KalmanProposal, prior_proposal, proposal_from
from upf.resampling import ancestors, scheme_named
from upf.settings import fraction, whole_number
from upf.transforms import Linearised, Unscented


class Origin(NamedTuple):
    """How the particles were proposed, which a Metropolis move needs in order to try again."""

    parents: Array | None
    log_factor: Array
    y: Array
    u: Step


@dataclass
class Particles(Cloud):
    origin: Origin | None = None

    def select(self, runs: Indices) -> "Particles":
        if self.origin is None:
            return super().select(runs)
        parents, log_factor, y, u = self.origin
        origin = Origin(
            None if parents is None else parents[:, runs], log_factor[runs], y[:, runs], u
        )
        return replace(super().select(runs), origin=origin)


class Prediction(NamedTuple):
    """The prior draw, and the weights that it inherits; None when they are all 1/N."""

    draw: PriorDraw
    inherited: Cloud | None


class PF(Filter):
    """The particle filter: propose, weight, and resample when the weights grow uneven.

    Args:
        model: The model.
        particles: How many, in each run.
        proposal: "prior" (the bootstrap filter); "ekf" or "ukf" (one Kalman pass, with a defensive
            share from the prior); a `KalmanProposal`; or a function, as in `CustomProposal`.
        resampling: "systematic", "stratified", "residual" or "multinomial".
        ess_threshold: Resample when the ESS falls below this share of the particles; 1 is at every
            step and 0 is never.
        moves: Metropolis moves after each resampling. Each offers every particle a fresh draw
            from the proposal, from the same parent.
    """

    particles: int

    def __init__(
        self,
        model: Model,
        particles: int = 1000,
        proposal: Any = "prior",
        resampling: str = "systematic",
        ess_threshold: float = 0.5,
        moves: int = 0,
    ) -> None:
        super().__init__(model)
        self.particles = whole_number("particles", particles)
        self.proposal, self.scheme = proposal_from(proposal), scheme_named(resampling)
        self.ess_threshold = fraction("ess_threshold", ess_threshold)
        self.moves = whole_number("moves", moves, least=0)
        self.name = "PF"
        if isinstance(self.proposal, KalmanProposal):
            self.name = "PF-EKF" if isinstance(self.proposal.transform, Linearised) else "UPF"

    def predict(self, belief: Particles | None, runs: int, u: Step, rng: Generator) -> Prediction:
        parents, inherited = (None, None) if belief is None else self._resampled(belief, rng)
        draw = PriorDraw.of(self.model, parents, (runs, self.particles), u, rng)
        return Prediction(draw, inherited)

    def forecast(self, prediction: Prediction, u: Step, rng: Generator) -> tuple[Array, Array]:
        draw, inherited = prediction
        count = self.particles
        weights = np.full((1, count), 1 / count) if inherited is None else inherited.weights
        return forecast_from(self.model.observation, draw.points, weights, u, rng, draw.image)

    def update(
        self, prediction: Prediction, y: Array, u: Step, rng: Generator
    ) -> tuple[Particles, Array]:
        draw, inherited = prediction
        if draw.parents is None:
            self._probe_likelihood(draw.points, y, u)
        points, log_factor = self._propose(draw, y, rng)
        log_weights = log_factor + (0 if inherited is None else inherited.log_relative)
        total_before = self.particles if inherited is None else inherited.total
        try:
            cloud, log_evidence = Particles.weighted(points, log_weights, total_before)
        except ModelError:
            require_finite(points, self.model.transition)
            raise
        if self.moves:
            cloud.origin = Origin(draw.parents, log_factor, y, u)
        return cloud, log_evidence

    def _propose(self, draw: PriorDraw, y: Array, rng: Generator) -> tuple[Array, Array]:
        blind = self.proposal is prior_proposal or every(np.isnan(y))
        return (prior_proposal if blind else self.proposal)(draw, y, rng)

    def _resampled(self, cloud: Particles, rng: Generator) -> tuple[Array, Cloud | None]:
        limit = math.inf if self.ess_threshold == 1 else self.ess_threshold * self.particles
        (due,) = (cloud.ess < limit).nonzero()
        if len(due) == 0:
            return cloud.points, cloud
        if len(due) == len(cloud.total):
            return self._offspring(cloud, rng), None
        mixed = cloud.select(np.arange(len(cloud.total)))
        mixed.points[:, due] = self._offspring(cloud.select(due), rng)
        mixed.log_relative[due], mixed.relative[due], mixed.total[due] = 0, 1, self.particles
        return mixed.points, mixed

    def _offspring(self, cloud: Particles, rng: Generator) -> Array:
        chosen = ancestors(self.scheme, cloud.relative, rng)

        def copied(values: Array) -> Array:
            return values.reshape(-1, len(chosen)).take(chosen, axis=1).reshape(values.shape)

        points = copied(cloud.points)
        if cloud.origin is not None:
            parents, log_factor, y, u = cloud.origin
            origin = Origin(None if parents is None else copied(parents), copied(log_factor), y, u)
            points = self._moved(points, origin, rng)
        return points

    def _moved(self, points: Array, origin: Origin, rng: Generator) -> Array:
        """Independence Metropolis-Hastings: the acceptance ratio is the ratio of the weights."""
        parents, log_factor, y, u = origin
        for _ in range(self.moves):
            draw = PriorDraw.of(self.model, parents, log_factor.shape, u, rng)
            rivals, rival_factor = self._propose(draw, y, rng)
            accepted = np.log(rng.random(log_factor.shape)) < rival_factor - log_factor
            points = np.where(accepted, rivals, points)
            log_factor = np.where(accepted, rival_factor, log_factor)
        return points

    def _probe_likelihood(self, points: Array, y: Array, u: Step) -> None:
        sensor = self.model.observation
        if not isinstance(sensor, Additive):
            reading = np.nan_to_num(y[:, :1, None], nan=1.0)
            name = "observation's logpdf"
            probe(name, lambda x: sensor.log_density(reading, x[:, None], u), points[:, 0, :7])

    def far(self, u: Step) -> float:
        """Heavy-tailed noise promises outliers, and a particle filter copes with them."""
        equations = (self.model.transition, self.model.observation)
        heavy = any(each.noise_at(u).degrees_of_freedom < math.inf for each in equations)
        return 1000.0 if heavy else 10.0

    def footprint(self, sensors: int) -> tuple[float, float]:
        states = self.model.dimension
        return self.particles * (8 * states + 4 * sensors + 8), self.particles * (states + 3)


class UPF(PF):
    """The unscented particle filter: a particle filter whose proposal comes from a UKF.

    `UPF(model, passes=1, defensive=0)` is the plain proposal of the slides. The defaults iterate
    it, start it from two sides in case there are two modes, and mix in the prior. It resamples at
    every step, since that costs little beside steering a particle that has no weight.

    Args:
        model: The model.
        particles: How many, in each run.
        passes: See `KalmanProposal`, as for `defensive`, `components` and `tails`.
        alpha: See `Unscented`, as for `beta` and `kappa`.
        resampling: See `PF`, as for `ess_threshold` and `moves`.
    """

    def __init__(
        self,
        model: Model,
        particles: int = 200,
        passes: int = 5,
        defensive: float = DEFENSIVE,
        *,
        components: int = 2,
        tails: float | None = None,
        alpha: float = 1,
        beta: float = 2,
        kappa: float = 0,
        resampling: str = "systematic",
        ess_threshold: float = 1.0,
        moves: int = 0,
    ) -> None:
        ukf = KalmanProposal(Unscented(alpha, beta, kappa), passes, defensive, components, tails)
        super().__init__(model, particles, ukf, resampling, ess_threshold, moves)
