import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

import upf
from upf import Additive, Gamma, Gaussian, Linear, Model, NonAdditive, models


def test_process_noise_reaches_the_update(walk, gaussian_filter):
    result = gaussian_filter(walk()).run([1])
    assert_allclose([result.mean[0, 0], result.cov[0, 0, 0]], 2 / 3)


def test_an_exact_sensor_leaves_no_variance(walk, gaussian_filter):
    result = gaussian_filter(walk(observation=Linear(1, Gaussian(cov=0)))).run([1, 2])
    assert_allclose(result.mean[:, 0], [1, 2])
    assert_allclose(result.cov, 0, atol=1e-20)


def test_two_exact_sensors_may_agree_but_not_disagree(walk, gaussian_filter):
    twins = gaussian_filter(walk(observation=Linear([[1], [1]], Gaussian(std=[0, 0]))))
    assert_allclose(twins.run([[1, 1]]).mean, 1)
    with pytest.raises(upf.LostTrackError, match="step 2.*probability zero"):
        twins.run([[1, 1], [1, 2]])


def test_a_very_vague_prior_meets_two_sharp_sensors(walk, gaussian_filter):
    sensors = Linear([[1], [1]], Gaussian(std=[1e-2, 1e-2]))
    result = gaussian_filter(walk(initial=Gaussian(cov=1e16), observation=sensors)).run([[1, 1.02]])
    assert_allclose([result.mean[0, 0], result.cov[0, 0, 0]], [1.01, 0.5e-4], rtol=1e-4)


def test_the_true_mean_of_skewed_noise_is_used(walk, gaussian_filter):
    result = gaussian_filter(walk(transition=Linear(1, Gamma(3, rate=2)))).run([np.nan])
    assert_allclose([result.mean[0, 0], result.cov[0, 0, 0]], [1.5, 1.75])


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 3), st.integers(1, 4))
def test_every_form_of_a_linear_model_matches_statsmodels(seed, states, sensors, rank):
    rng = np.random.default_rng(seed)
    f, g = 0.5 * rng.normal(size=(states, states)), rng.normal(size=(states, rank))
    h, b = rng.normal(size=(sensors, states)), rng.normal(size=(sensors, sensors + 2))
    start, q, r = Gaussian(np.ones(states), std=2), Gaussian(cov=g @ g.T), Gaussian(cov=b @ b.T)
    linear = Model(start, Linear(f, q), Linear(h, r))
    additive = Model(
        start, Additive(lambda x, u: f @ x, q), Additive(lambda x, u: h @ x, r, lambda x, u: h)
    )
    general = Model(
        start,
        NonAdditive(lambda x, u, v: f @ x + g @ v, Gaussian(std=np.ones(rank))),
        NonAdditive(lambda x, u, n: h @ x + b @ n, Gaussian(std=np.ones(sensors + 2))),
    )
    y = linear.simulate(8, seed=seed)[1]
    y[rng.random(y.shape) < 0.25] = np.nan

    outside = KalmanSmoother(
        sensors, states, design=h, obs_cov=r.cov, transition=f, selection=np.eye(states),
        state_cov=q.cov, tolerance=0,
    )  # fmt: skip
    outside.bind(y.copy())
    outside.initialize_known(f @ start.mean, f @ start.cov @ f.T + q.cov)
    truth = outside.smooth()
    others = [kind(m) for kind in (upf.EKF, upf.UKF) for m in (linear, additive, general)]
    for each in [upf.KF(linear), *others]:
        result = each.run(y)
        assert_allclose(result.mean, truth.filtered_state.T, atol=1e-6)
        assert_allclose(result.cov, truth.filtered_state_cov.T, atol=1e-6)
        assert_allclose(result.log_likelihood, truth.llf_obs.sum(), atol=1e-6)
        smoothed = upf.smooth(result)
        assert_allclose(smoothed.mean, truth.smoothed_state.T, atol=1e-5)
        assert_allclose(smoothed.cov, truth.smoothed_state_cov.T, atol=1e-5)


