"""Kalman, grid and particle filters, with the unscented particle filter as the centrepiece."""

from upf import models
from upf.comparison import compare
from upf.distributions import Distribution, Gaussian
from upf.equations import Additive, Linear, NonAdditive
from upf.errors import (
    DataError,
    Error,
    FilterWarning,
    LostTrackError,
    ModelError,
    SettingError,
    TooLargeError,
)
from upf.fitting import Chain, Fit, fit, pmmh
from upf.grid import GridFilter
from upf.kalman import EKF, KF, UKF
from upf.likelihood import Likelihood
from upf.loop import Filter
from upf.model import Model
from upf.non_gaussian import Categorical, Gamma, Joint, StudentT, Uniform
from upf.particle import PF, UPF
from upf.proposals import CustomProposal, KalmanProposal
from upf.resampling import ess, normalise, resample
from upf.results import Result
from upf.smoothing import Smoothed, smooth
from upf.stream import Stream
from upf.transforms import Linearised, Unscented

__all__ = [
    "Additive",
    "Categorical",
    "Chain",
    "CustomProposal",
    "DataError",
    "Distribution",
    "EKF",
    "Error",
    "Filter",
    "FilterWarning",
    "Fit",
    "Gamma",
    "Gaussian",
    "GridFilter",
    "Joint",
    "KF",
    "KalmanProposal",
    "Likelihood",
    "Linear",
    "Linearised",
    "LostTrackError",
    "Model",
    "ModelError",
    "NonAdditive",
    "PF",
    "Result",
    "SettingError",
    "Smoothed",
    "Stream",
    "StudentT",
    "TooLargeError",
    "UKF",
    "UPF",
    "Uniform",
    "Unscented",
    "compare",
    "ess",
    "fit",
    "models",
    "normalise",
    "pmmh",
    "resample",
    "smooth",
]
