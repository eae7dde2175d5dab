"""A check for the one failure that replicates share: readings that lead into the cloud's tail.

If they keep pulling one way, the posterior descends from parents further out than any particle
lay. Every replicate then lags by about as much, and they agree on a wrong answer.
"""

from typing import NamedTuple, Self

import numpy as np

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import dot
from upf.maths.angles import Angles, difference
from upf.maths.cloud import unrolled
from upf.maths.particles import Particles

# One step counts for no more than this, since a light mode that wins lies many deviations away.
_MOST_AT_ONCE = 2
# A shock is one reading 4.5 deviations out, or a run of lesser ones.
_SHOCK, _NOTICEABLE = 9, 1.5


class Pull(NamedTuple):
    """Each state's mean and spread, `(d, runs)`, and how far out its ancestors lay.

    The distances are in standard deviations: `reached` at the last step, `kept` for the next.
    """

    mean: Array
    std: Array
    reached: Array
    kept: Array

    @classmethod
    def after(cls, before: Self | None, cloud: Particles, angles: Angles) -> Self:
        mean, std, gaps = _moments(cloud.points, cloud.weights, angles)
        if before is None or cloud.parents is None:
            return cls(mean, std, 0 * mean, 0 * mean)
        chosen, chosen_std, chosen_gaps = _moments(cloud.parents, cloud.weights, angles)
        shift = difference(chosen, before.mean, angles) / before.std
        reached = before.kept + shift.clip(-_MOST_AT_ONCE, _MOST_AT_ONCE)
        # It fades as the state forgets its parent, and as the readings narrow the choice of one.
        # Readings that widen the choice have found another mode, and not a tail.
        correlation = dot(gaps * chosen_gaps, cloud.weights) / std / chosen_std
        change = np.minimum(chosen_std / before.std, (before.std / chosen_std) ** 2)
        return cls(mean, std, reached, reached * correlation * change)

    def too_far(self, particles: int) -> Mask:
        """Past 2.5 deviations with 2,000 particles, and 3.3 with a million: where lags set in."""
        return self.reached**2 > 0.8 * np.log(particles)

    def understated(self, surprise: float) -> bool:
        """After a shock the particles cannot follow, so their pull shows only that there is one."""
        return surprise > _SHOCK and bool((abs(self.reached) > _NOTICEABLE).any())

    def select(self, runs: Indices) -> Self:
        return type(self)(*(each[:, runs] for each in self))


def surprise(before: float, y: Array, log_evidence: Array, forecast_cov: Array) -> float:
    """A cumulative sum of how much less likely one run's readings were than their forecasts allow.

    A Gaussian reading z deviations out adds z² / 2 - 1, so the sum stays near zero under the model.
    """
    if not (sensors := np.count_nonzero(seen := ~np.isnan(y[:, 0]))):
        return before
    peak = -0.5 * np.linalg.slogdet(2 * np.pi * forecast_cov[seen][:, seen, 0])[1]
    return max(before + (peak - log_evidence.item() - sensors / 2) / sensors**0.5 - 0.5, 0.0)


def _moments(points: Array, weights: Array, angles: Angles) -> tuple[Array, Array, Array]:
    points = unrolled(points, weights, angles)
    mean = dot(points, weights)
    gaps = points - mean[:, :, None]
    # The floor keeps a state that is known exactly from seeming to move by its rounding.
    return mean, np.sqrt(dot(gaps * gaps, weights)) + 1e-9 * abs(mean) + 1e-300, gaps
