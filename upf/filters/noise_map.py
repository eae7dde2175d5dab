"""The new state as a function of the noise that has yet to be drawn."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.fast import columns, matmul, matvec, shifted, times
from upf.inputs import Step
from upf.maths.transforms import Moments, Transform
from upf.modelling.distributions import Distribution, Gaussian
from upf.modelling.equations import Additive, Equation
from upf.modelling.limits import reflected
from upf.modelling.model import Model
from upf.modelling.non_gaussian import Joint


@dataclass
class NoiseMap:
    """x_k = f(x_{k-1}, u, v) as a function of standardised noise z, with a column per parent.

    `centre + root @ z` is the new state itself if `additive`. Otherwise it stacks the old state on
    the process noise, ready for the transition function. `noise` gives the distribution of z.
    An old state that falls outside its `limits`, `(2, d, B)`, is reflected back in.
    """

    model: Model
    u: Step
    noise: Distribution
    centre: Array
    root: Array
    additive: bool
    limits: Array | None = None

    @classmethod
    def of(cls, model: Model, parents: Array | None, count: int, u: Step, rng: Generator) -> Self:
        """With no parents yet, x₀ joins the noise, so that a vague prior is steered too."""
        if not isinstance(transition := model.transition, Equation):
            # A simulator's draw is the whole move, and leaves no noise for a proposal to steer.
            before = model.initial.sample(count, rng) if parents is None else parents
            nothing = Gaussian(std=np.zeros(model.dimension))
            moved = model.transition.sample(before, u, rng)
            return cls(model, u, nothing, moved, nothing.root[:, :, None], True)
        noise = transition.noise_at(u)
        if parents is None:
            both = Joint(model.initial, noise)
            centre: Array = both.centre(count, rng) + np.zeros(count)
            return cls(model, u, both, centre, both.root[:, :, None], False)
        offset = noise.centre(count, rng)
        if isinstance(transition, Additive):
            centre = shifted(transition.image(parents, u), offset)
            return cls(model, u, noise, centre, noise.root[:, :, None], True)
        centre = np.vstack([parents, offset + np.zeros(count)])
        root = np.vstack([np.zeros((len(parents), noise.root.shape[1])), noise.root])
        return cls(model, u, noise, centre, root[:, :, None], False)

    @property
    def rank(self) -> int:
        return self.root.shape[1]

    @property
    def steerable(self) -> bool:
        """Whether there is noise to steer, and equations to steer it by."""
        return self.rank > 0 and self.model.has_motion and self.model.has_forecasts

    def work(self, sensors: int) -> int:
        """About how many floats one parent's sigma points take."""
        return (2 * self.rank + 1) * (self.model.dimension + sensors + self.rank)

    def select(self, parents: slice | Indices) -> Self:
        centre, root = columns(self.centre, parents), columns(self.root, parents)
        limits = None if self.limits is None else columns(self.limits, parents)
        return replace(self, centre=centre, root=root, limits=limits)

    def __call__(self, z: Array) -> Array:
        """New states, for z of shape `(rank, B)` or `(rank, P, B)`."""
        if self.additive:
            return self._line(z)
        old, noise = self.arguments(z)
        return self.model.motion.apply(old, self.u, noise)

    def arguments(self, z: Array) -> tuple[Array, Array]:
        """The old states and the process noise."""
        moved, states = self._line(z), self.model.dimension
        if self.limits is None:
            return moved[:states], moved[states:]
        limits = self.limits if z.ndim == 2 else self.limits[:, :, None]
        return reflected(moved[:states], limits), moved[states:]

    def _line(self, z: Array) -> Array:
        centre = self.centre if z.ndim == 2 else self.centre[:, None]
        if self.root.shape[2] == 1:
            return times(self.root[:, :, 0], z) + centre
        return (matvec if z.ndim == 2 else matmul)(self.root, z) + centre

    def reading(self, z: Array) -> Array:
        """What the sensor would read at the new states, with its own noise at its mean."""
        sensor = self.model.sensor
        return sensor.apply(self(z), self.u, sensor.noise_at(self.u).mean[:, None])

    def observed(self, transform: Transform, mean: Array, root: Array) -> Moments:
        """The moments of h(f(x, u, v)) when z is Gaussian."""
        sensor = self.model.sensor
        if self.additive:
            return sensor.moments(transform, self(mean), matmul(self.root, root), self.u)
        every_mean = mean + np.zeros(self.centre.shape[1])
        return sensor.moments(transform, every_mean, root, self.u, via=self)
