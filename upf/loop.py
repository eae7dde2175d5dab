"""The one run loop that serves every filter."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from upf.draws import StockedGenerator
from upf.errors import Error, FilterWarning, SettingError
from upf.estimates import Belief
from upf.inputs import Step
from upf.likelihood import Likelihood
from upf.linalg import Array, Indices, keep_heap_warm, stepping_context
from upf.model import Model, located, place, require_finite
from upf.results import Result
from upf.series import Series, read_series
from upf.settings import Seed, counted, fixed_seed, generator, require_memory
from upf.stream import Stream

Runs = slice | Indices

# Runs are filtered in blocks whose work fits the cache.
_BLOCK_FLOATS = 2_000_000


class Outcome(NamedTuple):
    """What one step yields. The report holds the mean, the forecast and their covariances."""

    belief: Belief
    log_evidence: Array
    report: tuple[Array, ...]


class Filter(ABC):
    """What all filters share. A subclass says how to predict, forecast and update."""

    name: str
    particles: int | None = None

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise SettingError(f"A filter takes a upf.Model; got {type(model).__name__}.")
        self.model = model

    @abstractmethod
    def predict(self, belief: Any, runs: int, u: Step, rng: Generator) -> Any:
        """Move the belief, None at the start, one step on. The observation is not passed in."""

    @abstractmethod
    def forecast(self, prediction: Any, u: Step, rng: Generator) -> tuple[Array, Array]:
        """The mean and covariance of the coming observation."""

    @abstractmethod
    def update(self, prediction: Any, y: Array, u: Step, rng: Generator) -> tuple[Belief, Array]:
        """The posterior, and the log density of y given the past."""

    @abstractmethod
    def footprint(self, sensors: int) -> tuple[float, float]:
        """Roughly how many floats one run needs for a step's work, and to keep one belief."""

    def run(
        self,
        y: Any,
        inputs: Any = None,
        seed: Seed = None,
        *,
        history: bool = False,
        on_failure: str = "raise",
        progress: bool = True,
        warn: bool = True,
    ) -> Result:
        """Filter a series, or many at once.

        Args:
            y: `(steps,)`, `(steps, m)`, `(runs, steps, m)`, a Series or a DataFrame.
                NaN means missing, so rows of NaN at the end give forecasts several steps ahead.
            inputs: A DataFrame or dict of columns, one row per step, shared by all runs.
            seed: An integer or a `numpy.random.Generator`.
            history: Keep every step's particles. Without it, intervals and the like cost one
                more pass of the filter, and memory does not grow with particles × steps.
            on_failure: "raise", or "record" to let the other runs of a batch go on. A failed run
                is then listed in `result.failures`, and is NaN from the step that failed.
            progress: Show a progress bar once the run has taken a few seconds.
            warn: Issue `result.warning`, if there is one, as a `FilterWarning`.
        """
        if on_failure not in ("raise", "record"):
            raise SettingError(f"on_failure must be 'raise' or 'record'; got {on_failure!r}.")
        series, seed = read_series(self.model, y, inputs), fixed_seed(seed)
        self.require_room(series, stored=True, history=history)
        replay = partial(self._steps, series, seed, True, on_failure == "record", progress)
        result = Result(self, series, replay, history)
        if warn and result.warning:
            warnings.warn(result.warning, FilterWarning, stacklevel=2)
        return result

    def log_likelihood(
        self, y: Any, inputs: Any = None, seed: Seed = None, *, progress: bool = True
    ) -> float | Array:
        """log p(y), as `run` gives it for the same seed, with no time spent on estimates."""
        series = read_series(self.model, y, inputs)
        self.require_room(series, stored=False, history=False)
        terms = np.empty(series.values.shape[::2])
        for row, runs, outcome in self._steps(series, fixed_seed(seed), False, False, progress, {}):
            terms[row, runs] = outcome.log_evidence
        total = terms.sum(axis=0)
        return total if series.batched else float(total[0])

    def stream(self, seed: Seed = None) -> Stream:
        """A filter that takes one observation at a time, and gives the same numbers as `run`."""
        return Stream(self, self.generators(fixed_seed(seed)))

    def generators(self, seed: int, block: int = 0) -> tuple[StockedGenerator, StockedGenerator]:
        """Forecasts draw apart from the filter, so that asking for one changes nothing else."""
        ours, aside = (generator(seed, f"{purpose} {block}") for purpose in ("filter", "forecast"))
        return StockedGenerator(ours.bit_generator), StockedGenerator(aside.bit_generator)

    def step(
        self, belief: Any, y: Array, u: Step, rngs: tuple[Generator, Generator], report: bool
    ) -> Outcome:
        prediction = self.predict(belief, y.shape[1], u, rngs[0])
        ahead: tuple[Array, ...] = ()
        if report and not isinstance(self.model.observation, Likelihood):
            ahead = self.forecast(prediction, u, rngs[1])
        belief, log_evidence = self.update(prediction, y, u, rngs[0])
        if not report:
            return Outcome(belief, log_evidence, ())
        mean, cov = belief.mean_and_cov(self.model.transition.angles)
        require_finite(mean + cov[:, 0], self.model.transition)
        if ahead:
            require_finite(ahead[0], self.model.observation)
        return Outcome(belief, log_evidence, (mean, cov, *ahead))

    def _steps(
        self,
        series: Series,
        seed: int,
        report: bool,
        carry_on: bool,
        progress: bool,
        failures: dict[int, str],
    ) -> Iterator[tuple[int, Runs, Outcome]]:
        """Every step of one block of runs, then of the next block."""
        keep_heap_warm()
        steps, sensors, runs = series.values.shape
        size, context = self.runs_at_once(sensors), stepping_context()
        for done in counted(steps * math.ceil(runs / size), self.name, progress):
            block, row = divmod(done, steps)
            if row == 0:
                start, stop = block * size, min((block + 1) * size, runs)
                alive: Runs = slice(start, stop)
                numbers = np.arange(start, stop)
                rngs, belief = self.generators(seed, block), None
            while len(numbers):
                try:
                    y = series.values[row][:, alive]
                    outcome = context.run(self.step, belief, y, series.step(row), rngs, report)
                except Error as error:
                    survivors = np.delete(np.arange(len(numbers)), error.runs)
                    failed = error.runs = numbers[error.runs].tolist()
                    if not (carry_on and failed):
                        first = failed[0] if failed else None
                        raise located(error, *series.where(row, first))  # noqa: B904
                    for run in failed:
                        failures[run] = f"At {place(*series.where(row, run))}: {error}"
                    alive = numbers = numbers[survivors]
                    belief = belief and belief.select(survivors)
                else:
                    belief = outcome.belief
                    yield row, alive, outcome
                    break

    def runs_at_once(self, sensors: int) -> int:
        return math.ceil(_BLOCK_FLOATS / self.footprint(sensors)[0])

    def far(self, u: Step) -> float:
        """How many standard deviations from its forecast make an observation suspect."""
        return 10.0

    def require_room(self, series: Series, stored: bool, history: bool) -> None:
        steps, sensors, runs = series.values.shape
        sensors *= not isinstance(self.model.observation, Likelihood)
        working, kept = self.footprint(sensors)
        states = self.model.dimension
        per_step = stored * (states * (states + 1) + sensors * (sensors + 4) + 2) + history * kept
        size = f" of {self.particles:,} particles" if self.particles else ""
        job = f"{self.name} on {runs:,} run(s){size} over {steps:,} step(s)"
        floats = min(runs, self.runs_at_once(sensors)) * working + runs * steps * per_step
        require_memory(floats, job + history * " with its history")

    def __repr__(self) -> str:
        size = f" with {self.particles:,} particles" if self.particles else ""
        return f"<{self.name}{size} for {', '.join(self.model.states)}>"
