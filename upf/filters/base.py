"""What users call on any filter."""

import warnings
from typing import Any

from upf._support.arrays import Array
from upf._support.seeds import Seed, fixed_seed
from upf.errors import FilterWarning, SettingError
from upf.results import Result
from upf.running.record import recorded
from upf.running.recursion import Recursion
from upf.running.series import read_series
from upf.stream import Stream


class Filter(Recursion):
    """What all filters share. A subclass defines `predict` and `update`, and gets the rest.

    For `smooth` it may define `backward(belief, later, u, rng)`, which gets a step's filtered
    belief, and the next step's smoothed belief and inputs, and returns the step's smoothed belief.
    """

    @property
    def _unmodified(self) -> bool:
        """False for a user's subclass, which may have changed the step that shortcuts skip."""
        return type(self).__module__.startswith("upf.filters.")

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
            warn: Issue `result.warning`, if there is one, as a `FilterWarning`. With a count of
                particles this runs up to three twins as well, to check the Monte Carlo error.
        """
        if on_failure not in ("raise", "record"):
            raise SettingError(f"on_failure must be 'raise' or 'record'; got {on_failure!r}.")
        series = read_series(self.model, y, inputs)
        attempts, carry_on = self.attempts(*series.values.shape[:2]), on_failure == "record"
        record = recorded(
            attempts,
            series,
            fixed_seed(seed),
            history=history,
            carry_on=carry_on,
            progress=progress,
        )
        result = Result(self, series, record)
        if warn and result.warning:
            warnings.warn(result.warning, FilterWarning, stacklevel=2)
        return result

    def log_likelihood(
        self, y: Any, inputs: Any = None, seed: Seed = None, *, progress: bool = True
    ) -> float | Array:
        """log p(y), as `run` gives it for the same seed, with no time spent on estimates."""
        series = read_series(self.model, y, inputs)
        attempts = self.attempts(*series.values.shape[:2])
        record = recorded(attempts, series, fixed_seed(seed), summarise=False, progress=progress)
        total = record.tables["log_evidence"].sum(axis=0)
        return total if series.batched else float(total[0])

    def stream(self, seed: Seed = None, *, warn: bool = True) -> Stream:
        """A filter that takes one observation at a time.

        It gives the same numbers as `run`, unless it is a particle filter with no count. A stream
        cannot start again with more particles, so that one keeps to a fixed number, and says on
        each `Estimate` whether the tolerance is being met.

        Args:
            seed: An integer or a `numpy.random.Generator`.
            warn: Issue a `FilterWarning` when trouble begins. With a count of particles this runs
                a twin alongside, to check the Monte Carlo error.
        """
        return Stream(self, fixed_seed(seed), warn)
