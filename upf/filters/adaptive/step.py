"""The adaptive filter's step, which takes a cloud of any size to one of any other."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array
from upf.errors import UnresolvedError
from upf.filters.adaptive.prior import EvenPrior, Parents, parents_in_parts
from upf.filters.adaptive.proposal import chosen_for
from upf.filters.particle_step import particle_step
from upf.inputs import Step
from upf.maths.cloud import Cloud
from upf.maths.particles import Particles
from upf.maths.transforms import Transform
from upf.modelling.model import Model
from upf.running.recursion import Advance, Recursion

# A step is taken in parts of this many parents, which fit the cache.
_PART = 4096


class Adaptive(Recursion):
    """With a `transform` it steers where that pays, and gives way where kernels are safer."""

    particles: int

    def __init__(self, model: Model, name: str, particles: int, transform: Transform | None):
        super().__init__(model)
        self.name, self.particles, self.transform = name, particles, transform

    def advance(self, carried: Particles | None, y: Array, u: Step, rng: Generator) -> Advance:
        if carried is None:
            self.model.check_likelihood(y, u)
        if self.transform and self._has_rare_events(u):
            raise UnresolvedError("Points could all miss a rare jump, outlier or switch.", [0])
        parts, update = math.ceil(self.particles / _PART), partial(chosen_for, self.transform)
        size = 2 * (self.particles // (2 * parts))  # even, since steered draws come in pairs
        steps: list[tuple[Any, Particles, Array]] = []
        for parents in parents_in_parts(self.model, carried, (y.shape[1], size), parts, rng):
            # The next step resamples, once it knows how many parents it wants.
            step = particle_step(parents, y, u, rng, self.predict, update, lambda c, _: c.pruned())
            if (undefined := step.prediction.undefined()) is not None:
                step.carried.undefined = undefined
            steps.append((None if steps else step.prediction, step.carried, step.log_evidence))
        priors, clouds, log_evidences = zip(*steps, strict=True)
        cloud, log_evidence = Particles.joined(clouds, np.array(log_evidences))
        return Advance(priors[0], cloud, log_evidence, cloud)

    def predict(self, belief: Parents, runs: int, u: Step, rng: Generator) -> EvenPrior:
        return EvenPrior.around(self.model, belief, u, rng)

    def predicted(self, prediction: EvenPrior, rng: Generator) -> Cloud:
        drawn = prediction.draw(rng)
        return Particles.normalised(drawn, np.array(drawn.log_ratio), 1)[0]

    def forecast(self, prediction: EvenPrior, u: Step, rng: Generator) -> tuple[Array, Array]:
        return prediction.forecast(rng)

    def _has_rare_events(self, u: Step) -> bool:
        noises = [self.model.initial, self.model.sensor.noise_at(u)]
        noises += [self.model.motion.noise_at(u)] if self.model.has_motion else []
        return any(each.discrete or each.degrees_of_freedom < math.inf for each in noises)
