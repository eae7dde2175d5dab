import numpy as np
import pytest
from numpy.testing import assert_allclose

import upf
from upf import Gaussian, Linear, Model


def assert_equals_kalman(model, grid, y):
    result, exact = upf.GridFilter(model, grid).run(y), upf.KF(model).run(y)
    for name in ("mean", "cov", "forecast", "forecast_cov", "log_likelihood"):
        assert_allclose(getattr(result, name), getattr(exact, name), atol=1e-6)


@pytest.mark.parametrize("start_std", [0, 1])
def test_one_state_equals_kalman(walk, start_std):
    y = np.array([[1, np.nan, 2], [-3, -2, np.nan]])[:, :, None]
    assert_equals_kalman(walk(initial=Gaussian(0.3, std=start_std)), np.linspace(-15, 15, 151), y)


def test_two_states_equal_kalman():
    pair = Gaussian(std=[1, 1])
    model = Model(pair, Linear([[0.5, 0.3], [0, 0.5]], pair), Linear([1, 1], Gaussian(std=1)))
    assert_equals_kalman(model, [np.linspace(-8, 8, 41), np.linspace(-8, 8, 37)], [1.0, -0.5])


@pytest.mark.parametrize(
    ("changes", "y", "cause"),
    [
        ({}, [6.0], "run off the grid"),
        ({"observation": Linear(1, Gaussian(std=0.01))}, [1.0], "narrower than the grid"),
        ({"transition": Linear(1, Gaussian(std=0.01))}, [1.0], "too coarse for the process noise"),
        ({"initial": Gaussian(std=0.01)}, [1.0], "initial distribution"),
    ],
)
def test_a_grid_that_cannot_hold_the_posterior_is_an_error(walk, changes, y, cause):
    with pytest.raises(upf.SettingError, match=cause):
        upf.GridFilter(walk(**changes), np.linspace(-5, 5, 101)).run(y)


def test_an_uneven_grid_is_refused(walk):
    with pytest.raises(upf.SettingError, match="evenly rising"):
        upf.GridFilter(walk(), [0, 1, 3])
