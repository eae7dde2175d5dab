"""dynamax's UKF, compiled whole, with runs under vmap."""

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.nonlinear_gaussian_ssm import ParamsNLGSSM, UKFHyperParams, unscented_kalman_filter
from workloads import MOTION, PROCESS_COV, RADAR_VAR, START, radar


def prepare(job, y):
    parameters = ParamsNLGSSM(
        initial_mean=jnp.array(MOTION @ START),
        initial_covariance=jnp.array(PROCESS_COV),
        dynamics_function=lambda x: MOTION @ x,
        dynamics_covariance=jnp.array(PROCESS_COV),
        emission_function=lambda x: radar(jnp, x),
        emission_covariance=jnp.diag(RADAR_VAR),
    )

    def one(series):
        settings, wanted = UKFHyperParams(1.0, 2, 0), ["filtered_means", "filtered_covariances"]
        posterior = unscented_kalman_filter(parameters, series, settings, None, wanted)
        return posterior.filtered_means, posterior.filtered_covariances

    every = jax.jit(jax.vmap(one) if job.runs > 1 else lambda y: one(y[0]))
    on_device = jnp.array(y)
    return lambda seed: np.asarray(every(on_device)[0]).reshape(job.runs, job.steps, -1)
