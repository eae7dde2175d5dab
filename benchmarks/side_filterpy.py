"""filterpy's UKF, one run at a time."""

import math

import numpy as np
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter
from workloads import MOTION, PROCESS_COV, RADAR_VAR, SENSOR_VAR, START, drift, sensor

# Transition, observation, start, Q and R.
MODELS = {
    "radar": (
        lambda x, dt, k: MOTION @ x,
        lambda x, k: (math.hypot(x[0], x[1]), math.atan2(x[1], x[0])),
        START,
        PROCESS_COV,
        np.diag(RADAR_VAR),
    ),
    "synthetic": (
        lambda x, dt, k: drift(np, x, k) + 1.5,
        lambda x, k: sensor(np, x, k),
        np.ones(1),
        np.array([[0.75]]),
        np.array([[SENSOR_VAR]]),
    ),
}


def prepare(job, y):
    move, see, start, process_cov, sensor_cov = MODELS[job.model]

    def means(series):
        points = MerweScaledSigmaPoints(len(start), alpha=1, beta=2, kappa=0)
        ukf = UnscentedKalmanFilter(len(start), len(sensor_cov), 1, see, move, points)
        # Its Cholesky factor needs a start that is not quite certain.
        ukf.x, ukf.P, ukf.Q, ukf.R = start, 1e-12 * np.eye(len(start)), process_cov, sensor_cov
        for k, reading in enumerate(series, 1):
            ukf.predict(k=k)
            ukf.update(reading, k=k)
            yield ukf.x

    return lambda seed: np.array([list(means(series)) for series in y])
