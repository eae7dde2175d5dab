"""Models that a line through the sigma points misjudges, against a grid or a very large filter."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import upf
from upf import Additive, Gaussian, Linear, Model, NonAdditive
from upf.problems import distance

SENSORS = {
    "kink": abs,
    "saturating": lambda x: x.clip(-1.5, 1.5),
    "sine": np.sin,
    "sawtooth": lambda x: (x + 2) % 4,
    "dead zone": lambda x: np.sign(x) * np.maximum(abs(x) - 1, 0),
}
MOTIONS = {"pulled": lambda x: 1 + x / 2, "two wells": lambda x: x / 2 + 1.2 * np.tanh(2 * x)}
# With no count points come first. With one, there are only kernels.
either_filter = pytest.mark.parametrize("particles", [None, 4096])


def assert_close(model, particles, y, exact):
    result = upf.UPF(model, particles).run(y, seed=0, warn=False)
    assert distance(result.mean, (exact.mean, exact.std)) < 0.1
    assert abs(result.log_likelihood - exact.log_likelihood) < 0.5


def brute_force(model, y):
    return upf.PF(model, 300_000).run(y, seed=1, warn=False)


@either_filter
@pytest.mark.parametrize(("sensor", "motion"), list(product(SENSORS, MOTIONS)))
def test_a_sensor_that_is_straight_only_near_the_prediction(sensor, motion, particles):
    model = Model(
        Gaussian(2, std=0.5),
        Additive(lambda x, u: MOTIONS[motion](x), Gaussian(std=1)),
        Additive(lambda x, u: SENSORS[sensor](x), Gaussian(std=0.05)),
    )
    y = model.simulate(15, seed=0)[1]
    exact = upf.GridFilter(model, np.linspace(-8, 10, 1201)).run(y, warn=False)
    assert_close(model, particles, y, exact)


@either_filter
@pytest.mark.parametrize("sharpness", [0.1, 0.03, 0.003])
def test_a_second_mode_beyond_the_sigma_points_gets_its_share(sharpness, particles):
    size = Additive(lambda x, u: abs(x), Gaussian(std=sharpness))
    model = Model(Gaussian(2, std=0), Linear(1, Gaussian(std=1)), size)
    for seed in range(3):
        result = upf.UPF(model, particles).run([0.5], seed=seed, warn=False)
        # The prior's densities at -0.5 and 0.5 are as 1 to e².
        assert result.expect(lambda x: x < 0).item() == pytest.approx(1 / (1 + np.e**2), abs=0.02)


@either_filter
def test_an_angle_may_have_turned_either_way_round(particles):
    turning = Additive(lambda x, u: (x[0] + x[1], x[1]), Gaussian(std=[0.05, 0.05]))
    names = {"states": ["angle", "rate"], "observations": ["dial"], "angles": ["angle", "dial"]}
    model = Model(Gaussian(std=[0.1, 1.8]), turning, Linear([1, 0], Gaussian(std=0.05)), **names)
    y = [2.5, -1.28, 1.22]
    assert_close(model, particles, y, brute_force(model, y))


@either_filter
def test_a_product_of_noises_which_no_sigma_point_sees(particles):
    motion = NonAdditive(lambda x, u, v: x / 2 + v[0] * v[1] + v[2], Gaussian(std=[1, 1, 1]))
    model = Model(Gaussian(1, std=0.1), motion, Linear(1, Gaussian(std=0.05)))
    y = model.simulate(20, seed=1)[1]
    assert_close(model, particles, y, brute_force(model, y))


@either_filter
def test_process_noise_with_too_many_values_to_list(particles):
    model = Model(Gaussian(std=1), Linear(0.8, stats.poisson(2)), Linear(1, Gaussian(std=0.15)))
    y = model.simulate(8, seed=1)[1]
    assert_close(model, particles, y, brute_force(model, y))


def bias(model, y, particles=None):
    """The default's error at each step, in posterior standard deviations, averaged over seeds."""
    exact = brute_force(model, y)
    means = [upf.UPF(model, particles).run(y, seed=seed, warn=False).mean for seed in range(6)]
    return abs(np.mean(means, axis=0) - exact.mean) / exact.std


def test_heavy_tails_survive_a_saturated_sensor():
    folding = Additive(lambda x, u: 1.5 - 0.9 * abs(x), upf.StudentT(3, scale=2))
    saturating = Additive(lambda x, u: np.tanh(x), Gaussian(std=0.05))
    assert bias(Model(Gaussian(std=0.1), folding, saturating), -np.ones(5)).mean() < 0.1


def test_a_state_that_shrinks_without_noise_is_as_slow_as_a_constant():
    settling = Additive(lambda x, u: 0.9 * x + 0.1, Gaussian(std=[0.01, 0.01]))
    bearing = Additive(lambda x, u: np.arctan2(x[1], x[0]), Gaussian(std=0.05))
    model = Model(Gaussian([1, 1], std=6), settling, bearing, observations=["b"], angles=["b"])
    y = [-2.36, -2.32, -2.28, -2.32, -2.23, -2.12, -2.18, -2.02, -0.35, 0.47]
    assert bias(model, y).max() < 0.35


@either_filter
def test_a_sensor_that_is_a_table_and_so_has_no_slope(particles):
    table = np.array([0, 3, 1, 4, 1, 5, 9, 2, 6, 5.0])
    lookup = Additive(lambda x, u: table[x.clip(0, 9).astype(int)], Gaussian(std=0.3))
    model = Model(Gaussian(5.5, std=0.05), Linear(1, Gaussian(std=0.2)), lookup)
    y = [5, 5, 5, 9, 9, 5]
    assert_close(model, particles, y, brute_force(model, y))


def test_a_rippled_sensor_keeps_the_modes_beside_the_one_that_a_fit_settles_on():
    rippled = Additive(lambda x, u: x + 0.3 * np.sin(5 * x), Gaussian(std=0.3))
    model = Model(Gaussian(1, std=4), Linear(1.1, Gaussian(0.1, std=0.003)), rippled)
    assert bias(model, [8.61], 8192).max() < 0.1
