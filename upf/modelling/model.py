"""The state-space model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from upf._support.arguments import whole_number
from upf._support.arrays import Array
from upf._support.fast import every, surely_finite
from upf._support.resources import require_memory
from upf._support.seeds import Seed, generator
from upf.errors import Error, ModelError
from upf.inputs import Step, input_columns
from upf.maths.angles import wrapped
from upf.modelling.conditional import Conditional
from upf.modelling.equations import Additive, Equation, Part
from upf.modelling.likelihood import Likelihood
from upf.modelling.non_gaussian import as_distribution
from upf.modelling.sampler import ONLY_A_SAMPLER, Sampler
from upf.modelling.user_functions import probe


class Model:
    """How a hidden state moves, and how it is seen.

    Args:
        initial: The distribution of x₀, one step before the first observation: one of the
            library's, or a frozen one of SciPy's.
        transition: `Linear`, `Additive`, `NonAdditive` or `Sampler`: x at step k from x at k - 1.
        observation: `Linear`, `Additive`, `NonAdditive`, `Conditional` or `Likelihood`: y at step
            k from x at step k.
        states: Names for the entries of x.
        observations: Names for the entries of y. A DataFrame's columns are matched by them.
        angles: Which of those names are angles, in radians.
    """

    def __init__(
        self,
        initial: Any,
        transition: Equation | Sampler,
        observation: Equation | Likelihood,
        states: Sequence[str] | None = None,
        observations: Sequence[str] | None = None,
        angles: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(transition, Equation | Sampler) or isinstance(transition, Conditional):
            raise ModelError("transition must be Linear, Additive, NonAdditive or Sampler.")
        if not isinstance(observation, Equation | Likelihood):
            raise ModelError(
                "observation must be Linear, Additive, NonAdditive, Conditional or Likelihood."
            )
        self.initial = as_distribution(initial, "initial")
        self.dimension = self.initial.dimension
        self.states = _names("states", states) or default_names("x", self.dimension)
        self.observations = _names("observations", observations)
        self.angles = _names("angles", angles)
        if len(self.states) != self.dimension:
            raise ModelError(f"{len(self.states)} states are named; initial has {self.dimension}.")
        if unknown := set(self.angles) - {*self.states, *self.observations}:
            raise ModelError(f"The angles {sorted(unknown)} are not among the model's names.")
        self.transition = transition.serving_as(
            "transition", self.dimension, self._angles_in(self.states)
        )
        self.observation = observation.serving_as(
            "observation", len(self.observations) or None, self._angles_in(self.observations)
        )

    @property
    def has_motion(self) -> bool:
        """Whether the transition is an `Equation`, and not only a `Sampler`."""
        return isinstance(self.transition, Equation)

    @property
    def motion(self) -> Equation:
        """The transition, for a method that needs more of it than draws."""
        if isinstance(self.transition, Equation):
            return self.transition
        raise ModelError(ONLY_A_SAMPLER)

    @property
    def has_forecasts(self) -> bool:
        return isinstance(self.observation, Equation)

    @property
    def sensor(self) -> Equation:
        """The observation, for a method that needs more of it than its likelihood."""
        if isinstance(self.observation, Equation):
            return self.observation
        raise ModelError(
            "The observation is only a Likelihood, so it cannot be simulated or linearised, and "
            "there is no forecast. Use PF or the default UPF; or write it as a Conditional, or as "
            "NonAdditive(fn, noise, logpdf=...), where fn may be a rough stand-in, since the "
            "weights come from logpdf."
        )

    @property
    def frame(self) -> tuple[int, ...] | None:
        """The shape of one observation, if it is taken whole, as an image is."""
        sensor = self.observation
        return sensor.shape if isinstance(sensor, Likelihood) and sensor.whole else None

    def _angles_in(self, names: list[str]) -> tuple[int, ...]:
        return tuple(row for row, name in enumerate(names) if name in self.angles)

    def simulate(
        self, steps: int, runs: int | None = None, inputs: Any = None, seed: Seed = None
    ) -> tuple[Array, Array]:
        """Draw states `(steps, d)` and observations `(steps, m)`.

        Args:
            steps: How many steps.
            runs: How many independent series. If given, both arrays get a leading axis of runs.
            inputs: A table or dict of columns, one row per step, shared by all runs.
            seed: An integer or a `numpy.random.Generator`.
        """
        count, rng = whole_number("runs", 1 if runs is None else runs), generator(seed, "simulate")
        _ = self.sensor
        states, observations = self.continued(count, 1, steps, inputs, rng, runs is not None)
        return (states[0], observations[0]) if runs is None else (states, observations)

    def continued(
        self,
        x: Array | int,
        first: int,
        steps: int,
        inputs: Any,
        rng: Generator,
        runs: bool = False,
    ) -> tuple[Array, Array]:
        """Simulate from step `first` on, from each column of x, or from that many draws of x₀."""
        steps, count = whole_number("steps", steps), x if isinstance(x, int) else x.shape[1]
        columns = input_columns(inputs, steps)
        sensors = self.check(Step(first, columns, 0)) * self.has_forecasts
        require_memory(steps * count * (self.dimension + sensors), "This simulation")
        states = np.empty((count, steps, self.dimension))
        observations = np.empty((count, steps, sensors))

        def draw(equation: Equation | Sampler, x: Array, u: Step) -> Array:
            output = equation.sample(x, u, rng)
            require_finite(output, equation)
            return output

        x = self.initial.sample(x, rng) if isinstance(x, int) else x
        for row in range(steps):
            u = Step(first + row, columns, row)
            try:
                with np.errstate(all="ignore"):
                    x = draw(self.transition, x, u)
                    if sensors:
                        y = draw(self.sensor, x, u)
                        observations[:, row] = wrapped(y, self.observation.angles).T
            except Error as error:
                raise located(error, u.k, error.runs[0] if runs and error.runs else None)  # noqa: B904
            states[:, row] = wrapped(x, self.transition.angles).T
        return states, observations

    def check(self, u: Step) -> int:
        """Try the model's functions on a few points, and return the number of sensors."""
        rng = generator(0, "check")
        # A count unlike the state's size exposes a transposed or wrongly broadcast array.
        count = 7 if self.dimension != 7 else 11
        x = self.initial.sample(count, rng)
        try:
            with np.errstate(all="ignore"):
                x = self.transition.check(x, u, rng)
                if self.initial.root.shape[1] < self.dimension:
                    # A known start makes the columns alike, which would hide any mixing of them.
                    self.transition.check(x, u, rng)
                if isinstance(self.observation, Likelihood):
                    return self.observation.size
                return len(self.observation.check(x, u, rng))
        except Error as error:
            raise located(error, u.k)  # noqa: B904

    def check_likelihood(self, y: Array, u: Step) -> None:
        """Try a user's log density likewise, on the first run's reading."""
        if not isinstance(self.observation, Additive):
            rng, reading = generator(0, "check"), np.nan_to_num(y[:, :1, None], nan=1.0)
            points = self.transition.sample(self.initial.sample(7, rng), u, rng)
            density = self.observation.log_density
            probe("observation's logpdf", lambda x: density(reading, x[:, None], u), points)

    def __repr__(self) -> str:
        forms = (type(equation).__name__ for equation in (self.transition, self.observation))
        return "<Model of {}: {} transition, {} observation>".format(", ".join(self.states), *forms)


def require_finite(output: Array, equation: Part) -> None:
    """Refuse NaN or infinity in an array whose second axis is the run."""
    if not (surely_finite(output) or every(np.isfinite(output))):
        finite = np.isfinite(output).swapaxes(0, 1).reshape(output.shape[1], -1).all(axis=1)
        raise ModelError(
            f"The {equation.role} returned NaN or infinity. Look for a log, root or division "
            "outside its domain, or a state that has blown up.",
            np.flatnonzero(~finite),
        )


def located(error: Error, step: int, run: int | None = None, label: Any = None) -> Error:
    """The same error, saying where it happened."""
    error.args = (f"At {place(step, run, label)}: {error}",)
    return error


def place(step: int, run: int | None, label: Any) -> str:
    where = f"step {step}" if run is None else f"step {step} of run {run}"
    return where if label is None else f"{where} (index {label})"


def default_names(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{row}" for row in range(count)]


def _names(kind: str, names: Sequence[str] | None) -> list[str]:
    listed = [] if names is None else [names] if isinstance(names, str) else list(names)
    if len(set(listed)) < len(listed):
        raise ModelError(f"{kind} repeats a name: {listed}.")
    return listed
