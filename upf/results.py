"""What a filter's `run` returns."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from upf._support.arguments import whole_number
from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import diagonal, identity
from upf._support.resources import require_memory
from upf._support.seeds import Seed, generator
from upf.errors import ModelError, SettingError
from upf.estimates import Estimates, central_levels, labelled
from upf.maths.angles import difference
from upf.maths.cloud import Cloud
from upf.maths.gaussian_update import GaussianBelief
from upf.running.ahead import Paths, draws_from, expectation, readings_from
from upf.running.diagnostics import COLLAPSED_ESS, Sign, described, normalised, signs_in, unresolved
from upf.running.record import Posterior, Record
from upf.running.recursion import Belief, Recursion
from upf.running.series import Series
from upf.running.twins import parted, standard_errors

if TYPE_CHECKING:
    import pandas as pd


class Result(Estimates):
    """The filtering posterior at each step, with forecasts and diagnostics.

    Attributes:
        log_likelihood: log p(y), summed over the steps.
        log_evidence: Its terms, log p(y[k] | y[:k]), of shape `(steps,)`.
        ess: The effective sample size before resampling, `(steps,)`; None without particles.
        particles: The most particles behind any estimate of each run; None without particles.
        failures: With `on_failure="record"`, the message of each run that failed.
    """

    def __init__(self, filter: Recursion, series: Series, record: Record) -> None:
        super().__init__(filter.name, filter.model, series)
        self.filter, self.record, tables = filter, record, record.tables
        self.failures = {run: str(error) for run, error in record.failures.items()}
        total = tables["log_evidence"].sum(axis=0)
        self.log_likelihood = total if series.batched else float(total[0])
        self.log_evidence, self.mean, self.cov = (
            self._runs_first(tables[name]) for name in ("log_evidence", "mean", "cov")
        )
        self.ess = self._runs_first(tables["ess"]) if "ess" in tables else None
        self.particles: Any = None
        if record.sweep:
            self._gaussians = tables["mean"], tables["root"]
        if self.ess is not None:
            counts = np.zeros(self.runs, int)
            for source, kept in record.passes:
                counts[kept] = source.filter.particles
            if "drawn" in tables:
                counts = np.fmax(np.fmax.reduce(tables["drawn"]), counts).astype(int)
            self.particles = counts if series.batched else int(counts[0])

    @cached_property
    def mc_error(self) -> Array:
        """The Monte Carlo standard error of `mean`, with its shape; zero without particles.

        With a count of particles, the first use costs nine more runs of the filter.
        """
        if "mc_error" in self.record.tables:
            return self._runs_first(self.record.tables["mc_error"])
        if self.ess is None:
            return 0 * self.mean
        deque(self.record.replay(), maxlen=0)
        return self._runs_first(standard_errors(self.record, self._finished))

    @property
    def warning(self) -> str | None:
        """What gives reason to doubt the result, or None."""
        return described(self._signs, self.series)

    @property
    def doubtful(self) -> Mask:
        """Whether each run contributed to that warning."""
        flagged = (sign.flagged.any(axis=0) for sign in self._signs)
        return np.any([np.zeros(self.runs, bool), *flagged], axis=0)

    @cached_property
    def _signs(self) -> list[Sign]:
        signs = signs_in(self.filter, self.series, self.record.tables)
        if self.filter.twins():
            # A run that has collapsed is in doubt already.
            collapsed = (
                self.record.tables.get("ess", np.full((1, self.runs), np.inf)) < COLLAPSED_ESS
            )
            runs = np.setdiff1d(self._finished, np.flatnonzero(collapsed.any(axis=0)))
            if (flagged := parted(self.record, runs)).any():
                signs.append(unresolved(flagged))
        return signs

    @property
    def _finished(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.record.tables["log_evidence"][-1]))

    @property
    def forecast(self) -> Array:
        """The mean of `y[k]`, made before `y[k]` is looked at, of shape `(steps, m)`."""
        return self._runs_first(self._forecasts()[0])

    @property
    def forecast_cov(self) -> Array:
        """Its covariance, `(steps, m, m)`. Student-t noise with df ≤ 2 counts by its scale."""
        return self._runs_first(self._forecasts()[1])

    @property
    def forecast_std(self) -> Array:
        """Its standard deviations, `(steps, m)`."""
        return np.sqrt(self.forecast_cov.diagonal(axis1=-2, axis2=-1))

    @cached_property
    def innovations(self) -> Array:
        """Forecast errors in standard deviations, `(steps, m)`, and NaN where y is missing."""
        angles = self.filter.model.observation.angles
        return self._runs_first(normalised(self.series.values, *self._forecasts(), angles))

    def _forecasts(self) -> tuple[Array, Array]:
        if not self.filter.model.has_forecasts:
            raise ModelError("There is no forecast, because the observation is only a Likelihood.")
        return self.record.tables["forecast"], self.record.tables["forecast_cov"]

    def forecast_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper quantiles of each forecast, `(steps, m)`, which enclose `level`.

        They come from simulated readings, unless a Gaussian filter has additive Gaussian noise.
        """
        levels, model, (mean, cov) = central_levels(level), self.filter.model, self._forecasts()
        if self.filter.forecasts_are_gaussian(self.series.step(0)):
            reach = NormalDist().inv_cdf(levels[1]) * self.forecast_std
            return self.forecast - reach, self.forecast + reach
        rng, ends = generator(self.record.passes[0][0].seed, "readings"), []
        for row, runs, _, predicted in self.record.replay(ahead=True):
            if predicted is None:
                spreads = np.sqrt(diagonal(cov[row][..., runs])) * identity(mean.shape[1])
                readings: Belief = GaussianBelief(mean[row][:, runs], spreads)
            else:
                readings = readings_from(predicted, model, self.series.step(row), rng)
            ends.append((row, runs, readings.quantiles(levels, model.observation.angles)))
        lower, upper = np.moveaxis(self._stacked(ends), -2, 0)
        return lower, upper

    def diagnostics(self, level: float = 0.9) -> "pd.DataFrame":
        """Checks of each sensor's innovations, which need no truth.

        A right model gives mean 0, standard deviation 1, no correlation between successive
        readings, and about `level` of the readings inside the forecast interval.

        Returns:
            A row per sensor, with the count `observed`, `mean`, `std`, `lag_1_correlation`, the
            share `inside_interval`, and the `largest` in size.
        """
        import pandas as pd

        each, names = self.innovations.reshape(self.runs, self.steps, -1), self.series.names
        pooled = pd.DataFrame(each.reshape(-1, len(names)), columns=names)
        # Each reading is paired with its sensor's last one in the same run, however long ago.
        runs = np.arange(self.runs).repeat(self.steps)
        before = pooled.groupby(runs).ffill().groupby(runs).shift()
        lower, upper = (end.reshape(-1, len(names)) for end in self.forecast_interval(level))
        y, middle = np.moveaxis(self.series.values, -1, 0).reshape(lower.shape), (lower + upper) / 2
        gaps = difference(y.T, middle.T, self.filter.model.observation.angles).T
        inside = (abs(gaps) <= (upper - lower) / 2).sum(axis=0)
        return pd.DataFrame({
            "observed": pooled.count(),
            "mean": pooled.mean(),
            "std": pooled.std(),
            "lag_1_correlation": before.corrwith(pooled),
            "inside_interval": inside / pooled.count(),
            "largest": pooled.abs().max(),
        })  # fmt: skip

    def expect(self, fn: Callable[..., Any]) -> Array:
        """The posterior mean of `fn(x)` or `fn(x, u)` at each step, `(steps, outputs)`.

        `result.expect(lambda x: x[2] == 1)` is the probability that a discrete state is 1. A
        Gaussian posterior is integrated on evenly spread points, to about three digits.
        """
        return self._stacked(
            (row, runs, expectation(belief, fn, self.filter.model, self.series.step(row)))
            for row, runs, belief in self.beliefs()
        )

    def sample_ahead(
        self, steps: int, inputs: Any = None, paths: int = 1000, seed: Seed = None
    ) -> Paths:
        """Draw the future, with its noise, from the last step's posterior.

        Args:
            steps: How many steps ahead.
            inputs: A table or dict of columns, with one row for each of those steps.
            paths: How many futures, for each run.
            seed: An integer or a `numpy.random.Generator`.
        """
        if self.failures:
            raise SettingError("sample_ahead needs a result with no failed runs.")
        model, rng, paths = (
            self.filter.model,
            generator(seed, "ahead"),
            whole_number("paths", paths),
        )
        require_memory(self.runs * paths * model.dimension, "These paths")
        x = np.empty((model.dimension, self.runs, paths))
        for row, runs, belief in self.record.last or self.beliefs():
            if row == self.steps - 1:
                x[:, runs] = draws_from(belief, paths, rng)
        both = model.continued(x.reshape(len(x), -1), self.steps + 1, steps, inputs, rng)
        lead = (self.runs, paths) if self.series.batched else (paths,)
        return Paths(*(each.reshape(*lead, *each.shape[1:]) for each in both))

    def clouds(self) -> tuple[Array, Array]:
        """Every step's particles or grid points `(steps, d, N)`, and their weights `(steps, N)`.

        A filter with no count may vary its number from step to step. Then each cloud is resampled
        down, or filled out with points of no weight, to the number that the filter started with.
        """
        each = max(source.filter.footprint(0)[1] for source, _ in self.record.passes)
        require_memory(self.runs * self.steps * each, "Keeping every step's points")

        most = max(source.filter.particles or 0 for source, _ in self.record.passes)
        rng = generator(self.record.passes[0][0].seed, "clouds")

        def padded(belief: Belief) -> Array:
            if not isinstance(belief, Cloud):
                raise SettingError("A Gaussian filter has no points. Use PF, UPF or GridFilter.")
            if belief.points.shape[2] > (most or np.inf):
                belief = Cloud.even(draws_from(belief, most, rng))
            size = belief.points.shape[2]
            extra = most and most - size
            both = np.vstack([belief.points, belief.weights[None]])
            both = np.pad(both, [(0, 0), (0, 0), (0, extra)], "edge")
            both[-1, :, size:] = 0
            return both.swapaxes(1, 2)

        both = self._collect(padded)
        return both[..., :-1, :], both[..., -1, :]

    def plot_forecast(self, **options: Any) -> Any:
        """Draw each sensor against its forecast, with :func:`upf.plots.plot_forecasts`."""
        from upf.plots import plot_forecasts

        return plot_forecasts(self, **options)

    def beliefs(self) -> Iterator[Posterior]:
        return self.record.beliefs()

    def _columns(self, level: float | None) -> list[tuple[str, Array]]:
        columns = super()._columns(level)
        if self.filter.model.has_forecasts:
            parts = {"_forecast": self.forecast, "_forecast_std": self.forecast_std}
            columns += labelled(self.series.names, parts)
        return columns if self.ess is None else [*columns, ("ess", self.ess)]

    def _headline(self) -> str:
        finished = np.atleast_1d(self.log_likelihood)
        finished = finished[~np.isnan(finished)]
        parts = [super()._headline()]
        if len(finished):
            parts.append(f"{'mean ' * self.series.batched}log likelihood {finished.mean():,.2f}")
        if self.ess is not None and len(finished):
            count = np.median(self.particles)
            parts.append(f"median ESS {np.nanmedian(self.ess):,.0f} of {count:,.0f}")
        if self.failures:
            parts.append(f"{len(self.failures):,} failed")
        return ", ".join(parts) + (f". Warning: {self.warning}" if self.warning else "")
