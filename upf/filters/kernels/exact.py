"""The default UPF on a linear Gaussian model, where its one kernel is the Kalman filter."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array
from upf._support.fast import matmul, matvec
from upf._support.seeds import generator
from upf.errors import UnresolvedError
from upf.filters.kalman import KF, Prediction
from upf.inputs import Step
from upf.maths.gaussian_update import GaussianBelief, smoother_gain
from upf.maths.stratified import even_normals, whitened
from upf.modelling.equations import Linear
from upf.modelling.model import Model
from upf.running.recursion import Advance, Recursion
from upf.running.replicates import Pool


class Exact(Recursion):
    """Nothing is left to chance, so nothing is repeated. The particles only show the answer."""

    name = "UPF"
    particles: int

    def __init__(self, model: Model, particles: int) -> None:
        super().__init__(model)
        self.kalman, self.particles = KF(model), particles

    @staticmethod
    def suits(model: Model, can_restart: bool) -> bool:
        """A noise that is a function of u is judged at each step, if a failure can be made good."""
        return model.initial.gaussian and all(
            isinstance(each, Linear)
            and (can_restart if callable(each.noise) else each.noise.gaussian)
            for each in (model.transition, model.observation)
        )

    @cached_property
    def _standard(self) -> Array:
        """Even draws for the particles and for their parents, `(2, d, N, 1)`."""
        z = even_normals(2 * self.model.dimension, 1, self.particles, generator(0, "exact"))
        z = whitened(z, np.array([self.particles]), np.array([True]))
        return z.reshape(2, -1, self.particles, 1)

    def predict(self, belief: GaussianBelief | None, runs: int, u: Step, rng: Generator) -> Any:
        if not all(each.noise_at(u).gaussian for each in (self.model.motion, self.model.sensor)):
            raise UnresolvedError("The noise is not Gaussian.", np.arange(runs))
        return self.kalman.predict(belief, runs, u, rng)

    def predicted(self, prediction: Prediction, rng: Generator) -> GaussianBelief:
        return prediction[0]

    def forecast(self, prediction: Prediction, u: Step, rng: Generator) -> tuple[Array, Array]:
        return self.kalman.forecast(prediction, u, rng)

    def advance(self, carried: Any, y: Array, u: Step, rng: Generator) -> Advance:
        prediction = self.predict(carried, runs := y.shape[1], u, rng)
        belief, log_evidence = self.kalman.update(prediction, y, u, rng)
        # x_{k-1} | x_k ~ N(m + G (x_k - m⁻), ·),  as in the smoother, gives each particle a parent.
        before = carried or self.kalman.start(runs, u)
        moved = self.model.motion.moments(self.kalman.transform, before.mean, before.root, u)
        G, left_over = smoother_gain(before.root, moved)
        centre, inherited = matvec(G, belief.mean - moved.mean), matmul(G, belief.root)
        z, e = self._standard
        points = belief.mean[:, None] + matmul(belief.root, z)
        parents = (before.mean + centre)[:, None] + matmul(inherited, z) + matmul(left_over, e)
        cloud = Pool.even(np.ascontiguousarray(points.swapaxes(1, 2)))
        cloud.parents, cloud.gaussian = parents.swapaxes(1, 2), np.ones(runs, bool)
        cloud.mc_error = cloud.relative_error = np.zeros(belief.mean.shape)
        return Advance(prediction, cloud, log_evidence, belief)

    def twins(self) -> list[Recursion]:
        return []
