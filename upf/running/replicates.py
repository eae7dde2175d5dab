"""Monte Carlo error by repetition: independent filters, and how far they disagree."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices
from upf.errors import Error, LostTrackError, ModelError, UnresolvedError
from upf.inputs import Step
from upf.maths.angles import Angles, wrap
from upf.maths.cloud import Cloud, weighted_moments
from upf.maths.particles import Particles
from upf.running.recursion import Advance, Recursion
from upf.running.tails import Pull, excess

REPLICATES = 8
# The tolerance bounds the error's root mean square over the steps. One step may have this multiple.
WORST_STEP = 5
# Replicates count by their recent likelihood, so one that has lost the track drops out. Old
# evidence fades, or chance alone would leave one. With too few left, nothing can be measured.
_FADING, _FEWEST = 0.95, 3
_LONGEST_MEMORY = 27
# A spread under this share of a value is rounding.
ROUNDING = 1e-12


@dataclass
class Pool(Particles):
    """The replicates' particles as one cloud. The errors `(d, runs)` are those of its mean.

    `relative_error` is in posterior standard deviations.
    """

    mc_error: Any = None
    relative_error: Any = None

    @classmethod
    def of(cls, cloud: Cloud, log_shares: Array) -> Self:
        """`log_shares`, `(runs, REPLICATES)`, weight the replicates."""

        def joined(values: Array) -> Array:
            return values.reshape(*values.shape[:-2], -1, REPLICATES * values.shape[-1])

        shift = (log_shares.ravel() - np.log(cloud.total))[:, None]
        weights = joined(cloud.log_relative + shift), joined(cloud.relative * np.exp(shift))
        pool = cls(joined(cloud.points), *weights, np.ones(len(log_shares)))
        if isinstance(cloud, Particles):
            pool.parents = None if cloud.parents is None else joined(cloud.parents)
            pool.gaussian = None if cloud.gaussian is None else _grouped(cloud.gaussian).all(axis=1)
            if cloud.undefined is not None:
                pool.undefined = np.vecdot(_grouped(cloud.undefined), np.exp(log_shares))
        return pool

    def measure(self, cloud: Cloud, shares: Array, angles: Angles, bias: float) -> None:
        """se² = Σ W_r² (m_r - m)² / (1 - 2 W_r + Σ W²),  which for equal shares W is s² / R.

        Repetition cannot see a `bias` that all replicates share, so that is added to it. It grows
        with the number of steps that a state remembers.
        """
        self.mc_error, self.relative_error = np.empty((2, len(cloud.points), len(shares)))
        unevenness = np.vecdot(shares, shares)
        leverage = shares**2 / np.maximum(1 - 2 * shares + unevenness[:, None], 1e-30)
        shared = bias**2 * (1 if self.gaussian is None else ~self.gaussian)

        def moments(values: Any) -> tuple[Any, Any, Array]:
            means = np.vecdot(cloud.weights, values)
            variances = np.vecdot(cloud.weights, abs(values - means[:, None]) ** 2)
            return means, np.vecdot(shares, _grouped(means)), np.vecdot(shares, _grouped(variances))

        for row, x in enumerate(cloud.points):
            # An angle is judged as a unit vector, since one that is all round has no mean.
            means, mean, within = moments(np.exp(1j * x) if row in angles else x)
            memory: Any = 1.0
            if np.any(shared) and isinstance(cloud, Particles) and cloud.parents is not None:
                moves = x - cloud.parents[row]
                moved = moments(wrap(moves) if row in angles else moves)[2]
                memory = np.clip(within / (moved + 1e-300), 1, _LONGEST_MEMORY)
            squares = np.vecdot(leverage, abs(_grouped(means) - mean[:, None]) ** 2)
            error = np.sqrt(squares + shared * memory ** (2 / 3) * within)
            self.relative_error[row] = error / (np.sqrt(within) + ROUNDING * abs(mean) + 1e-300)
            self.mc_error[row] = np.minimum(error / abs(mean), np.pi) if row in angles else error
        self.relative_error[:, unevenness > 1 / _FEWEST] = np.inf

    def select(self, runs: Indices) -> Self:
        chosen = super().select(runs)
        if self.mc_error is not None:
            chosen.mc_error = self.mc_error[:, runs]
            chosen.relative_error = self.relative_error[:, runs]
        return chosen


class _Carried(NamedTuple):
    replicates: Any
    log_shares: Array
    squared_errors: Array
    pull: Pull | None

    def select(self, runs: Indices) -> "_Carried":
        each = (REPLICATES * runs[:, None] + np.arange(REPLICATES)).ravel()
        own = self.log_shares[runs], self.squared_errors[:, runs]
        return _Carried(self.replicates.select(each), *own, self.pull and self.pull.select(runs))


class Replicated(Recursion):
    """Independent copies of a particle filter, run as one batch and pooled.

    Over a known number of `steps`, a run fails as soon as it cannot meet the tolerance.
    """

    def __init__(self, single: Recursion, tolerance: float, steps: int | None, bias: float) -> None:
        super().__init__(single.model)
        self.bias = bias
        self.single, self.tolerance, self.steps, self.name = single, tolerance, steps, single.name
        self.particles = REPLICATES * (single.particles or 0)

    def predict(self, belief: _Carried | None, runs: int, u: Step, rng: Generator) -> Any:
        prior = self.single.predict(belief and belief.replicates, REPLICATES * runs, u, rng)
        return prior, _faded(belief.log_shares if belief else np.zeros((runs, REPLICATES)))

    def predicted(self, prediction: Any, rng: Generator) -> Cloud:
        assert isinstance(cloud := self.single.predicted(prediction[0], rng), Cloud)
        return Pool.of(cloud, prediction[1])

    def forecast(self, prediction: Any, u: Step, rng: Generator) -> tuple[Array, Array]:
        if prediction[2:]:
            return prediction[2]
        means, covs = map(_grouped, self.single.forecast(prediction[0], u, rng))
        shares = np.exp(prediction[1])
        mean, between = weighted_moments(means, shares, self.model.observation.angles)
        return mean, between + np.vecdot(covs, shares)

    def advance(self, carried: _Carried | None, y: Array, u: Step, rng: Generator) -> Advance:
        start = None, np.zeros((y.shape[1], REPLICATES)), 0, None
        replicates, log_shares, squares, pull = carried or start
        step, log_shares = self.each_advanced(self.single, replicates, log_shares, y, u, rng)
        pool, prediction = self.pooled(step.belief, log_shares), step.prediction
        if not self.bias:  # Kernels, whose bias is allowed for, carry the tails on.
            prediction = self.with_forecast(prediction, u, rng)
            pull = self.pulled(pull, prediction, pool, y, u, step.log_evidence)
            pool.relative_error[pull.particles_needed > pool.relative.shape[1]] = np.inf
        squares = squares + pool.relative_error**2
        if self.steps:
            met = squares <= self.tolerance**2 * self.steps
            self._require(met & (pool.relative_error <= WORST_STEP * self.tolerance), pool)
        carried = _Carried(step.carried, log_shares, squares, pull)
        return Advance(prediction, pool, step.log_evidence, carried)

    def each_advanced(
        self, single: Recursion, carried: Any, log_shares: Array, y: Array, u: Step, rng: Generator
    ) -> tuple[Advance, Array]:
        """The replicates' step, with each run's evidence; and the replicates' new shares."""
        try:
            step = single.advance(carried, y.repeat(REPLICATES, axis=1), u, rng)
        except Error as error:
            runs, counts = np.unique(np.array(error.runs, int) // REPLICATES, return_counts=True)
            if isinstance(error, ModelError) and (lucky := runs[counts < REPLICATES]).size:
                # The model is defined where another replicate is, so more particles may mend it.
                raise LostTrackError(str(error), lucky) from error
            error.runs = runs.tolist()
            raise
        before = _faded(log_shares)
        log_shares, log_evidence = _normalised(before + _grouped(step.log_evidence))
        step = step._replace(prediction=(step.prediction, before), log_evidence=log_evidence)
        return step, log_shares

    def pooled(self, cloud: Any, log_shares: Array) -> Pool:
        pool = Pool.of(cloud, log_shares)
        pool.measure(cloud, np.exp(log_shares), self.model.transition.angles, self.bias)
        return pool

    def with_forecast(self, prediction: Any, u: Step, rng: Generator) -> Any:
        """The check for a pull needs the forecast, so it is made once and kept."""
        if not self.model.has_forecasts:
            return prediction
        return *prediction, self.forecast(prediction, u, rng)

    def pulled(
        self,
        before: Pull | None,
        prediction: Any,
        pool: Pool,
        y: Array,
        u: Step,
        log_evidence: Array,
    ) -> Pull:
        news = excess(y, log_evidence, prediction[2][1]) if prediction[2:] else np.zeros(1)
        return Pull.after(before, pool, self.model.transition.angles, news, u.k)

    def _require(self, resolved: Any, pool: Pool) -> None:
        if not resolved.all():
            state, run = np.argwhere(~resolved)[0]
            error = pool.relative_error[state, run]
            how = f"have parted by {error:.2g} standard deviations in {self.model.states[state]}"
            how = how if error < np.inf else "have too few particles where the readings lead"
            raise UnresolvedError(
                f"{REPLICATES} independent filters of {self.single.particles:,} particles each, "
                f"the most that the budget allows, {how}, so the run cannot "
                f"meet the tolerance of {self.tolerance:g}. "
                "Readings that the model can hardly explain do this, so check them and the noise "
                "levels up to this step. A parameter that drifts needs process noise to match. Or "
                "try a less vague prior, the default UPF(model) if this is another filter, or a "
                "larger tolerance=.",
                np.flatnonzero(~resolved.all(axis=0)),
            )

    def footprint(self, sensors: int) -> tuple[float, float]:
        working, kept = self.single.footprint(sensors)
        return REPLICATES * working, REPLICATES * kept

    def twins(self) -> list[Recursion]:
        return []

    def outlier_limit(self, u: Step) -> float:
        return self.single.outlier_limit(u)


def _faded(log_shares: Array) -> Array:
    return _normalised(_FADING * log_shares)[0]


def _normalised(logs: Array) -> tuple[Array, Array]:
    log_total = np.logaddexp.reduce(logs, axis=1)
    return logs - log_total[:, None], log_total


def _grouped(values: Any) -> Any:
    """The last axis split into runs and their replicates."""
    return values.reshape(*values.shape[:-1], -1, REPLICATES)
