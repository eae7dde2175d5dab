"""The authors' filters and published protocols, built from the library's parts.

The settings come from the authors' two MATLAB scripts. Where the scripts average the particles
after resampling, these filters take the weighted mean before it, which has the same expectation.
"""

from upf.replication.augmented import AugmentedUKF
from upf.replication.carried import CarriedPF
from upf.replication.options import (
    OptionDemo,
    nse,
    option_predictions,
    option_table,
    published_option_table,
)
from upf.replication.parts import corrected_filters
from upf.replication.published import PUBLISHED_OPTIONS, PUBLISHED_RUNS, PUBLISHED_SYNTHETIC
from upf.replication.synthetic import (
    SYNTHETIC_STEPS,
    SyntheticDemo,
    synthetic_errors,
    synthetic_table,
)

__all__ = [
    "PUBLISHED_OPTIONS",
    "PUBLISHED_RUNS",
    "PUBLISHED_SYNTHETIC",
    "SYNTHETIC_STEPS",
    "AugmentedUKF",
    "CarriedPF",
    "OptionDemo",
    "SyntheticDemo",
    "corrected_filters",
    "nse",
    "option_predictions",
    "option_table",
    "published_option_table",
    "synthetic_errors",
    "synthetic_table",
]
