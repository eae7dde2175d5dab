"""A check for the one failure that replicates share: readings that lead into the cloud's tail.

If they keep pulling one way, the posterior descends from parents further out than any particle
lay. Every replicate then lags by about as much, and they agree on a wrong answer.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from upf._support.arrays import Array, Indices
from upf._support.fast import dot, identity
from upf.maths.angles import Angles, difference
from upf.maths.cloud import unrolled
from upf.maths.particles import Particles

# One step counts for no more than this, since a light mode that wins lies many deviations away.
_MOST_AT_ONCE = 2
# A shock is one reading 4.5 deviations out, or a run of lesser ones. The particles cannot follow
# it, so they show only part of its pull.
_SHOCK, _UNDERSTATED = 9, 1.6


class Pull(NamedTuple):
    """Each state's mean and spread, `(d, runs)`, and how far out its ancestors lay.

    The distances are in standard deviations: `reached` at the last step, `kept` for the next.
    The pull has been over one for the last `steps`. `surprise` is a cumulative sum of `excess`.
    """

    mean: Array
    std: Array
    reached: Array
    kept: Array
    steps: Array
    surprise: Array
    shocked: Any

    @classmethod
    def after(
        cls, before: Self | None, cloud: Particles, angles: Angles, excess: Array, step: int
    ) -> Self:
        mean, std, gaps = _moments(cloud.points, cloud.weights, angles)
        if before is None or cloud.parents is None:
            none = np.zeros(mean.shape)
            return cls(mean, std, none, none, none, none, none > 0)
        chosen, chosen_std, chosen_gaps = _moments(cloud.parents, cloud.weights, angles)
        shift = difference(chosen, before.mean, angles) / before.std
        reached = before.kept + shift.clip(-_MOST_AT_ONCE, _MOST_AT_ONCE)
        # It fades as the state forgets its parent, and as the readings narrow the choice of one.
        # Readings that widen the choice have found another mode, and not a tail.
        correlation = dot(gaps * chosen_gaps, cloud.weights) / std / chosen_std
        change = np.minimum(chosen_std / before.std, (before.std / chosen_std) ** 2)
        steps = (before.steps + 1) * (abs(reached) > 1)
        surprise = np.maximum(before.surprise + excess - 0.5, 0)
        # The bar rises along a series, or chance alone would pass it in a long one.
        shocked = surprise > _SHOCK + 1.5 * np.log(max(step / 100, 1))
        return cls(mean, std, reached, reached * correlation * change, steps, surprise, shocked)

    @property
    def particles_needed(self) -> Array:
        """Lags set in past 2.5 deviations with 2,000 particles, and 3.3 with a million."""
        distance = np.where(self.shocked, _UNDERSTATED * self.reached, self.reached)
        return np.exp(np.fmin(distance**2 / 0.8, 40))

    def select(self, runs: Indices) -> Self:
        return type(self)(*(each[:, runs] for each in self))


def excess(y: Array, log_evidence: Array, forecast_cov: Array) -> Array:
    """How much less likely each run's readings were than their forecasts allow.

    For a Gaussian reading z deviations out it is  (z² - 1) / 2,  which is zero on average.
    """
    sensors = (seen := ~np.isnan(y)).sum(axis=0)
    cov = np.where(seen * seen[:, None], 2 * np.pi * forecast_cov, identity(len(y)))
    peak = -0.5 * np.linalg.slogdet(cov.T)[1]
    value = (peak - log_evidence - sensors / 2) / np.sqrt(sensors)
    return np.where(np.isfinite(value), value, 0)


def _moments(points: Array, weights: Array, angles: Angles) -> tuple[Array, Array, Array]:
    points = unrolled(points, weights, angles)
    mean = dot(points, weights)
    gaps = points - mean[:, :, None]
    # The floor keeps a state that is known exactly from seeming to move by its rounding.
    return mean, np.sqrt(dot(gaps * gaps, weights)) + 1e-9 * abs(mean) + 1e-300, gaps
