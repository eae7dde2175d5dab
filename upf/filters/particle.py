"""The particle filter, and how it chooses its number of particles."""

import copy
import math
from typing import Any, Self

from numpy.random import Generator

from upf._support.arguments import fraction, positive_number, whole_number
from upf._support.arrays import Array
from upf.filters.adaptive.step import Adaptive
from upf.filters.base import Filter
from upf.filters.kalman_proposal import KalmanProposal
from upf.filters.particle_step import particle_step
from upf.filters.proposals import proposal_from
from upf.filters.resample_move import PointParts
from upf.inputs import Step
from upf.maths.cloud import Cloud
from upf.maths.resampling import Scheme, scheme_from, systematic
from upf.maths.transforms import Linearised
from upf.modelling.model import Model
from upf.running.recursion import Advance, Recursion
from upf.running.refinement import Refined
from upf.running.replicates import REPLICATES, Replicated

TOLERANCE = 0.07
_MOST_FLOATS = 2**28


class PF(Filter):
    """The particle filter: propose, weight, and resample when the weights grow uneven.

    Args:
        model: The model.
        particles: How many, in each run. By default eight independent filters are run and
            pooled, with more particles wherever they disagree by more than `tolerance`.
            Past :ref:`a budget <sec-api-limits>` it raises :class:`~upf.UnresolvedError`. With a
            count it is one filter of that size, which warns if a twin does not bear it out.
        proposal: "prior" (the bootstrap filter); "ekf" or "ukf" (one Kalman pass, with a defensive
            share from the prior); a :class:`~upf.KalmanProposal`; a :class:`~upf.NoiseProposal`;
            or a function, as :class:`~upf.CustomProposal` takes.
        resampling: "systematic", "stratified", "residual" or "multinomial"; or a function
            `(weights, rng)` that gets weights `(runs, N)` and returns the parents' indices in the
            same shape.
        ess_threshold: Resample when the ESS falls below this share of the particles; 1 is at every
            step and 0 is never.
        moves: Metropolis moves after each resampling. Each offers every particle a fresh draw
            from the proposal, from the same parent.
        tolerance: With no count, the Monte Carlo error allowed in each state's mean, in posterior
            standard deviations: the root mean square over the steps, and five times it at any one.
    """

    def __init__(
        self,
        model: Model,
        particles: int | None = None,
        proposal: Any = "prior",
        resampling: str | Scheme = "systematic",
        ess_threshold: float = 0.5,
        moves: int = 0,
        *,
        tolerance: float = TOLERANCE,
    ) -> None:
        super().__init__(model)
        self.particles = None if particles is None else whole_number("particles", particles)
        self.tolerance, self.proposal = (
            positive_number("tolerance", tolerance),
            proposal_from(proposal),
        )
        self.moves = whole_number("moves", moves, least=0)
        threshold = fraction("ess_threshold", ess_threshold)
        self.parts: Any = PointParts(self.proposal, scheme_from(resampling), threshold, self.moves)
        self.name = "PF"
        if isinstance(self.proposal, KalmanProposal):
            self.name = "PF-EKF" if isinstance(self.proposal.transform, Linearised) else "UPF"

    def advance(self, carried: Any, y: Array, u: Step, rng: Generator) -> Advance:
        if carried is None:
            self.model.check_likelihood(y, u)
        parts = self.parts
        step = particle_step(carried, y, u, rng, self.predict, parts.update, parts.resample)
        return self.parts.moved(step, y, u, rng) if self.moves else step

    def predict(self, belief: Any, runs: int, u: Step, rng: Generator) -> Any:
        return self.parts.predict(self.model, belief, (runs, self.particles), u, rng)

    def predicted(self, prediction: Any, rng: Generator) -> Cloud:
        return self.parts.predicted(prediction, rng)

    def forecast(self, prediction: Any, u: Step, rng: Generator) -> tuple[Array, Array]:
        return self.parts.forecast(prediction, rng)

    def sized(self, particles: int) -> Self:
        """The same filter with this many particles."""
        changed = copy.copy(self)
        changed.particles = particles
        return changed

    def unbiased(self) -> "PF":
        """The nearest filter whose estimate of the likelihood is unbiased, as PMMH needs."""
        return self

    def attempts(self, steps: int | None, sensors: int) -> list[Recursion]:
        """With no count, ever larger sets of replicates, up to the budget. A stream takes one."""
        if self.particles:
            return [self]
        # A guided particle costs about ten times a bootstrap filter's.
        size, most, work = (2**9, 2**20, 2**30) if self.proposal is None else (2**8, 2**19, 2**27)
        sizes = [size]
        while REPLICATES * (size := 4 * size) <= min(most, work / (steps or 1)):
            if REPLICATES * self.sized(size).footprint(sensors)[0] <= _MOST_FLOATS:
                sizes.append(size)
        ladder: list[Recursion] = [
            Replicated(self.sized(size), self.tolerance, steps, self.parts.bias(size))
            for size in (sizes if steps else sizes[:2][-1:])
        ]
        return self._with_shortcuts(ladder, steps) if self._unmodified else ladder

    def _with_shortcuts(self, ladder: list[Recursion], steps: int | None) -> list[Recursion]:
        """First comes a filter whose size varies by step, unless the user has chosen the parts."""
        if not steps or self.parts != PointParts(None, systematic, 0.5, 0):
            return ladder
        points = Adaptive(self.model, self.name, 256, None)
        # Where that fails, a small filter could pass only by not seeing how far it lags.
        return [Refined(points, self.tolerance, steps, wary=False), ladder[-1]]

    def twins(self) -> list[Recursion]:
        """A small twin is enough to bear out a large filter that is doing well."""
        if self.particles is None:
            return []
        small = [self.sized(self.particles // 8)] if self.particles >= 4096 else []
        return [*small, self, self, self]

    def outlier_limit(self, u: Step) -> float:
        """Heavy-tailed noise promises outliers, and a particle filter copes with them."""
        model = self.model
        equations = (model.motion, model.sensor) if model.has_motion else (model.sensor,)
        heavy = any(each.noise_at(u).degrees_of_freedom < math.inf for each in equations)
        return 1000.0 if heavy else 10.0
