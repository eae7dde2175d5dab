from types import SimpleNamespace

import numpy as np
import pytest

import upf
from upf.finance import STRIKES, black_scholes, option_model, simulate_market

SENSOR = option_model().observation


@pytest.mark.parametrize("moneyness", [0.9, 1.2])
def test_the_jacobian_is_the_derivative_on_both_sides_of_zero(moneyness):
    u = SimpleNamespace(moneyness=moneyness, maturity=0.5)
    x = np.array([[0.01, -0.2, 0.3, 0.01, 0.01], [0.2, 0.4, -0.4, -0.1, 0]])
    steps = 1e-6 * np.eye(2)[:, :, None]
    slopes = [(SENSOR.fn(x + step, u) - SENSOR.fn(x - step, u)) / 2e-6 for step in steps]
    np.testing.assert_allclose(SENSOR.jacobian(x, u), np.stack(slopes, axis=1), atol=1e-7)


def test_prices_rise_with_sigma_through_zero_and_keep_parity():
    x = np.array([np.full(41, 0.02), np.linspace(-1, 1, 41)])
    call, put = SENSOR.fn(x, SimpleNamespace(moneyness=1.02, maturity=0.5))
    assert (np.diff(call) > 0).all()
    np.testing.assert_allclose(call - put, 1.02 - np.exp(-0.01))


@pytest.mark.parametrize("make", [upf.EKF, upf.UKF, upf.UPF])
def test_filters_find_the_truth_from_a_start_below_zero(make):
    market = simulate_market(3225, seed=1).days(1, 100)
    result = make(option_model(start=(0.01, -0.1))).run(market.y, market.inputs, 0, warn=False)
    assert result.errors(market.truth)[30:, 1].std() < 0.01
    assert abs(result.errors(market.truth)[30:, 1].mean()) < 0.01


def test_simulated_strikes_share_the_truth_and_have_their_own_noise_of_the_stated_size():
    markets, noises = [simulate_market(strike, seed=0) for strike in STRIKES], []
    for market in markets:
        assert market.truth.equals(markets[0].truth)
        spot, left = market.inputs.to_numpy().T
        exact = black_scholes(spot, 1, market.truth["r"], market.truth["sigma"], left)
        noises.extend((market.y.to_numpy().T - exact) / 1e-5**0.5)
    np.testing.assert_allclose(np.cov(noises), np.eye(10), atol=5 * (2 / 222) ** 0.5)


def test_days_are_counted_from_one_and_checked():
    market = simulate_market(seed=0)
    assert market.days(2, 204).inputs["maturity"].iloc[[0, -1]].tolist() == [222 / 260, 20 / 260]
    with pytest.raises(upf.SettingError, match="1 to 222"):
        market.days(0, 204)
