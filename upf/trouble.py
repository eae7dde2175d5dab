"""Spotting the signs that a filter which finished should not be believed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from upf.angles import difference
from upf.linalg import Array, Mask
from upf.model import place
from upf.series import Series

if TYPE_CHECKING:
    from upf.loop import Filter

_COLLAPSED_ESS = 1.5


def assess(
    filter: "Filter", series: Series, ahead: Sequence[Array], ess: Array
) -> tuple[Array | None, str | None, Mask]:
    """Normalised innovations, one message for all signs of trouble, and the runs that show any.

    `ahead` holds the forecasts and their covariances, if any. Steps come first and runs last.
    """
    sentences, doubtful = [], np.zeros(series.values.shape[2], dtype=bool)

    def note(flagged: Any, sign: str, advice: str) -> None:
        if flagged.any():
            first = place(*series.where(*np.argwhere(flagged)[0].tolist()))
            sentences.append(f"At {flagged.sum():,} step(s) {sign}, first at {first}. {advice}")
            doubtful[flagged.any(axis=0)] = True

    innovations = None
    if ahead:
        angles, far = filter.model.observation.angles, filter.far(series.step(0))
        gaps = difference(series.values.swapaxes(0, 1), ahead[0].swapaxes(0, 1), angles)
        spread = np.sqrt(ahead[1].diagonal(axis1=1, axis2=2)).swapaxes(1, 2)
        innovations = gaps.swapaxes(0, 1) / np.where(spread > 0, spread, np.inf)
        if (outliers := np.abs(innovations) > far).any():
            sensors = ", ".join(np.array(series.names)[outliers.any(axis=(0, 2))])
            note(
                outliers.any(axis=1),
                f"a reading of {sensors} lay over {far:g} standard deviations from its forecast",
                "Check the readings, their units and the noise levels. An angle must be in "
                "radians, and listed in the model's angles.",
            )
    if filter.particles:
        note(
            ess < _COLLAPSED_ESS,
            "the weight collapsed onto one particle",
            "Use more particles, a less vague prior, or a proposal that looks at the observation.",
        )
    return innovations, " ".join(sentences) or None, doubtful
