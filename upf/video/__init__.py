"""Tracking in video: clips with known truth, a contour likelihood, and trackers to compare."""

from upf.video.outline import Outline
from upf.video.scenes import Clip
from upf.video.scoring import distances, locked
from upf.video.trackers import AGILE, CAMOUFLAGE, DEMOS, MIXED, Demo, Tuning

__all__ = [
    "AGILE",
    "CAMOUFLAGE",
    "DEMOS",
    "MIXED",
    "Clip",
    "Demo",
    "Outline",
    "Tuning",
    "distances",
    "locked",
]
