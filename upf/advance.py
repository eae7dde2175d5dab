"""One step of every particle, written as a function of the noise that has yet to be drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from upf.distributions import Distribution
from upf.equations import Additive
from upf.inputs import Step
from upf.linalg import Array, Indices, columns, plain, some, times
from upf.model import Model
from upf.non_gaussian import Joint
from upf.transforms import Moments, Transform


@dataclass
class Advance:
    """The map from standardised noise z to the new state, with one column per particle.

    `centre + root @ z` is the new state itself when the noise is additive. Otherwise it stacks the
    old state on the noise, ready for the transition function.
    """

    model: Model
    u: Step
    noise: Distribution
    centre: Array
    root: Array
    additive: bool

    @classmethod
    def of(
        cls, model: Model, parents: Array | None, count: int, u: Step, rng: Generator
    ) -> "Advance":
        """With no parents yet, x₀ joins the noise, so that a vague prior is steered too."""
        transition, noise = model.transition, model.transition.noise_at(u)
        if parents is None:
            both = Joint(model.initial, noise)
            return cls(model, u, both, both.centre(count, rng) + np.zeros(count), both.root, False)
        offset = noise.centre(count, rng)
        if isinstance(transition, Additive):
            if some(offset):
                centre = transition.image(parents, u) + plain(offset)
            else:
                centre = transition.image(parents, u)
            return cls(model, u, noise, centre, noise.root, True)
        centre = np.vstack([parents, offset + np.zeros(count)])
        root = np.vstack([np.zeros((len(parents), noise.root.shape[1])), noise.root])
        return cls(model, u, noise, centre, root, False)

    def select(self, particles: slice | Indices) -> "Advance":
        centre = columns(self.centre, particles)
        return Advance(self.model, self.u, self.noise, centre, self.root, self.additive)

    def __call__(self, z: Array) -> Array:
        """New states, for z of shape `(rank, B)` or `(rank, P, B)`."""
        moved = times(self.root, z) + (self.centre if z.ndim == 2 else self.centre[:, None])
        if self.additive:
            return moved
        states = self.model.dimension
        return self.model.transition.apply(moved[:states], self.u, moved[states:])

    def observed(self, transform: Transform, mean: Array, root: Array) -> Moments:
        """The moments of h(f(x, u, v)) when z is Gaussian."""
        observation = self.model.observation
        if self.additive:
            return observation.moments(transform, self(mean), times(self.root, root), self.u)
        every_mean = mean + np.zeros(self.centre.shape[1])
        return observation.moments(transform, every_mean, root, self.u, via=self)


@dataclass
class PriorDraw:
    """Every particle moved by a draw from the prior, before the observation is looked at."""

    parents: Array | None
    advance: Advance
    z: Array
    shape: tuple[int, int]
    _points: Array | None = None

    @classmethod
    def of(
        cls, model: Model, parents: Array | None, shape: tuple[int, int], u: Step, rng: Generator
    ) -> "PriorDraw":
        count = shape[0] * shape[1]
        flat = None if parents is None else parents.reshape(len(parents), count)
        advance = Advance.of(model, flat, count, u, rng)
        z = advance.noise.draw_standard(count, rng)
        return cls(parents, advance, z, shape)

    @property
    def points(self) -> Array:
        """The new states, `(d, runs, N)`. A steered step with no forecast never asks for them."""
        if self._points is None:
            self._points = self.advance(self.z).reshape(-1, *self.shape)
        return self._points

    @cached_property
    def image(self) -> Array | None:
        """What an additive sensor would read, noise aside. Forecast and weights share it."""
        sensor = self.advance.model.observation
        return sensor.image(self.points, self.advance.u) if isinstance(sensor, Additive) else None

    def log_likelihood(self, y: Array, points: Array | None = None) -> Array:
        """log p(y | x) at these points, or at others proposed in their place."""
        sensor, u = self.advance.model.observation, self.advance.u
        if points is None and isinstance(sensor, Additive) and self.image is not None:
            return sensor.log_density_around(y[:, :, None], self.image, u)
        return sensor.log_density(y[:, :, None], self.points if points is None else points, u)
