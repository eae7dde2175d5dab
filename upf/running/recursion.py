"""One step of a filter: what the time loop asks of any of them."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array
from upf.errors import SettingError
from upf.inputs import Step
from upf.maths.cloud import Cloud
from upf.maths.gaussian_update import GaussianBelief
from upf.modelling.model import Model, require_finite
from upf.running.series import Series

Belief = GaussianBelief | Cloud
# The filter's own generator, and one for forecasts, so that asking for one changes nothing else.
Generators = tuple[Generator, Generator]

# Runs are filtered in blocks whose work fits the cache.
_BLOCK_FLOATS = 2_000_000


class Advance(NamedTuple):
    """One observation taken in. `carried` is what the next step starts from."""

    prediction: Any
    belief: Belief
    log_evidence: Array
    carried: Any


class Outcome(NamedTuple):
    """The same, with the summaries that were asked for. Every array has the runs last."""

    belief: Belief
    log_evidence: Array
    carried: Any
    summaries: dict[str, Array]
    prediction: Any


class Swept(Protocol):
    """A whole series filtered at once. The `tables` hold each Gaussian's `root` too."""

    tables: dict[str, Array]

    def still_holds(self) -> bool: ...

    def smoothed(self) -> tuple[Array, Array]: ...


class Recursion(ABC):
    """Predict, then update. Every method works on a batch of runs at once."""

    name = "Filter"
    particles: int | None = None
    # Whether many steps of one run may be summarised together, as if they were runs.
    summarises_in_bulk = False

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise SettingError(f"A filter takes a upf.Model; got {type(model).__name__}.")
        self.model = model

    @abstractmethod
    def predict(self, belief: Any, runs: int, u: Step, rng: Generator) -> Any:
        """Move the belief, None at the start, one step on. The observation is not passed in."""

    def update(self, prediction: Any, y: Array, u: Step, rng: Generator) -> tuple[Belief, Array]:
        """The posterior, and each run's log density of y given the past.

        `y` is `(m, runs)`, with NaN where a reading is missing. The posterior is a `Cloud` or a
        `GaussianBelief`.
        """
        raise SettingError(f"{type(self).__name__} must define update(prediction, y, u, rng).")

    def forecast(self, prediction: Any, u: Step, rng: Generator) -> tuple[Array, Array]:
        """The mean `(m, runs)` and covariance `(m, m, runs)` of the coming observation.

        There is no need to define it if the prediction is a `Cloud`.
        """
        if not isinstance(prediction, Cloud):
            raise SettingError(
                f"{type(self).__name__} must define forecast(prediction, u, rng), or return a "
                "Cloud from predict."
            )
        return self.model.sensor.forecast(prediction.points, prediction.weights, u, rng)

    def predicted(self, prediction: Any, rng: Generator) -> Belief | None:
        """The prediction as a belief about the state, if it can be put as one."""
        return prediction if isinstance(prediction, Belief) else None

    def forecasts_are_gaussian(self, u: Step) -> bool:
        return False

    def advance(self, carried: Any, y: Array, u: Step, rng: Generator) -> Advance:
        prediction = self.predict(carried, y.shape[1], u, rng)
        belief, log_evidence = self.update(prediction, y, u, rng)
        return Advance(prediction, belief, log_evidence, belief)

    def step(self, carried: Any, y: Array, u: Step, rngs: Generators, summarise: bool) -> Outcome:
        prediction, belief, log_evidence, carried = self.advance(carried, y, u, rngs[0])
        summaries = self.summaries(prediction, belief, u, rngs[1]) if summarise else {}
        return Outcome(belief, np.asarray(log_evidence), carried, summaries, prediction)

    def summaries(
        self, prediction: Any, belief: Belief, u: Step, rng: Generator
    ) -> dict[str, Array]:
        mean, cov = belief.mean_and_cov(self.model.transition.angles)
        require_finite(mean + cov[:, 0], self.model.transition)
        summaries = {"mean": mean, "cov": cov}
        if self.model.has_forecasts:
            summaries["forecast"], summaries["forecast_cov"] = self.forecast(prediction, u, rng)
            require_finite(summaries["forecast"], self.model.observation)
        if self.particles and isinstance(belief, Cloud):
            summaries["ess"] = belief.ess
            for name in ("undefined", "drawn", "mc_error", "relative_error"):
                if (value := getattr(belief, name, None)) is not None:
                    summaries[name] = value
        return summaries

    def attempts(self, steps: int | None, sensors: int) -> list["Recursion"]:
        """The filters to try in turn on a series of this length, or on a stream."""
        return [self]

    def swept(self, series: Series, summarise: bool) -> Swept | None:
        """The same answer with no loop over time, if there is a way."""
        return None

    def twins(self) -> list["Recursion"]:
        """Filters whose agreement, with other seeds, would bear this one out."""
        return [self] * 3 if self.particles else []

    def footprint(self, sensors: int) -> tuple[float, float]:
        """Roughly how many floats one run needs for a step's work, and to keep one belief."""
        states = self.model.dimension
        if self.particles:
            return self.particles * (8 * states + 4 * sensors + 8), self.particles * (
                2 * states + 3
            )
        return 16 * (states + sensors) ** 2, states * (states + 1)

    def runs_at_once(self, sensors: int) -> int:
        return math.ceil(_BLOCK_FLOATS / self.footprint(sensors)[0])

    def outlier_limit(self, u: Step) -> float:
        """How many standard deviations from its forecast make an observation suspect."""
        return 10.0

    def __repr__(self) -> str:
        size = f" with {self.particles:,} particles" if self.particles else ""
        return f"<{self.name}{size} for {', '.join(self.model.states)}>"
