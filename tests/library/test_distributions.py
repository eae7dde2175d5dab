import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import upf
from upf import Categorical, Gamma, Gaussian, Joint, StudentT, Uniform

COV = np.array([[2.0, 0.6], [0.6, 1.0]])
PAIRS = {
    "gaussian": (Gaussian([1, -2], cov=COV), stats.multivariate_normal([1, -2], COV)),
    "gaussian std": (Gaussian(3, std=2), stats.norm(3, 2)),
    "gamma rate": (Gamma(3, rate=2), stats.gamma(3, scale=0.5)),
    "gamma scale": (Gamma(0.7, scale=2), stats.gamma(0.7, scale=2)),
    "t scale": (StudentT(7, 1, scale=2), stats.t(7, 1, 2)),
    "t cov": (StudentT(8, cov=COV), stats.multivariate_t(shape=COV * 6 / 8, df=8)),
    "uniform": (Uniform(-1, 3), stats.uniform(-1, 4)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_density_and_draws_match_scipy(name):
    ours, theirs = PAIRS[name]
    x = ours.sample(20_000, seed=0)
    assert_allclose(ours.logpdf(x), theirs.logpdf(x.T).ravel(), atol=1e-7)
    outside = theirs.rvs(20_000, random_state=1).reshape(20_000, -1)
    assert stats.ks_2samp(x.sum(axis=0), outside.sum(axis=1)).pvalue > 1e-4
    assert_allclose(np.cov(x), ours.cov.squeeze(), rtol=0.12)
    assert_allclose(x.mean(axis=1), ours.mean, atol=0.06)


def test_cauchy_noise_has_a_density_but_no_covariance():
    cauchy = StudentT(1, scale=2)
    assert_allclose(cauchy.logpdf([0, 50]), stats.cauchy(0, 2).logpdf([0, 50]))
    with pytest.raises(upf.ModelError, match="no covariance"):
        _ = cauchy.cov


def test_density_is_zero_outside_the_support():
    assert Gamma(3, rate=2).logpdf(-0.1) == Uniform().logpdf(1.1) == -np.inf
    assert Categorical([0.5, 0.5]).logpdf(2) == -np.inf


@pytest.mark.parametrize("cov", [[[1, 1], [1, 1]], [[0, 0], [0, 0]], [[1e-20, 0], [0, 1e20]]])
def test_singular_and_lopsided_covariances_are_kept_exactly(cov):
    assert_allclose(Gaussian(cov=cov).cov, cov, rtol=1e-12)


def test_joint_stacks_independent_parts():
    joint = Joint(Gaussian(1, std=2), Categorical([0.2, 0.8]))
    assert_allclose(joint.logpdf([0.5, 1]), stats.norm(1, 2).logpdf(0.5) + np.log(0.8))
    assert_allclose(joint.cov, np.diag([4, 0.16]))
    assert_allclose(joint.sample(20_000, seed=0).mean(axis=1), [1, 0.8], atol=0.06)


def test_leaving_a_sensor_out_gives_the_marginal():
    second = np.array([False, True])
    assert_allclose(
        StudentT(4, scale=[1, 3]).marginal(second).logpdf(2), stats.t(4, 0, 3).logpdf(2)
    )
    joint = Joint(Gaussian(std=1), Uniform([0, 0], [2, 4]))
    assert_allclose(joint.marginal(np.array([False, False, True])).logpdf(3), np.log(1 / 4))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Gaussian(0, 1), "Name the spread"),
        (lambda: Gaussian(0), "exactly one of cov=, std="),
        (lambda: Gaussian(cov=1, std=1), "exactly one"),
        (lambda: Gaussian(cov=[[1, 2], [2, 1]]), "positive semi-definite"),
        (lambda: Gaussian(cov=[[1e9, 0], [0, -1e-9]]), "positive semi-definite"),
        (lambda: Gaussian(cov=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian(cov=[[1, 0, 0], [0, 1, 0]]), "square"),
        (lambda: Gaussian(std=-1), "negative"),
        (lambda: Gaussian(std=np.nan), "finite"),
        (lambda: Gaussian([0, 0, 0], std=[1, 1]), "3 entries"),
        (lambda: Gamma(3), "exactly one of rate=, scale="),
        (lambda: Gamma(-3, rate=1), "positive"),
        (lambda: StudentT(2, std=1), "infinite"),
        (lambda: Uniform(1, 0), "greater high"),
        (lambda: Categorical([0.5, 0.6]), "sum to 1"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises(upf.SettingError, match=cause):
        make()


def test_long_gaussian_samples_are_normal_and_independent():
    z = Gaussian(std=[1, 1]).sample(500_001, seed=0).ravel()
    assert stats.kstest(z, "norm").pvalue > 1e-4
    assert stats.binomtest(int((abs(z) > 3.5).sum()), len(z), 2 * stats.norm.sf(3.5)).pvalue > 1e-4
    # The Box-Muller transform makes draws in pairs, which must not show at any distance.
    for values in (z, z**2 - 1):
        spectrum = abs(np.fft.rfft(values)) ** 2
        correlations = np.fft.irfft(spectrum)[1:] / (values @ values)
        assert abs(correlations).max() < 6 / np.sqrt(len(z))


@pytest.mark.parametrize("shape", [1, 2, 3, 4, 4.5])
@pytest.mark.parametrize("count", [4095, 200_001])
def test_gamma_draws_follow_the_distribution_in_any_number(shape, count):
    (draws,) = upf.Gamma(shape, rate=2).sample(count, seed=0)
    assert stats.kstest(draws, stats.gamma(shape, scale=0.5).cdf).pvalue > 1e-4
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < 4.5 / count**0.5
