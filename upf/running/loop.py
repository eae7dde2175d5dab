"""The one time loop, which serves every filter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from upf._support.arrays import Array, Indices
from upf._support.fast import pieces, stepping_context
from upf._support.resources import counted, require_memory
from upf._support.seeds import generator
from upf.errors import Error
from upf.modelling.model import located
from upf.running.recursion import Belief, Generators, Recursion
from upf.running.series import Series

Runs = slice | Indices


class Report(NamedTuple):
    """What a step gives. `predicted` is the belief before the observation, if it was asked for.

    The filter's own `prediction` is kept only if it is to be summarised later.
    """

    belief: Belief
    log_evidence: Array
    summaries: dict[str, Array]
    predicted: Belief | None
    prediction: Any


def generators(seed: int, block: int = 0) -> Generators:
    return generator(seed, f"filter {block}"), generator(seed, f"forecast {block}")


@dataclass(frozen=True)
class Pass:
    """One filter over some runs of a series. Going through it again gives the same numbers.

    A run that raises one of the `tolerated` errors is dropped, and the others go on.
    """

    filter: Recursion
    series: Series
    runs: Indices
    seed: int
    tolerated: tuple[type[Error], ...] = ()
    progress: bool = False

    def steps(
        self, summarise: bool, failures: dict[int, Error], ahead: bool = False
    ) -> Iterator[tuple[int, Runs, Report]]:
        """Every step of one block of runs, then of the next block."""
        filter, series, context = self.filter, self.series, stepping_context()
        steps, sensors, _ = series.values.shape
        blocks = pieces(len(self.runs), filter.runs_at_once(sensors))
        label = filter.name + (f" with {filter.particles:,} particles" if filter.particles else "")
        for done in counted(steps * len(blocks), label, self.progress):
            block, row = divmod(done, steps)
            if row == 0:
                runs, rngs, carried = self.runs[blocks[block]], generators(self.seed, block), None
                alive = _as_slice(runs)
            while len(runs):
                try:
                    y = series.values[row][:, alive]
                    outcome = context.run(
                        filter.step, carried, y, series.step(row), rngs, summarise
                    )
                except Error as error:
                    survivors = np.delete(np.arange(len(runs)), error.runs)
                    error.runs = runs[error.runs].tolist()
                    if not (error.runs and isinstance(error, self.tolerated)):
                        first = error.runs[0] if error.runs else None
                        raise located(error, *series.where(row, first))  # noqa: B904
                    for run in error.runs:
                        own = type(error)(str(error), [run])
                        failures[run] = located(own, *series.where(row, run))
                    alive = runs = runs[survivors]
                    carried = carried and carried.select(survivors)
                else:
                    belief, log_evidence, carried, summaries, prediction = outcome
                    predicted = None
                    if ahead:
                        aside = generator(self.seed, f"ahead {done}")
                        predicted = context.run(filter.predicted, prediction, aside)
                    # The prediction is as large as the cloud, so it must not outlive its step.
                    del outcome
                    prediction = prediction if filter.summarises_in_bulk else None
                    yield row, alive, Report(belief, log_evidence, summaries, predicted, prediction)
                    break

    def among(self, alive: Runs, kept: Indices) -> tuple[Runs, Indices | None]:
        """The runs of a step that are `kept`, and their places in it; None if they all are."""
        if len(kept) == len(self.runs):
            return alive, None
        numbers = np.arange(self.series.runs)[alive]
        (own,) = np.isin(numbers, kept).nonzero()
        return numbers[own], own


def _as_slice(runs: Indices) -> Runs:
    return slice(runs[0], runs[-1] + 1) if runs[-1] - runs[0] == len(runs) - 1 else runs


def require_room(filter: Recursion, series: Series, runs: int, stored: bool, history: bool) -> None:
    steps, sensors, _ = series.values.shape
    sensors *= filter.model.has_forecasts
    working, kept = filter.footprint(sensors)
    states = filter.model.dimension
    per_step = stored * (states * (states + 1) + sensors * (sensors + 4) + 2) + history * kept
    size = f" of {filter.particles:,} particles" if filter.particles else ""
    job = f"{filter.name} on {runs:,} run(s){size} over {steps:,} step(s)"
    floats = min(runs, filter.runs_at_once(sensors)) * working + runs * steps * per_step
    require_memory(floats, job + history * " with its history")
