"""smcx, compiled whole, with runs under vmap."""

import jax
import jax.numpy as jnp
import numpy as np
import smcx
from peer_models import STEPS, start
from workloads import MOTION, PROCESS_COV, RADAR_VAR, START, radar


class Draws:
    def __init__(self, key):
        self.key, self.used = key, 0

    def fresh(self):
        self.used += 1
        return self.key if self.used == 1 else jax.random.fold_in(self.key, self.used)

    def normal(self, *shape):
        return jax.random.normal(self.fresh(), shape)

    def uniform(self):
        return jax.random.uniform(self.fresh())

    def gamma(self, shape):
        # A sum of exponentials, several times faster than JAX's rejection sampler.
        return -jnp.log(jax.random.uniform(self.fresh(), (shape,), minval=1e-100).prod())


def particle_filter(job, key, series):
    """The weight factor rides along in the state, so that each proposal is fitted once."""
    step, synthetic = STEPS[job[:2]], job.model == "synthetic"

    def move(key, state, row):
        return step(jnp, Draws(key), state[0], row[1:], row[0])

    def first(key, count, row):
        def one(keys):
            return move(keys[0], [start(job.model, Draws(keys[1]))], row)

        return jax.vmap(one)(jax.random.split(key, (count, 2)))

    posterior = smcx.bootstrap_filter(
        key,
        first,
        move,
        lambda y, state, row: state[1],
        series,
        job.particles,
        resampling_threshold=1.1 if synthetic else 0.5,
        inputs=jnp.column_stack([jnp.arange(1, len(series) + 1), series]),
        store_history=synthetic,
    )
    if not synthetic:
        return (posterior.marginal_loglik,)
    weighted = jnp.exp(posterior.filtered_log_weights) * posterior.filtered_particles[0]
    return (weighted.sum(axis=1, keepdims=True),)


def ukf(job, key, series):
    process = jnp.array(PROCESS_COV)
    posterior = smcx.unscented_kalman_filter(
        jnp.array(MOTION @ START),
        process,
        lambda x: MOTION @ x,
        process,
        lambda x: radar(jnp, x),
        jnp.diag(RADAR_VAR),
        series,
    )
    return posterior.filtered_means, posterior.filtered_covariances


def prepare(job, y):
    def one(key, series):
        return (ukf if job.method == "ukf" else particle_filter)(job, key, series)

    @jax.jit
    def every(seed, y):
        keys = jax.random.split(jax.random.key(seed), job.runs)
        # Under vmap a conditional resampling would run at every step.
        if job.runs == 1:
            return [part[None] for part in one(keys[0], y[0])]
        return jax.vmap(one)(keys, y)

    on_device = jnp.array(y)
    return lambda seed: np.asarray(every(seed, on_device)[0])
