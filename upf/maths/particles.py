"""Weighted particles that know their parents."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import surely_finite
from upf.errors import ModelError
from upf.maths.cloud import Cloud

_NEGLIGIBLE = 1e-9
_OF_EACH_POINT = "points", "log_relative", "relative", "parents", "component"


class Draw(NamedTuple):
    """New particles and their parents, `(d, runs, N)`, with the log of prior over proposal.

    `gaussian` marks the runs in which parents and particles are exactly jointly Gaussian.
    `component` numbers what each parent came from: a part of a mixture, or a point of a cloud.
    """

    points: Array
    parents: Array | None
    log_ratio: Array | float
    gaussian: Mask | None = None
    component: Indices | None = None


@dataclass
class Particles(Cloud):
    """A cloud with each point's parent, and each run's share of points that were undefined.

    Once it is `pruned`, `drawn` says how many points each run had.
    """

    parents: Array | None = None
    gaussian: Mask | None = None
    component: Indices | None = None
    undefined: Array | None = None
    drawn: Any = None

    @classmethod
    def normalised(
        cls, drawn: Draw, log_weights: Array, total_before: Array | float
    ) -> tuple[Self, Array]:
        """A point at which the model gives NaN, as outside a log's domain, is impossible."""
        x, parents, log_ratio, gaussian, component = drawn
        if surely_finite(x):
            try:
                cloud, log_evidence = cls.weighted(x, log_weights, total_before)
            except ModelError:
                pass
            else:
                cloud.parents, cloud.component = parents, component
                if gaussian is not None:
                    cloud.gaussian = gaussian & (np.ptp(log_weights, axis=1) < 1e-4)
                return cloud, log_evidence
        moved: Any = np.isfinite(x * x).all(axis=0)
        if not moved.any(axis=1).all():
            raise ModelError(
                "The transition returned NaN or infinity for every particle. Look for a log, root "
                "or division outside its domain, or a state that has blown up.",
                np.flatnonzero(~moved.any(axis=1)),
            )
        defined = moved & ~np.isnan(log_weights)
        log_weights = np.where(defined, log_weights, -np.inf)
        log_weights[~defined.any(axis=1)] = np.nan
        cloud, log_evidence = cls.weighted(x, log_weights, total_before)
        # They weigh nothing, and stand where the best particle does, so that sums stay finite.
        best = log_weights.argmax(axis=1)[None, :, None]
        cloud.points = np.where(defined, x, np.take_along_axis(x, best, 2))
        cloud.component = component
        if parents is not None:
            cloud.parents = np.where(defined, parents, np.take_along_axis(parents, best, 2))
        # Draws that were spread wide on purpose count for no more than they stand for.
        cloud.undefined = (~defined * np.exp(np.fmin(log_ratio, 0))).mean(axis=1)
        return cloud, log_evidence

    def pruned(self) -> Self:
        """Without the points of negligible weight, if they are most of the cloud."""
        light = self.relative < _NEGLIGIBLE
        kept = light.shape[1] - np.count_nonzero(light, axis=1).min()
        self.drawn = np.full(len(light), light.shape[1])
        if 2 * kept > light.shape[1]:
            return self
        places = light.argsort(axis=1, stable=True)[:, :kept]
        places = places + light.shape[1] * np.arange(len(light))[:, None]
        rows = {name: getattr(self, name) for name in _OF_EACH_POINT}
        flat = {name: x.reshape(*x.shape[:-2], -1).take(places, -1) for name, x in rows.items()}
        # Weights that fell short of one would shift the mean of a state with a large offset.
        return replace(self, **flat, total=flat["relative"].sum(axis=1))

    @classmethod
    def joined(cls, parts: Sequence[Self], log_evidences: Array) -> tuple[Self, Array]:
        """One cloud from independent parts, each of which counts by its evidence `(runs,)`."""
        if len(parts) == 1:
            return parts[0], log_evidences[0]
        scales = log_evidences - np.log([part.total for part in parts])
        log_w = [part.log_relative + s[:, None] for part, s in zip(parts, scales, strict=True)]
        cloud, log_evidence = cls.weighted(
            np.concatenate([part.points for part in parts], axis=2), np.hstack(log_w), len(parts)
        )
        for name in ("parents", "component"):
            setattr(cloud, name, np.concatenate([getattr(part, name) for part in parts], axis=-1))
        cloud.drawn = sum(part.drawn for part in parts)
        if undefined := [part.undefined for part in parts if part.undefined is not None]:
            cloud.undefined = np.sum(undefined, axis=0) / len(parts)
        return cloud, log_evidence

    def select(self, runs: Indices) -> Self:
        chosen = super().select(runs)
        chosen.parents = None if self.parents is None else self.parents[:, runs]
        for name in ("gaussian", "component", "undefined", "drawn"):
            if (values := getattr(self, name)) is not None:
                setattr(chosen, name, values[runs])
        return chosen
