"""What a result must not depend on: the sizes at which the code changes method, or sensor order."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import upf
from upf import Additive, Gaussian, Model, NonAdditive, models
from upf._support import fast
from upf.running import diagnostics, recursion

FILTERS = {
    "EKF": upf.EKF,
    "UKF": upf.UKF,
    "PF": lambda model: upf.PF(model, 300),
    "PF-EKF": lambda model: upf.PF(model, 300, "ekf"),
    "iterated UPF": lambda model: upf.UPF(model, 300, passes=3),
    "UPF": lambda model: upf.UPF(model, 300),
}
MODELS = {
    "radar": models.range_bearing(start_std=[3, 3, 1, 1], sensor_std=[3, 0.01]),
    "growth": models.growth(),
    "volatility": models.stochastic_volatility(),
}
THRESHOLDS = [
    *[(fast, name) for name in ("_FEW", "_LARGE", "_PIECE", "_WORK_FLOATS", "_UNTHREADED")],
    (diagnostics, "_SLAB_FLOATS"),
]
SUMMARIES = ("mean", "cov", "forecast", "forecast_cov", "log_evidence")


def assert_same(one, other):
    for name in SUMMARIES:
        assert_allclose(getattr(one, name), getattr(other, name), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("kind", FILTERS)
@given(
    st.sampled_from(list(MODELS)),
    st.lists(st.sampled_from([1, 37, 10**9]), min_size=len(THRESHOLDS), max_size=len(THRESHOLDS)),
    st.integers(0, 10**6),
)
def test_results_do_not_depend_on_size_thresholds(kind, name, sizes, seed):
    # At a fold, a fit that never settles can turn rounding into another, equally valid, draw.
    assume((kind, name) != ("UPF", "growth"))
    each = FILTERS[kind](MODELS[name])
    y = each.model.simulate(3, runs=2, seed=seed)[1]
    y[0, 1, 0] = np.nan
    usual = each.run(y, seed=seed, warn=False)
    with pytest.MonkeyPatch.context() as patch:
        for (module, threshold), size in zip(THRESHOLDS, sizes, strict=True):
            patch.setattr(module, threshold, max(size, 37) if "PIECE" in threshold else size)
        assert_same(each.run(y, seed=seed, warn=False), usual)


@pytest.mark.parametrize("kind", ["EKF", "UKF"])
def test_gaussian_results_do_not_depend_on_the_size_of_a_block(kind, monkeypatch):
    each = FILTERS[kind](MODELS["radar"])
    y = each.model.simulate(5, runs=40, seed=0)[1]
    usual = each.run(y)
    monkeypatch.setattr(recursion, "_BLOCK_FLOATS", 2000)
    assert_same(each.run(y), usual)


@pytest.mark.parametrize("particles", [10_000, 10_001, 70_000])
def test_a_logpdf_may_write_to_its_y_at_any_size(walk, particles):
    def logpdf(y, x, u):
        y -= x
        return -0.5 * y**2

    model = walk(observation=NonAdditive(lambda x, u, n: x + n, Gaussian(std=1), logpdf))
    found = upf.PF(model, particles).run([1.0, 2.0], seed=0).mean
    assert_allclose(found, upf.KF(walk()).run([1.0, 2.0]).mean, atol=0.05)


@pytest.mark.parametrize("kind", FILTERS)
@given(st.permutations(range(3)), st.integers(0, 10**6))
def test_results_do_not_depend_on_the_order_of_the_sensors(kind, order, seed):
    def sensed(order):
        cov = np.array([[1, 0.3, 0], [0.3, 2, 0.1], [0, 0.1, 0.05]])[np.ix_(order, order)]

        def read(x, u):
            return np.array([x[0] ** 2 / 9, x[0] + x[1], np.arctan2(x[1], x[0] - 9)])[order]

        pair, names = Gaussian(std=[1, 1]), np.array(["square", "sum", "bearing"])[order]
        motion, sensor = upf.Linear(0.9 * np.eye(2), pair), Additive(read, Gaussian(cov=cov))
        return Model(pair, motion, sensor, observations=names.tolist(), angles=["bearing"])

    y = sensed([0, 1, 2]).simulate(4, seed=seed)[1]
    y[1, 0] = y[2, 1:] = np.nan
    usual = FILTERS[kind](sensed([0, 1, 2])).run(y, seed=seed, warn=False)
    shuffled = FILTERS[kind](sensed(order)).run(y[:, order], seed=seed, warn=False)
    for name in ("mean", "cov", "log_evidence"):
        assert_allclose(getattr(shuffled, name), getattr(usual, name), atol=1e-6)
    assert_allclose(shuffled.forecast, usual.forecast[:, order], atol=1e-6)
