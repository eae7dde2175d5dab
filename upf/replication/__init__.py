"""The authors' filters and published protocols, built from the library's parts."""

from upf.replication.augmented import AugmentedUKF
from upf.replication.carried import CarriedPF

__all__ = ["AugmentedUKF", "CarriedPF"]
