"""Summarising many steps of one Gaussian run at once, since each alone is all overhead."""

from itertools import groupby
from typing import Any

import numpy as np

from upf._support.arrays import Array
from upf._support.fast import stepping_context
from upf.errors import Error
from upf.running.loop import Pass, Report, generators

_STEPS_AT_ONCE = 256


def fill_in_bulk(tables: dict[str, Array], source: Pass) -> Report | None:
    """Returns the last step; or None after a fault, which the plain loop can place and name."""
    filter, series, rng = source.filter, source.series, generators(source.seed)[1]

    def kind(step: tuple[int, Any, Report]) -> Any:
        seen = step[2].prediction[1]
        return step[0] // _STEPS_AT_ONCE, seen.bend.shape, seen.noise.shape

    try:
        for _, group in groupby(source.steps(False, {}), kind):
            rows, _, reports = zip(*group, strict=True)
            prediction, belief, log_evidence = (
                _stacked([getattr(each, name) for each in reports])
                for name in ("prediction", "belief", "log_evidence")
            )
            u = series.step(rows[0])
            summaries = stepping_context().run(filter.summaries, prediction, belief, u, rng)
            for name, value in (summaries | {"log_evidence": log_evidence}).items():
                if name not in tables:
                    tables[name] = np.full((len(series.values), *value.shape[:-1], 1), np.nan)
                tables[name][rows[0] : rows[-1] + 1, ..., 0] = np.moveaxis(value, -1, 0)
    except Error:
        return None
    return reports[-1]


def _stacked(steps: Any) -> Any:
    """Like arrays, or tuples of them, joined along the axis of runs."""
    if not isinstance(steps[0], tuple):
        return np.concatenate(steps, axis=-1)
    return tuple.__new__(type(steps[0]), map(_stacked, zip(*steps, strict=True)))