@pytest.mark.parametrize("kind", [upf.EKF, upf.UKF])
def test_a_batch_equals_its_runs(kind):
    radar = models.range_bearing()
    y = radar.simulate(12, runs=40, seed=0)[1]
    y[np.random.default_rng(0).random(y.shape) < 0.2] = np.nan
    batch = kind(radar).run(y, warn=False)
    for run in range(0, 40, 9):
        alone = kind(radar).run(y[run], warn=False)
        for name in ("mean", "cov", "forecast", "log_likelihood"):
            assert_allclose(getattr(batch, name)[run], getattr(alone, name), rtol=1e-6, atol=1e-7)


def test_nile_log_likelihood(nile, gaussian_filter):
    model = models.local_level(1469.1, 15099, Gaussian(cov=1e7 - 1469.1))
    assert gaussian_filter(model).log_likelihood(nile) == pytest.approx(-641.5856, abs=5e-5)


@pytest.mark.parametrize(
    ("make", "filtered", "smoothed"),
    [
        (upf.EKF, 0.168308590612, 0.057446),
        (lambda model: upf.UKF(model, alpha=1, beta=0, kappa=1), 0.095243921259, 0.036618),
    ],
)
def test_pendulum_reference_values(pendulum, make, filtered, smoothed):
    x, y = pendulum
    result = make(models.pendulum()).run(y)
    assert result.rmse(x, ["angle"]) == pytest.approx(filtered, abs=1e-8)
    assert upf.smooth(result).rmse(x, ["angle"]) == pytest.approx(smoothed, abs=1e-6)


@pytest.mark.parametrize(
    "jacobian", [lambda x, u: x / 10, lambda x, u: x[0] / 10, lambda x, u: [[x[0] / 10]]]
)
@pytest.mark.parametrize("runs", [None, 3])
def test_a_given_jacobian_agrees_with_the_numerical_one(walk, jacobian, runs):
    def model(jacobian):
        sensor = Additive(lambda x, u: x**2 / 20, Gaussian(std=1), jacobian)
        return walk(initial=Gaussian(9, std=1), observation=sensor)

    y = model(None).simulate(5, runs, seed=0)[1]
    assert_allclose(upf.EKF(model(jacobian)).run(y).mean, upf.EKF(model(None)).run(y).mean)


def test_numerical_derivatives_survive_map_coordinates(walk):
    def near(beacon):
        distance = Additive(lambda x, u: np.hypot(x[0] - beacon, 10), Gaussian(std=0.1))
        return upf.EKF(walk(initial=Gaussian(beacon + 8, std=1), observation=distance)).run(
            [13, 14]
        )

    assert_allclose(near(6e6).mean - 6e6, near(0).mean, atol=1e-5)


def test_a_wide_spread_in_an_angle_is_not_folded_away(walk):
    turning = Additive(lambda x, u: x, Gaussian(std=0.1))
    model = walk(initial=Gaussian(std=3), transition=turning, states=["a"], angles=["a"])
    assert_allclose(upf.UKF(model, kappa=2).run([np.nan]).cov, 9.01)


def test_kf_refuses_a_nonlinear_model():
    with pytest.raises(upf.ModelError, match="KF needs a Linear transition"):
        upf.KF(models.growth())


@pytest.mark.parametrize("kind", [upf.EKF, upf.UKF])
def test_one_run_summarised_in_bulk_is_the_same_as_step_by_step(kind):
    def noise(u):
        return upf.Gaussian(std=[1, 0 if u.k % 100 == 0 else 0.002])

    radar = upf.models.range_bearing()
    sensor = upf.Additive(radar.sensor.fn, noise)
    model = upf.Model(radar.initial, radar.motion, sensor, None, radar.observations, radar.angles)
    y = model.simulate(600, seed=0)[1]
    y[np.random.default_rng(0).random(y.shape) < 0.2] = np.nan
    bulk, plain = (kind(model).run(y, history=history) for history in (False, True))
    for name in ("mean", "cov", "forecast", "forecast_cov", "log_evidence"):
        np.testing.assert_allclose(getattr(bulk, name), getattr(plain, name), 1e-9, 1e-9)
    np.testing.assert_array_equal(*(each.sample_ahead(2, seed=0).states for each in (bulk, plain)))
    np.testing.assert_array_equal(bulk.interval(), plain.interval())
