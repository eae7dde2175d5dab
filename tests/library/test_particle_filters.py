import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import upf
from upf import (
    PF,
    UPF,
    Additive,
    Categorical,
    Gamma,
    Gaussian,
    Joint,
    Likelihood,
    Linear,
    Model,
    NonAdditive,
    StudentT,
    models,
)  # fmt: skip

VARIANTS = {
    "bootstrap": PF,
    "never resampled": lambda m, n: PF(m, n, ess_threshold=0),
    "multinomial": lambda m, n: PF(m, n, resampling="multinomial", ess_threshold=1),
    "residual": lambda m, n: PF(m, n, resampling="residual"),
    "stratified": lambda m, n: PF(m, n, resampling="stratified"),
    "moved bootstrap": lambda m, n: PF(m, n, moves=2),
    "ekf": lambda m, n: PF(m, n, proposal="ekf"),
    "safeguarded": lambda m, n: UPF(m, n).unbiased(),
    "safeguarded, never resampled": lambda m, n: UPF(m, n, ess_threshold=0),
    "heavy tails": lambda m, n: UPF(m, n, tails=4, defensive=0),
    "moved": lambda m, n: UPF(m, n, moves=1),
}
each_variant = pytest.mark.parametrize("variant", VARIANTS)


def assert_unbiased(log_estimates, log_truth, bias=0):
    ratios = np.exp(log_estimates - log_truth)
    error = stats.sem(ratios)
    assert error < 0.03, "too noisy to tell"
    assert abs(ratios.mean() - 1) < 4.5 * error + bias


def assert_converges(make, y, exact):
    """Sixteen times the particles should give a quarter of the error."""
    few, many = (make(n).run(np.tile(y, (60, 1, 1)), seed=n, warn=False) for n in (150, 2400))
    coarse, fine = (np.sqrt(((each.mean - exact.mean) ** 2).mean()) for each in (few, many))
    assert 2.7 < coarse / fine < 6
    for name in ("cov", "forecast", "forecast_cov"):
        estimates, truth = getattr(many, name), getattr(exact, name)
        # A weighted variance is biased low by about one part in the ESS.
        allowed = 5 * stats.sem(estimates) + abs(truth) / many.ess.mean(axis=0).min()
        assert (abs(estimates.mean(axis=0) - truth) < allowed).all()


@pytest.fixture(scope="module")
def cart_series():
    return np.array([[0.9, 2.5], [np.nan, 2.0], [np.nan, np.nan], [2.0, 1.0]])


@pytest.fixture(scope="module")
def two_modes(walk):
    model = walk(
        initial=Gaussian(0.3, std=0.7),
        transition=Additive(lambda x, u: 0.8 * x + 0.2, Gaussian(std=1)),
        observation=Additive(lambda x, u: x**2, Gaussian(std=0.4)),
    )
    y = np.array([[1.5], [0.1], [2.5]])
    return model, y, upf.GridFilter(model, np.linspace(-8, 8, 801)).run(y)


@each_variant
def test_converges_to_kalman_at_the_monte_carlo_rate(variant, cart, cart_series):
    exact = upf.KF(cart).run(cart_series)
    assert_converges(lambda n: VARIANTS[variant](cart, n), cart_series, exact)


@each_variant
def test_converges_to_the_grid_filter_with_two_modes(variant, two_modes):
    model, y, exact = two_modes
    assert_converges(lambda n: VARIANTS[variant](model, n), y, exact)


@each_variant
def test_likelihood_estimate_is_unbiased_with_few_particles(variant, two_modes):
    model, y, exact = two_modes
    estimates = VARIANTS[variant](model, 12).log_likelihood(np.tile(y, (12_000, 1, 1)), seed=0)
    assert_unbiased(estimates, exact.log_likelihood)


def test_the_plain_proposal_is_optimal_on_a_linear_model(cart, cart_series):
    result = UPF(cart, 20, passes=1, defensive=0).run(cart_series[:1], seed=0)
    assert_allclose(result.ess, 20)
    assert_allclose(result.log_likelihood, upf.KF(cart).log_likelihood(cart_series[:1]))


def test_a_proposal_of_ones_own(walk):
    def halfway(x, y, u, rng):
        new = rng.normal((x + y) / 2, 0.9)
        return new, stats.norm.logpdf(new, (x + y) / 2, 0.9)

    y = np.array([[1.0], [np.nan], [2.5]])
    assert_converges(lambda n: PF(walk(), n, proposal=halfway), y, upf.KF(walk()).run(y))


