import numpy as np
import pytest

import upf
from upf.replication import AugmentedUKF, CarriedPF
from upf.replication.parts import Floored

FULL_RANK, RANK_ONE = [[1, 0.2], [0.2, 1]], [[0.25, 0.5], [0.5, 1]]


def linear_model(process_cov, initial_var=1):
    return upf.Model(
        upf.Gaussian(cov=[initial_var] * 2),
        upf.Linear([[1, 1], [0, 0.9]], upf.Gaussian([0.1, 0.2], cov=process_cov)),
        upf.Linear([[1, 0]], upf.Gaussian(0.3, cov=2)),
    )


def textbook_ukf(f, h, y, mean, var, q, r, alpha, beta, kappa):
    """All seven sigma points of a scalar model, with the usual weighted sums."""
    scale = alpha**2 * (3 + kappa)
    for_mean = np.r_[1 - 3 / scale, np.full(6, 0.5 / scale)]
    for_cov = for_mean + np.eye(7)[0] * (1 - alpha**2 + beta)
    for k, reading in enumerate(y, 1):
        steps = np.diag(np.sqrt(scale * np.array([var, q, r])))
        x, v, n = np.hstack([np.zeros((3, 1)), steps, -steps])
        moved = f(mean + x, k) + v
        seen = h(moved) + n
        dx, dy = moved - for_mean @ moved, seen - for_mean @ seen
        gain = for_cov @ (dx * dy) / (for_cov @ dy**2)
        mean = for_mean @ moved + gain * (reading - for_mean @ seen)
        var = for_cov @ dx**2 - gain**2 * (for_cov @ dy**2)
        yield mean, var


@pytest.mark.parametrize("settings", [(1, 0, 2), (1, 2, 1), (0.6, 2, 0)])
def test_the_augmented_ukf_is_the_textbook_one(settings):
    model = upf.models.growth()
    _, y = model.simulate(8, seed=0)

    def f(x, k):
        return x / 2 + 25 * x / (1 + x**2) + 8 * np.cos(1.2 * k)

    expected = list(textbook_ukf(f, lambda x: x**2 / 20, y[:, 0], 0, 5, 10, 1, *settings))
    result = AugmentedUKF(model, *settings).run(y, warn=False)
    np.testing.assert_allclose(np.c_[result.mean, result.cov[:, 0]], expected, rtol=1e-7)


@pytest.mark.parametrize("process_cov", [FULL_RANK, RANK_ONE])
def test_the_augmented_ukf_is_exact_on_a_linear_model(process_cov):
    model = linear_model(process_cov)
    _, y = model.simulate(10, runs=3, seed=0)
    ours, exact = AugmentedUKF(model).run(y), upf.KF(model).run(y)
    np.testing.assert_allclose(ours.mean, exact.mean, atol=1e-10)
    np.testing.assert_allclose(ours.log_likelihood, exact.log_likelihood)


@pytest.mark.parametrize("process_cov", [FULL_RANK, RANK_ONE])
@pytest.mark.parametrize("transform", [upf.Unscented(), upf.Linearised()])
@pytest.mark.parametrize("misguided", [False, True])
def test_carried_covariances_leave_the_weights_exact(process_cov, transform, misguided):
    model, runs = linear_model(process_cov), 30
    _, y = model.simulate(6, seed=0)
    y[2] = np.nan
    guide = linear_model(3 * np.eye(2)) if misguided else None
    ours = CarriedPF(model, 2000, transform, guide).run(np.tile(y, (runs, 1, 1)), seed=0)
    exact = upf.KF(model).run(y)
    for name in ("mean", "forecast", "log_likelihood"):
        gaps = getattr(ours, name) - getattr(exact, name)
        assert (np.abs(gaps.mean(axis=0)) < 5 * gaps.std(axis=0) / np.sqrt(runs)).all(), name


def test_with_nothing_carried_a_linear_model_gets_the_optimal_proposal():
    model = linear_model(FULL_RANK, initial_var=0)
    assert CarriedPF(model, 50, carry=False).run([1.0], seed=0).ess[0] == pytest.approx(50)


def test_a_carried_covariance_widens_the_proposal_and_costs_sample_size():
    model = upf.models.local_level(0.01, 1, upf.Gaussian(cov=1))
    _, y = model.simulate(30, seed=0)
    carried, fresh = (CarriedPF(model, carry=c).run(y, seed=0).ess.mean() for c in (True, False))
    assert carried < 0.7 * fresh


def test_the_carried_filter_follows_a_bearing_across_the_cut():
    model = upf.models.range_bearing(start_std=(2, 2, 1, 1))
    x, y = model.simulate(30, seed=0)
    assert np.ptp(y[:, 1]) > 6
    assert CarriedPF(model, 1000).run(y, seed=0, warn=False).rmse(x) < 5


def test_what_the_carried_filter_cannot_do_is_refused():
    with pytest.raises(upf.ModelError, match="Additive observation"):
        CarriedPF(upf.models.stochastic_volatility())
    with pytest.raises(upf.SettingError, match="transform"):
        CarriedPF(upf.models.growth(), 10, "ukf")
    with pytest.raises(upf.SettingError, match="guide has 2 states"):
        CarriedPF(upf.models.growth(), guide=linear_model(FULL_RANK))
    with pytest.raises(upf.SettingError, match="full rank"):
        CarriedPF(linear_model(RANK_ONE, initial_var=0)).run([1.0], seed=0)


def test_the_floor_is_added_to_the_scaled_kernel():
    z = np.linspace(-30, 30, 601)
    log_density = Floored(upf.Gaussian(std=0.1), scale=10).logpdf(0.1 * z)
    expected = np.log(10 * np.exp(-(z**2) / 2) + 1e-99) - 0.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(log_density, expected)
