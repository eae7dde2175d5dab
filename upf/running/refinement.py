"""Going back to spend particles where the error arose, as an ODE solver retries a step."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf._support.resources import fits_in_memory
from upf.errors import UnresolvedError
from upf.inputs import Step
from upf.maths.cloud import deviations
from upf.maths.particles import Particles
from upf.running.recursion import Advance, Recursion
from upf.running.replicates import REPLICATES, WORST_STEP, Pool, Replicated
from upf.running.tails import Pull

# It can go back this many steps, and start again from any cloud of up to this many floats.
HORIZON, _LARGEST_KEPT = 64, 2**21
# A retry aims at this share of the tolerance, and multiplies no step's count by more than this.
_AIM, MOST_GROWTH = 0.6, 4
# With a smaller ESS in each replicate, their agreement is not believed.
_FEWEST_EFFECTIVE = 16
_MOST_FLOATS = 2**26
# If a better filter waits, a pull that needs more particles than this is left to it.
_WORTH_FOLLOWING = 2**17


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
    squared_errors: Array | float = 0.0
    work: float = 0.0
    pull: Pull | None = None
    next_count: int = 0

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
        self.floats_each = 2 * self.model.dimension + 4

    def runs_at_once(self, sensors: int) -> int:
        return 1

    def advance(self, carried: Any, y: Array, u: Step, rng: Generator) -> Advance:
        start = _Taken(y, u, 0, 0, np.zeros((1, REPLICATES)), np.arange(0), None)
        trail, squares, work, before, count = carried or _Carried([start])
        step = self._take(trail := trail.copy(), y, u, max(count, self.fewest), rng)
        prediction = self.with_forecast(step.prediction, u, rng)
        work = max(work + trail[-1].drawn - self.budget / 128, 0)
        # The mean square so far must be within the tolerance. Only the last step cannot borrow.
        credit = self.tolerance**2 * min(u.k + 0.5, self.steps) - squares
        allowed = np.minimum(credit, ((WORST_STEP - 1) * self.tolerance) ** 2)
        while True:
            pool = self.pooled(step.carried, trail[-1].log_shares)
            if _effective(trail) <= _FEWEST_EFFECTIVE:
                pool.relative_error += np.inf
            if (pool.relative_error**2 <= allowed).all():
                pull = self.pulled(before, prediction, pool, y, u, step.log_evidence)
                limit = np.where(pull.shocked, self.particles or 0, _WORTH_FOLLOWING)
                if self.wary and (pull.particles_needed > limit).any():
                    raise UnresolvedError("The readings have led into the tail of the cloud.", [0])
                if (growth := _growth_to_reach(pull, trail)).max() == 1:
                    break
            else:
                growth = self._growth_to_agree(trail, pool, allowed)
            step, work = self._retry(trail, growth, work, rng)

        while len(trail) > HORIZON + 1 or (trail[0].count and trail[0].cloud is None):
            del trail[0]
        pool.drawn, squares = np.array([trail[-1].drawn]), squares + pool.relative_error**2
        count = self._next_count(trail, pool, pull)
        carried = _Carried(trail, squares, work, pull, count)
        return Advance(prediction, pool, step.log_evidence, carried)

    def _retry(
        self, trail: list[_Taken], growth: Array, work: float, rng: Generator
    ) -> tuple[Advance, float]:
        """Multiply each step's count, and take the trail again from the first that has grown."""
        since = int((growth > 1).argmax())
        while trail[since].cloud is None and since:
            since -= 1
        growth, again, trail[since + 1 :] = growth[since:], trail[since + 1 :], []
        work += float(growth @ [each.drawn for each in again])
        largest = max(growth * [each.ancestors.size for each in again])
        floats = largest * self.floats_each
        if work > self.budget or floats > _MOST_FLOATS or not fits_in_memory(4 * floats):
            raise UnresolvedError("More particles at a few steps were not enough.", [0])
        for taken, factor in zip(again, growth, strict=True):
            step = self._take(trail, taken.y, taken.u, int(taken.count * factor), rng)
        return step, work

    def _take(self, trail: list[_Taken], y: Array, u: Step, count: int, rng: Generator) -> Advance:
        """Take a step from the end of the trail, and add it there."""
        single, last = copy.copy(self.single), trail[-1]
        single.particles = count
        step, log_shares = self.each_advanced(single, last.cloud, last.log_shares, y, u, rng)
        # The oldest cloud and the newest stay, since retries start from them.
        if len(trail) > 2 and trail[-2].ancestors.size * self.floats_each > _LARGEST_KEPT:
            trail[-2] = replace(trail[-2], cloud=None)
        cloud, drawn = step.carried, int(step.carried.drawn.sum())
        trail.append(_Taken(y, u, count, drawn, log_shares, cloud.component, cloud))
        return step

    def _next_count(self, trail: list[_Taken], pool: Pool, pull: Pull) -> int:
        """A third of the last count, unless most steps have needed more, or few were effective."""
        strained = len(trail) > 12 and pool.relative_error.max() > self.tolerance / 3
        usual = sorted(each.count for each in trail)[len(trail) // 4] * strained
        wanted = min(max(trail[-1].count / 3, usual), 4 * _effective(trail))
        return int(max(wanted, pull.particles_needed.max() / REPLICATES))

    def _growth_to_agree(self, trail: list[_Taken], pool: Pool, allowed: Array) -> Array:
        """Steps grow by their variance per particle in the worst state, until the sum will do."""
        state = int((pool.relative_error**2 / allowed).argmax())
        excess = (pool.relative_error[state, 0] / (_AIM * self.tolerance)) ** 2
        variances, counts = self._contributions(trail, pool, state), [t.count for t in trail[1:]]
        shares = np.fmax(variances / variances.sum(), 1e-9)
        growth = shares / counts * (np.sum(counts) * np.fmin(excess, MOST_GROWTH))
        growth *= np.clip(growth.max(), 2, MOST_GROWTH) / growth.max()
        return np.where(growth < 1.99, 1, growth)

    def _contributions(self, trail: list[_Taken], pool: Pool, state: int) -> Array:
        """Each step's part in the variance of a state's mean, from the genealogy.

        With the particles grouped by their ancestor at step j,  Σ_groups (Σ w (x - m))²  is the
        variance due to step j and those after it.
        """
        gaps = deviations(pool.points, pool.weights, self.model.transition.angles)[:, 0]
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


def _growth_to_reach(pull: Pull, trail: list[_Taken]) -> Array:
    """Every step since a pull began must have had particles as far out as it has led."""
    growth, wanted = np.ones(len(trail) - 1), pull.particles_needed.max() / REPLICATES
    for back in range(1, min(int(pull.steps.max()) + 2, len(trail))):
        if trail[-back].count < wanted:
            growth[-back] = 2 * wanted / trail[-back].count
    return growth
