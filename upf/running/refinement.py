"""Going back to spend particles where the error arose, as an ODE solver retries a step."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.resources import require_memory
from upf.errors import UnresolvedError
from upf.inputs import Step
from upf.maths.angles import difference
from upf.maths.particles import Particles
from upf.running.recursion import Advance, Recursion
from upf.running.replicates import REPLICATES, WORST_STEP, Pool, Replicated
from upf.running.tails import Pull, surprise

# It can go back this many steps, and start again from any cloud of up to this many particles.
HORIZON, _LARGEST_KEPT = 64, 2**18
# A retry aims at this share of the tolerance, and multiplies no step's count by more than this.
_AIM, MOST_GROWTH = 0.6, 4
# With a smaller ESS in each replicate, their agreement is not believed.
_FEWEST_EFFECTIVE = 16
_MOST_FLOATS = 2**26


@dataclass(frozen=True)
class _Taken:
    """A step as it was last taken: from `count` parents each, with `drawn` particles in all.

    `ancestors` gives each surviving particle's place in the cloud before.
    """

    y: Array
    u: Step
    count: int
    drawn: int
    log_shares: Array
    ancestors: Indices
    cloud: Particles | None


class _Carried(NamedTuple):
    """The `trail` holds the recent steps, after one from which they can be taken again."""

    trail: list[_Taken]
    squared_errors: Array | float
    work: float
    pull: Pull | None
    surprise: float

    def select(self, runs: Indices) -> Self:
        return self


class Refined(Replicated):
    """One run's replicates, with a count for each step. Estimates already given are not revised.

    It gives up when its `work`, the particles drawn beyond an allowance for each step, would pass
    the budget. If a better filter waits it is `wary`: it spends less, and gives up after a shock.
    """

    steps: int

    def __init__(self, single: Recursion, tolerance: float, steps: int, wary: bool) -> None:
        super().__init__(single, tolerance, steps, 0.0)
        self.wary, self.budget, self.fewest = wary, 2**24 if wary else 2**26, single.particles or 0

    def runs_at_once(self, sensors: int) -> int:
        return 1

    def forecast(self, prediction: Any, u: Step, rng: Generator) -> tuple[Array, Array]:
        return prediction[2] if prediction[2:] else super().forecast(prediction, u, rng)

    def advance(self, carried: Any, y: Array, u: Step, rng: Generator) -> Advance:
        start = _Taken(y, u, 0, 0, np.zeros((1, REPLICATES)), np.arange(0), None)
        trail, squares, work, pull, shock = carried or _Carried([start], 0.0, 0.0, None, 0.0)
        step = self._take(trail := trail.copy(), y, u, self._next_count(trail), rng)
        prediction, work = step.prediction, max(work + trail[-1].drawn - self.budget / 128, 0)
        # The mean square so far must be within the tolerance. Only the last step cannot borrow.
        credit = self.tolerance**2 * min(u.k + 0.5, self.steps) - squares
        allowed = np.minimum(credit, ((WORST_STEP - 1) * self.tolerance) ** 2)
        while True:
            pool = self.pooled(step.carried, trail[-1].log_shares)
            if _effective(trail) <= _FEWEST_EFFECTIVE:
                pool.relative_error += np.inf
            if (pool.relative_error**2 <= allowed).all():
                break
            step, work = self._retry(trail, pool, allowed, work, rng)

        pull = Pull.after(pull, pool, self.model.transition.angles)
        if self.wary:
            prediction = (*prediction, self.forecast(prediction, u, rng))
            shock = surprise(shock, y, step.log_evidence, prediction[2][1])
        if pull.too_far(self.particles or 0).any() or pull.understated(shock):
            raise UnresolvedError("The readings have led into the tail of the cloud.", [0])
        while len(trail) > HORIZON + 1 or (trail[0].count and trail[0].cloud is None):
            del trail[0]
        pool.drawn = np.array([trail[-1].drawn])
        carried = _Carried(trail, squares + pool.relative_error**2, work, pull, shock)
        return Advance(prediction, pool, step.log_evidence, carried)

    def _retry(
        self, trail: list[_Taken], pool: Pool, allowed: Array, work: float, rng: Generator
    ) -> tuple[Advance, float]:
        """Take the end of the trail again, with more particles where the worst state needs them."""
        state = int((pool.relative_error**2 / allowed).argmax())
        excess = (pool.relative_error[state, 0] / (_AIM * self.tolerance)) ** 2
        since, growth = _plan(trail, self._contributions(trail, pool, state), excess)
        again, trail[since:] = trail[since:], []
        work += float(growth @ [each.drawn for each in again])
        largest = max(growth * [each.ancestors.size for each in again])
        floats = largest * (2 * self.model.dimension + 4)
        if work > self.budget or floats > _MOST_FLOATS:
            raise UnresolvedError("More particles at a few steps were not enough.", [0])
        require_memory(4 * floats, f"{self.name} with {largest:,.0f} particles")
        for taken, factor in zip(again, growth, strict=True):
            step = self._take(trail, taken.y, taken.u, int(taken.count * factor), rng)
        return step, work

    def _take(self, trail: list[_Taken], y: Array, u: Step, count: int, rng: Generator) -> Advance:
        """Take a step from the end of the trail, and add it there."""
        single, last = copy.copy(self.single), trail[-1]
        single.particles = count
        step, log_shares = self.each_advanced(single, last.cloud, last.log_shares, y, u, rng)
        # The oldest cloud and the newest stay, since retries start from them.
        if len(trail) > 2 and trail[-2].ancestors.size > _LARGEST_KEPT:
            trail[-2] = replace(trail[-2], cloud=None)
        cloud, drawn = step.carried, int(step.carried.drawn.sum())
        trail.append(_Taken(y, u, count, drawn, log_shares, cloud.component, cloud))
        return step

    def _next_count(self, trail: list[_Taken]) -> int:
        """A third of the last count, unless most steps have needed more, or few were effective."""
        usual = sorted(each.count for each in trail)[len(trail) // 4] * (len(trail) > 12)
        wanted = min(max(trail[-1].count / 3, usual), 4 * _effective(trail))
        return int(max(wanted, self.fewest))

    def _contributions(self, trail: list[_Taken], pool: Pool, state: int) -> Array:
        """Each step's part in the variance of a state's mean, from the genealogy.

        With the particles grouped by their ancestor at step j,  Σ_groups (Σ w (x - m))²  is the
        variance due to step j and those after it.
        """
        angles = self.model.transition.angles
        gaps = difference(pool.points[:, 0], pool.mean_and_cov(angles)[0], angles)
        totals = list(_by_ancestor(trail, pool.weights[0] * gaps[state]))
        del totals[-2]  # The oldest step answers for its parents too.
        own = np.diff(np.maximum.accumulate(totals), prepend=0)[::-1]
        # A larger cloud is of no use unless the next step takes more parents from it.
        return own + np.append(0, own[:-1])


def _effective(trail: list[_Taken]) -> float:
    return 0.0 if (cloud := trail[-1].cloud) is None else cloud.ess.sum() / REPLICATES


def _by_ancestor(trail: list[_Taken], terms: Any) -> Iterator[float]:
    """Σ_groups (Σ terms)²,  with the particles grouped by ancestor 0, 1, 2, ... steps back."""
    yield np.square(terms).sum()
    for taken, before in zip(trail[:0:-1], trail[-2::-1], strict=True):
        terms = np.bincount(taken.ancestors.ravel(), terms, before.ancestors.size)
        yield np.square(terms).sum()


def _plan(trail: list[_Taken], variances: Array, excess: float) -> tuple[int, Array]:
    """Where in the trail to start again, and by what to multiply each count from there on.

    Steps grow in proportion to their variance per particle, until the sum falls by `excess`.
    """
    shares, counts = np.fmax(variances / variances.sum(), 1e-9), [each.count for each in trail[1:]]
    growth = shares / counts * (np.sum(counts) * np.fmin(excess, MOST_GROWTH))
    growth *= np.clip(growth.max(), 2, MOST_GROWTH) / growth.max()
    growth[growth < 1.99] = 1
    since = int((growth > 1).argmax())
    while since and trail[since].cloud is None:
        since -= 1
    return since + 1, growth[since:]
