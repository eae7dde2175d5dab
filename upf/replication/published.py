"""Quotations: the two tables in the authors' slides. Nothing here is computed."""

#: Mean and variance over 100 runs of the column headed "MSE", by filter.
PUBLISHED_SYNTHETIC = {
    "EKF": (0.374, 0.015),
    "UKF": (0.280, 0.012),
    "PF": (0.424, 0.053),
    "PF-EKF": (0.310, 0.016),
    "UPF": (0.070, 0.006),
}

#: Mean and variance over 100 runs of the NSE on the FTSE-100, by filter and option.
PUBLISHED_OPTIONS = {
    "Trivial": {"call": (0.078, 0.000), "put": (0.035, 0.000)},
    "EKF": {"call": (0.037, 0.000), "put": (0.023, 0.000)},
    "UKF": {"call": (0.037, 0.000), "put": (0.023, 0.000)},
    "PF": {"call": (0.037, 0.000), "put": (0.023, 0.000)},
    "PF-EKF": {"call": (0.092, 0.508), "put": (0.024, 0.007)},
    "UPF": {"call": (0.009, 0.000), "put": (0.008, 0.000)},
}

PUBLISHED_RUNS = 100
