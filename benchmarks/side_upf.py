"""Our side, through the public API with every check on."""

from functools import partial

import numpy as np
from workloads import (
    DRAWS,
    MOTION,
    PATHS,
    PRIOR,
    PROCESS_COV,
    RADAR_VAR,
    START,
    SYNTHETIC_DEFENSIVE,
)

import upf
from upf import Additive, Gaussian, Linear, Model, datasets, models
from upf.problems import PROBLEMS

TRACKER = Model(
    Gaussian(std=np.ones(4)),
    Linear(MOTION, Gaussian(cov=PROCESS_COV)),
    Linear(np.eye(2, 4), Gaussian(std=[1, 1])),
)


def poisson(x, u):
    from scipy import stats

    return stats.poisson(np.exp(1 + x[0]))


MODELS = {
    "synthetic": models.synthetic(),
    "volatility": models.stochastic_volatility(),
    "radar": Model(
        Gaussian(START, std=0),
        Linear(MOTION, Gaussian(cov=PROCESS_COV)),
        Additive(models.range_bearing().observation.fn, Gaussian(cov=RADAR_VAR)),
    ),
    "tracker": TRACKER,
    "tracker with gaps": TRACKER,
    "level": models.local_level(1, 4),
    "counts": Model(
        Gaussian(std=1),
        upf.Sampler(lambda x, u, rng: 0.9 * x + 0.3 * rng.standard_normal(x.shape)),
        upf.Conditional(poisson),
    ),
}


def solving(job, y):
    """Twelve series in one batch. The robot's each have inputs of their own, so go one by one."""
    model = datasets.robot_model() if job.model == "robot" else PROBLEMS[job.model].model
    count, linear_sensor = job.particles or None, job.model == "lorenz"
    chosen = {
        "bootstrap": upf.PF(model, count),
        "unscented": upf.UPF(model, count, 1, 0 if linear_sensor else 0.1, ess_threshold=0.5),
        "iterated": upf.UPF(model, count, passes=5),
        # The search doubles a count, which here stands for the inverse square of the tolerance.
        "tolerance": upf.UPF(model, tolerance=(count or 1) ** -0.5),
    }.get(job.method, upf.UPF(model, count))
    if job.method == "grid":
        chosen = upf.GridFilter(model, np.linspace(-35, 35, count))
    run = partial(chosen.run, warn=False, progress=False, on_failure="record")
    if job.model == "robot":
        inputs = [
            {"dt": s[:, 1], "distance": s[:, 2], "turn": s[:, 3], "beacon": s[:, 4:]} for s in y
        ]
        return lambda seed: [run(s[:, 0], u, seed).mean for s, u in zip(y, inputs, strict=True)]
    if job.method.endswith("one by one"):
        return lambda seed: [run(series, seed=seed).mean for series in y]
    return lambda seed: run(y, seed=seed).mean


def kalman(model, job, y, seed):
    result = upf.KF(model).run(y)
    return (upf.smooth(result) if job.method == "rts" else result).mean


def stream(model, job, y, seed):
    running = upf.UKF(model).stream()
    return [running.update(reading).mean for reading in y]


def fit(model, job, y, seed):
    start, positive = {"q": 2, "r": 2}, {"q": (0, None), "r": (0, None)}
    best = upf.fit(lambda q, r: upf.KF(models.local_level(q, r)), start, y, bounds=positive)
    return list(best.parameters.values())


def smooth(model, job, y, seed):
    result = upf.PF(model, job.particles).run(y, seed=seed, warn=False)
    return upf.smooth(result, PATHS, seed).mean[:, 0]


def pmmh(model, job, y, seed):
    def build(mu, sigma):
        return upf.PF(models.stochastic_volatility(mu, sigma=sigma), job.particles)

    start, flat = {"mu": -1, "sigma": 0.3}, lambda mu, sigma: 0
    return upf.pmmh(build, start, y, log_prior=flat, samples=DRAWS, bounds=PRIOR, seed=seed).samples


ON_ONE_SERIES = {
    "kf": kalman,
    "rts": kalman,
    "stream": stream,
    "fit": fit,
    "smooth": smooth,
    "pmmh": pmmh,
}


def prepare(job, y):
    if job.method in ON_ONE_SERIES:
        return lambda seed: [ON_ONE_SERIES[job.method](MODELS[job.model], job, y[0], seed)]
    if job.model not in MODELS:
        return solving(job, y)
    model, synthetic = MODELS[job.model], job.model == "synthetic"
    threshold, share = (1, SYNTHETIC_DEFENSIVE) if synthetic else (0.5, 0)
    chosen = {
        "ukf": upf.UKF(model),
        "bootstrap": upf.PF(model, job.particles, ess_threshold=threshold),
        "unscented": upf.UPF(model, job.particles, 1, share, ess_threshold=threshold),
        "iterated": upf.UPF(model, job.particles, passes=5),
        "default": upf.UPF(model, job.particles),
    }[job.method]
    if synthetic or job.method == "ukf":
        return lambda seed: chosen.run(y, seed=seed, warn=False, progress=False).mean
    return lambda seed: chosen.log_likelihood(y, seed=seed, progress=False)
