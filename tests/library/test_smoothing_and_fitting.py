import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import upf
from upf import Gaussian, Linear, models

POSITIVE = {"q": (0, None), "r": (0, None)}


@pytest.mark.parametrize(
    "make", [lambda m: upf.UPF(m, 2000), lambda m: upf.GridFilter(m, np.linspace(-12, 12, 241))]
)
def test_backward_sampling_matches_the_rts_smoother(walk, make):
    model = walk(transition=Linear(0.9, lambda u: Gaussian(u.push, std=1)))
    inputs, y = {"push": [0, 2, -2, 0]}, np.array([[1, np.nan, 0, -2], [0, 3, 1, 1]])[:, :, None]
    exact = upf.smooth(upf.KF(model).run(y, inputs))
    smoothed = upf.smooth(make(model).run(y, inputs, seed=0), paths=2000, seed=0)
    assert smoothed.paths.shape == (2, 2000, 4, 1)
    assert_allclose(smoothed.mean, exact.mean, atol=0.12)
    assert_allclose(smoothed.cov, exact.cov, rtol=0.2)
    assert_allclose(smoothed.interval(), exact.interval(), atol=0.25)


def test_backward_sampling_says_when_the_transition_has_no_density(cart):
    with pytest.raises(upf.ModelError, match="singular covariance"):
        upf.smooth(upf.PF(cart).run(cart.simulate(3, seed=0)[1], seed=0))


@pytest.mark.parametrize("start", [{"q": 1000, "r": 10_000}, {"q": 1, "r": 1}])
def test_nile_maximum_likelihood(nile, start):
    def build(q, r):
        return upf.KF(models.local_level(q, r, Gaussian(cov=1e14)))

    best = upf.fit(build, start, nile, bounds=POSITIVE)
    assert best.parameters == pytest.approx({"q": 1469.2, "r": 15098.5}, abs=0.2)


@pytest.fixture(scope="module")
def noisy_constant(walk):
    """Independent readings of N(mu, 1 + r), for which the answers are known in closed form."""

    def build(mu, r=1.0):
        return walk(
            transition=Linear(0, Gaussian(mu, std=1)), observation=Linear(1, Gaussian(cov=r))
        )

    return build


@pytest.mark.parametrize("limits", [(None, None), (0, None), (None, 9), (-4, 9)])
def test_fit_gives_the_closed_form_estimate_and_error(noisy_constant, limits):
    y = np.random.default_rng(0).normal(3, 2, size=(40, 5, 1))
    bounds = {"mu": limits, "r": (0, None)}
    best = upf.fit(lambda mu, r: upf.KF(noisy_constant(mu, r)), {"mu": 1, "r": 1}, y, bounds=bounds)
    assert best.parameters == pytest.approx({"mu": y.mean(), "r": y.var() - 1}, rel=1e-4)
    errors = {"mu": y.std() / 200**0.5, "r": y.var() / 10}
    assert best.standard_errors == pytest.approx(errors, rel=1e-2)


def test_fit_with_a_particle_filter(noisy_constant):
    y = np.random.default_rng(0).normal(3, 2**0.5, size=(20, 2, 1))
    best = upf.fit(lambda mu: upf.UPF(noisy_constant(mu), 200), {"mu": 1}, y, seed=0)
    assert best.parameters["mu"] == pytest.approx(y.mean(), abs=0.05)
    assert best.standard_errors is None


def test_fit_names_a_parameter_that_left_its_range(nile):
    with pytest.raises(upf.SettingError, match="bounds="):
        upf.fit(lambda q: upf.KF(models.local_level(q, 1e6)), {"q": 100}, nile)


def test_pmmh_matches_the_exact_posterior_with_few_particles(noisy_constant):
    y = np.array([0.5, 2.0, 1.2])
    chain = upf.pmmh(
        lambda mu: upf.PF(noisy_constant(mu), 10),
        {"mu": 3},
        y,
        log_prior=lambda mu: -0.5 * mu**2,
        bounds={"mu": (0, None)},
        samples=5000,
        seed=0,
    )
    variance = 1 / (1 + 3 / 2)
    centre = variance * y.sum() / 2
    exact = stats.truncnorm(-centre / variance**0.5, np.inf, centre, variance**0.5)
    batches = chain.samples.mu.to_numpy().reshape(20, -1).mean(axis=1)
    assert abs(batches.mean() - exact.mean()) < 4 * stats.sem(batches) < 0.12
    assert chain.samples.mu.std() == pytest.approx(exact.std(), rel=0.12)
    assert 0.1 < chain.acceptance < 0.7