def test_a_batch_equals_its_runs_in_distribution(walk, particle_filter):
    y = np.array([[[1.0], [3.0], [2.0]], [[np.nan], [-1.0], [0.0]]])
    each = particle_filter(walk(), 30)
    together = each.run(np.tile(y, (300, 1, 1)), seed=0, warn=False).mean[::2, -1, 0]
    apart = [each.run(y[0], seed=seed, warn=False).mean[-1, 0] for seed in range(300)]
    assert stats.ks_2samp(together, apart).pvalue > 1e-4


GRID_CASES = {
    "gamma": {"transition": Linear(0.5, Gamma(3, rate=2))},
    "heavy process": {"transition": Linear(0.9, StudentT(2, scale=0.5))},
    "heavy sensor": {"observation": Linear(1, StudentT(1, scale=0.3))},
    "state-dependent process": {
        "transition": NonAdditive(
            lambda x, u, v: 0.5 * x + (1 + 0.5 * np.tanh(x)) * v,
            Gaussian(std=1),
            lambda new, x, u: stats.norm.logpdf(new, 0.5 * x, 1 + 0.5 * np.tanh(x)),
        )
    },
    "state-dependent sensor": {"observation": models.stochastic_volatility().observation},
    "log of a positive state": {
        "initial": Gaussian(0.2, std=0),
        "transition": Linear(0.1, Gamma(3, rate=1)),
        "observation": NonAdditive(
            lambda x, u, n: np.log(x) + n,
            Gaussian(std=0.5),
            lambda y, x, u: stats.norm.logpdf(y, np.log(x), 0.5),
        ),
    },
}


@pytest.mark.parametrize("case", GRID_CASES)
def test_other_noise_matches_the_grid_filter(walk, particle_filter, case):
    model, y = walk(**GRID_CASES[case]), np.array([[1.0], [-0.5], [1.5]])
    grid = np.linspace(0.01, 20, 1000) if "positive" in case else np.linspace(-20, 20, 1001)
    exact = upf.GridFilter(model, grid).run(y, seed=0)
    each = particle_filter(model, 1000)
    result, bias = each.run(np.tile(y, (40, 1, 1)), seed=0), each.parts.bias(1000)
    # Kernels may be off by the bias that they declare. Points declare none.
    allowed = 5 * stats.sem(result.mean) + 1e-3 + bias * exact.std
    assert (abs(result.mean.mean(axis=0) - exact.mean) < allowed).all()
    assert_unbiased(result.log_likelihood, exact.log_likelihood, bias)


def test_a_discrete_mode_matches_exact_enumeration(particle_filter):
    def move(x, u, v):
        mode = (x[1] + v[1]) % 2
        return 3 * mode + v[0], mode

    model = Model(
        Joint(Gaussian(std=0), Categorical([0.7, 0.3])),
        NonAdditive(move, Joint(Gaussian(std=1), Categorical([0.9, 0.1]))),
        Linear([1, 0], Gaussian(std=0.5)),
    )
    y, chance, exact = [0.5, 2.0, 1.4, 3.0], np.array([0.7, 0.3]), []
    for reading in y:
        chance = (0.9 * chance + 0.1 * chance[::-1]) * stats.norm.pdf(reading, [0, 3], 1.25**0.5)
        chance /= chance.sum()
        exact.append(chance[1])
    result = particle_filter(model, 40_000).run(y, seed=0)
    assert_allclose(result.expect(lambda x: x[1] == 1)[:, 0], exact, atol=0.025)
    assert_allclose(result.mode()[:, 1], np.round(exact))
    with pytest.raises(upf.ModelError, match="discrete part"):
        upf.UKF(model).run(y)


def test_a_likelihood_can_read_whole_frames(walk):
    def logpdf(frame, x, u):
        assert frame.shape == (2, 3)
        return stats.norm.logpdf(frame.mean(), x[0])

    y = np.array([1.0, np.nan, 2.0])
    frames = y[:, None, None] + np.array([[-1, 0, 1], [2, 0, -2]])
    model = walk(observation=Likelihood(logpdf, shape=(2, 3)))
    result = PF(model, 20_000).run(np.array([frames, -frames]), seed=0)
    exact = upf.KF(walk()).run(y).mean
    assert_allclose(result.mean, [exact, -exact], atol=0.05)
    with pytest.raises(upf.ModelError, match="no forecast"):
        _ = result.forecast
    with pytest.raises(upf.ModelError, match="Use PF"):
        UPF(model, 50, passes=1).run(frames)
    assert_allclose(UPF(model).run(frames, seed=0).mean, exact, atol=0.05)


def test_moves_restore_variety(walk):
    still = walk(transition=Linear(1, Gaussian(std=0)), observation=Linear(1, Gaussian(std=0.3)))

    def distinct(moves):
        result = PF(still, 500, ess_threshold=1, moves=moves).run([1.0, np.nan], seed=0)
        return len(np.unique(result.clouds()[0][1]))

    assert distinct(10) > 2 * distinct(0)
