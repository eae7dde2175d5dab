"""What is kept of a run: a table for each summary, and the means to get the beliefs back."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from upf._support.arrays import Array, Indices
from upf._support.fast import stepping_context
from upf._support.seeds import derived_seed
from upf.errors import Error, LostTrackError, ModelError, UnresolvedError
from upf.maths.gaussian_update import GaussianBelief
from upf.running.bulk import fill_in_bulk
from upf.running.loop import Pass, Report, Runs, require_room
from upf.running.recursion import Belief, Recursion, Swept
from upf.running.series import Series

# A step's row, some of the runs, and what is believed of them.
Posterior = tuple[int, Runs, Belief]

_MORE_MAY_HELP = (UnresolvedError, LostTrackError)
CHANGED = (
    "This runs the filter again, and the model no longer gives the same answers: something that it "
    "reads has changed. Call run again."
)


@dataclass
class Record:
    """Tables of shape `(steps, ..., runs)`, which are NaN from the step at which a run failed.

    `passes` pairs each pass with the runs whose answer it gave. A lone run keeps its `last` belief.
    """

    tables: dict[str, Array]
    passes: list[tuple[Pass, Indices]] = field(default_factory=list)
    failures: dict[int, Error] = field(default_factory=dict)
    history: list[Posterior] = field(default_factory=list)
    last: list[Posterior] = field(default_factory=list)
    sweep: Swept | None = None

    def beliefs(self) -> Iterator[Posterior]:
        """From the history if there is one, and otherwise by filtering again."""
        if self.sweep:
            return step_by_step(self.tables["mean"], self.tables["root"])
        if self.history:
            return iter(self.history)
        return ((row, runs, belief) for row, runs, belief, _ in self.replay())

    def replay(self, ahead: bool = False) -> Iterator[tuple[int, Runs, Belief, Belief | None]]:
        """Filter again. With `ahead`, also give each belief as it was before its observation."""
        for source, kept in self.passes:
            for row, alive, report in source.steps(False, {}, ahead):
                runs, own = source.among(alive, kept)
                if own is not None and len(own) == 0:
                    continue
                angles = source.filter.model.transition.angles
                mean, _ = stepping_context().run(report.belief.mean_and_cov, angles)
                for name, value in ("log_evidence", report.log_evidence), ("mean", mean):
                    if (self.tables[name][row][..., runs] != value[..., _all(own)]).any():
                        raise ModelError(CHANGED)
                predicted = report.predicted and _part(report.predicted, own)
                yield row, runs, _part(report.belief, own), predicted

    def note(self, row: int, runs: Runs, report: Report) -> None:
        self.tables["log_evidence"][row, runs] = report.log_evidence
        for name, value in report.summaries.items():
            if name not in self.tables:
                steps, count = self.tables["log_evidence"].shape
                self.tables[name] = np.full((steps, *value.shape[:-1], count), np.nan)
            self.tables[name][row][..., runs] = value


def step_by_step(means: Array, roots: Array) -> Iterator[Posterior]:
    for row, pair in enumerate(zip(means, roots, strict=True)):
        yield row, slice(None), GaussianBelief(*pair)


def _all(own: Indices | None) -> Runs:
    return slice(None) if own is None else own


def _part(belief: Belief, own: Indices | None) -> Belief:
    return belief if own is None else belief.select(own)


def recorded(
    attempts: list[Recursion],
    series: Series,
    seed: int,
    *,
    runs: Indices | None = None,
    summarise: bool = True,
    history: bool = False,
    carry_on: bool = False,
    progress: bool = False,
) -> Record:
    """Filter with the first attempt. Runs that more particles may mend go on to the next."""
    (steps, sensors, count), model = series.values.shape, attempts[0].model
    shapes: dict[str, tuple[int, ...]] = {"log_evidence": ()}
    if summarise:
        shapes |= {"mean": (model.dimension,), "cov": (model.dimension,) * 2}
        if model.has_forecasts:
            shapes |= {"forecast": (sensors,), "forecast_cov": (sensors, sensors)}
    require_room(attempts[0], series, count, summarise, history)
    first, pending = attempts[0], np.arange(count) if runs is None else runs
    source = Pass(first, series, pending, seed, (), progress)
    if runs is None and (sweep := stepping_context().run(first.swept, series, summarise)):
        return Record(sweep.tables, [(source, pending)], sweep=sweep)
    record = Record({name: np.full((steps, *each, count), np.nan) for name, each in shapes.items()})
    in_bulk = first.summarises_in_bulk and summarise and count == 1 and not (history or carry_on)
    if in_bulk and (last := fill_in_bulk(record.tables, source)):
        return Record(record.tables, [(source, pending)], last=[(steps - 1, slice(1), last.belief)])
    for number, attempt in enumerate(attempts):
        if number:
            require_room(attempt, series, len(pending), False, history)
        retried = () if attempt is attempts[-1] else _MORE_MAY_HELP
        own_seed = derived_seed(seed, f"attempt {number}") if number else seed
        source = Pass(
            attempt, series, pending, own_seed, (Error,) if carry_on else retried, progress
        )
        failures: dict[int, Error] = {}
        beliefs = []
        for row, alive, report in source.steps(summarise, failures):
            record.note(row, alive, report)
            if count == 1 and row == steps - 1:
                record.last = [(row, alive, report.belief)]
            if history:
                beliefs.append((row, alive, report.belief))
        again = [run for run, error in failures.items() if isinstance(error, retried)]
        record.failures |= {run: e for run, e in failures.items() if not isinstance(e, retried)}
        kept, pending = np.setdiff1d(pending, again) if again else pending, np.sort(again)
        if len(kept):
            record.passes.append((source, kept))
        for row, alive, belief in beliefs:
            own_runs, own = source.among(alive, kept)
            if own is None or len(own):
                record.history.append((row, own_runs, _part(belief, own)))
        if not again:
            break
        for table in record.tables.values():
            table[..., pending] = np.nan
    return record
