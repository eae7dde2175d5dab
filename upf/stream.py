"""Filtering observations one at a time, as they arrive."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from upf._support.arguments import whole_number
from upf._support.arrays import Array
from upf._support.fast import stepping_context
from upf._support.seeds import Seed, generator
from upf.errors import Error, FilterWarning, SettingError
from upf.estimates import central_levels
from upf.inputs import Step
from upf.modelling.model import Model, located, require_finite
from upf.running.ahead import Paths, draws_from, expectation
from upf.running.diagnostics import described, normalised, signs_in, unresolved
from upf.running.loop import generators, require_room
from upf.running.recursion import Belief, Recursion
from upf.running.series import Series, next_step, read_row
from upf.running.twins import Watch

# Trouble after this many steps without any is a new spell.
_CALM_STEPS = 10


class Forecast(NamedTuple):
    """The mean `(m,)` and covariance `(m, m)` of the next observation."""

    mean: Array
    cov: Array


@dataclass(frozen=True)
class Estimate:
    """The posterior after one observation. Most fields are one row of a `Result`'s arrays.

    Attributes:
        step: The number of observations taken, this one included.
        mean: Shape `(d,)`.
        cov: Shape `(d, d)`.
        forecast: The mean of this observation, made before it was looked at, `(m,)`.
        innovations: The forecast's errors in standard deviations, `(m,)`.
        log_evidence: The log density of this observation, given the earlier ones.
        ess: The effective sample size; None without particles.
        mc_error: The Monte Carlo standard error of `mean`, from a particle filter with no count;
            otherwise None.
        warning: What gives reason to doubt this estimate, or None.
    """

    step: int
    mean: Array
    cov: Array
    forecast: Array | None
    innovations: Array | None
    log_evidence: float
    ess: float | None
    mc_error: Array | None
    warning: str | None
    _belief: Belief = field(repr=False)
    _model: Model = field(repr=False)
    _u: Step = field(repr=False)

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of each state's central credible interval."""
        angles = self._model.transition.angles
        lower, upper = self._belief.quantiles(central_levels(level), angles)[:, :, 0]
        return lower, upper

    def expect(self, fn: Callable[..., Any]) -> Array:
        """The posterior mean of `fn(x)` or `fn(x, u)`, of shape `(outputs,)`."""
        return expectation(self._belief, fn, self._model, self._u)[:, 0]


class Stream:
    """Made by a filter's `stream` method. It keeps the latest belief and nothing older.

    A call that raises leaves the stream as it was. Each estimate says whether it is in doubt, and
    the start of each spell of trouble gives a `FilterWarning`.

    Attributes:
        steps: How many observations have been taken.
        log_likelihood: The log density of them all.
    """

    def __init__(self, filter: Recursion, seed: int, warn: bool) -> None:
        self.filter, self.steps, self.log_likelihood = filter, 0, 0.0
        self._rngs, self._warn, self._troubled = generators(seed), warn, -math.inf
        self._engine = filter.attempts(None, 1)[0]
        self._watch = Watch(self._engine, seed, twin=warn)
        self._carried: Any = None
        self._sensors: int | None = None
        self._last: Series | None = None
        self._latest: Estimate | None = None

    def forecast(self, inputs: Any = None) -> Forecast:
        """Forecast the next observation, given that step's inputs. The stream does not move."""
        u = next_step(inputs, self.steps + 1)
        self._sensors = self._sensors or self.filter.model.check(u)
        with self._undoing(always=True), np.errstate(all="ignore"):
            prediction = self._engine.predict(self._carried, 1, u, self._rngs[0])
            mean, cov = self._engine.forecast(prediction, u, self._rngs[1])
            require_finite(mean, self.filter.model.observation)
        return Forecast(mean[:, 0], cov[:, :, 0])

    def update(self, y: Any, inputs: Any = None) -> Estimate:
        """Take one observation.

        Args:
            y: A number, a vector, or a dict or Series keyed by the model's names. NaN is missing.
            inputs: This step's inputs, as a dict or a DataFrame's row.
        """
        filter, model = self._engine, self.filter.model
        series = read_row(model, y, inputs, self._sensors, self._last)
        if self._carried is None:
            require_room(filter, series, 1, stored=False, history=False)
        with self._undoing(always=False):
            belief, log_evidence, carried, summaries, _ = stepping_context().run(
                filter.step, self._carried, series.values[0], series.step(0), self._rngs, True
            )
        mean, cov = summaries["mean"], summaries["cov"]
        ahead = [summaries["forecast"], summaries["forecast_cov"]] if model.has_forecasts else []
        ess = summaries["ess"][None] if "ess" in summaries else None
        innovations = None
        if ahead:
            angles = model.observation.angles
            innovations = normalised(series.values, ahead[0][None], ahead[1][None], angles)
        signs = signs_in(filter, series, {name: value[None] for name, value in summaries.items()})
        if self._watch.parted(summaries, series.values[0], series.step(0)):
            signs.append(unresolved(np.ones((1, 1), bool), stream=True))
        if warning := described(signs, series):
            if self._warn and self.steps - self._troubled > _CALM_STEPS:
                warnings.warn(warning, FilterWarning, stacklevel=2)
            self._troubled = self.steps
        self._carried, self._sensors = carried, series.values.shape[1]
        self._last = series
        self.steps += 1
        self.log_likelihood += float(log_evidence[0])
        self._latest = Estimate(
            self.steps,
            mean[:, 0].copy(),
            cov[:, :, 0],
            ahead[0][:, 0] if ahead else None,
            None if innovations is None else innovations[0, :, 0],
            float(log_evidence[0]),
            None if ess is None else ess.item(),
            summaries["mc_error"][:, 0] if "mc_error" in summaries else None,
            warning,
            belief,
            model,
            series.step(0),
        )
        return self._latest

    def expect(self, fn: Callable[..., Any]) -> Array:
        """The mean of `fn(x)` or `fn(x, u)` after the latest observation, of shape `(outputs,)`."""
        if self._latest is None:
            raise SettingError("The stream has taken no observation yet. Call update first.")
        return self._latest.expect(fn)

    def sample_ahead(
        self, steps: int, inputs: Any = None, paths: int = 1000, seed: Seed = None
    ) -> Paths:
        """Draw the future, with its noise, from the latest posterior. The stream does not move.

        Args:
            steps: How many steps ahead.
            inputs: A table or dict of columns, with one row for each of those steps.
            paths: How many futures.
            seed: An integer or a `numpy.random.Generator`.
        """
        model, rng, paths = (
            self.filter.model,
            generator(seed, "ahead"),
            whole_number("paths", paths),
        )
        x = draws_from(self._latest._belief, paths, rng)[:, 0] if self._latest else paths
        return Paths(*model.continued(x, self.steps + 1, steps, inputs, rng))

    @contextmanager
    def _undoing(self, always: bool) -> Iterator[None]:
        """Put the random generators back afterwards: always, or only after an error."""
        saved = [(rng, rng.bit_generator.state) for rng in self._rngs]
        try:
            yield
            saved = saved if always else []
        except Error as error:
            raise located(error, self.steps + 1)  # noqa: B904
        finally:
            for rng, state in saved:
                rng.bit_generator.state = state
