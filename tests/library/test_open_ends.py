"""A user's own parts, written with public names alone, against the Kalman filter."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import upf
from upf import Gaussian, Linear

Y = np.array([[0.9, 2.5], [np.nan, 2.0], [np.nan, np.nan], [2.0, 1.0]])


def cubature(fn, mean, root, angles):
    k = root.shape[1]
    values = fn(mean[:, None] + k**0.5 * np.concatenate([root, -root], axis=1))
    centre, plus, minus = values.mean(axis=1), values[:, :k], values[:, k:]
    bend = ((plus + minus) / 2 - centre[:, None]) / k**0.5
    return upf.Moments(centre, (plus - minus) / (2 * k**0.5), bend, bend[:, :0])


def by_inverse_cdf(weights, rng):
    return [np.searchsorted(w.cumsum()[:-1], rng.random(len(w))) for w in weights]


def wide_noise(x, y, u, rng):
    z = rng.normal(0.3, 1.5, (1, x.shape[1]))
    return z, stats.norm.logpdf(z, 0.3, 1.5)


def ensemble_kalman_filter():
    text = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text("utf-8")
    names = {}
    exec(re.search(r"## Add a filter.*?```python\n(.*?)```", text, re.S)[1], names)
    return names["EnKF"]


OWN = {
    "transform": lambda m: upf.GaussianFilter(m, cubature),
    "transform in a proposal": lambda m: upf.PF(m, 2000, upf.KalmanProposal(cubature, passes=2)),
    "resampling": lambda m: upf.PF(m, 2000, resampling=by_inverse_cdf),
    "noise proposal": lambda m: upf.PF(m, 2000, upf.NoiseProposal(wide_noise)),
    "filter": lambda m: ensemble_kalman_filter()(m),
}
each_part = pytest.mark.parametrize("part", OWN)


@each_part
def test_runs_streams_and_compares(cart, part):
    each, exact = OWN[part](cart), upf.KF(cart).run(Y)
    many = each.run(np.tile(Y, (30, 1, 1)), seed=0)
    for name in ("mean", "forecast", "log_likelihood"):
        found = getattr(many, name)
        assert (abs(found.mean(0) - getattr(exact, name)) < 5 * found.std(0) / 30**0.5 + 1e-9).all()
    stream = each.stream(seed=0)
    assert_array_equal([stream.update(row).mean for row in Y], each.run(Y, seed=0).mean)
    assert upf.compare([each], exact.mean, Y, seed=0).rmse[0] < 0.1


@pytest.mark.parametrize("part", OWN)
def test_smooths(walk, part):
    y = [1.0, np.nan, 3.0, 2.0]
    smoothed = upf.smooth(OWN[part](walk()).run(y, seed=0), paths=2000, seed=0)
    assert_allclose(smoothed.mean, upf.smooth(upf.KF(walk()).run(y)).mean, atol=0.15)


class ScalarKalman(upf.Filter):
    """The unit random walk's filter, in closed form."""

    def predict(self, belief, runs, u, rng):
        mean, root = belief or (np.zeros((1, runs)), np.ones((1, 1, runs)))
        return mean, root**2 + 1

    def forecast(self, prediction, u, rng):
        return prediction[0], prediction[1] + 1

    def update(self, prediction, y, u, rng):
        mean, P = prediction
        posterior = upf.GaussianBelief(mean + (P / (P + 1))[0] * (y - mean), np.sqrt(P / (P + 1)))
        return posterior, stats.norm.logpdf(y, mean, np.sqrt(P[0] + 1))[0]


class ScalarSmoother(ScalarKalman):
    def backward(self, belief, later, u, rng):
        P = belief.root**2
        G = P / (P + 1)
        mean = belief.mean + G[0] * (later.mean - belief.mean)
        return upf.GaussianBelief(mean, np.sqrt(P + G**2 * (later.root**2 - P - 1)))


def test_a_backward_step_gives_a_smoother(walk):
    y = walk().simulate(5, runs=3, seed=0)[1]
    ours, exact = (upf.smooth(kind(walk()).run(y)) for kind in (ScalarSmoother, upf.KF))
    assert_allclose(ours.mean, exact.mean)
    assert_allclose(ours.cov, exact.cov)
    with pytest.raises(upf.SettingError, match="ScalarKalman must define backward"):
        upf.smooth(ScalarKalman(walk()).run(y))


@pytest.mark.parametrize("scheme", [lambda w, rng: w, lambda w, rng: np.full(w.shape, 50)])
def test_a_scheme_that_returns_no_indices_is_refused(walk, scheme):
    with pytest.raises(upf.SettingError, match="a parent from 0 to 49"):
        upf.PF(walk(), 50, resampling=scheme, ess_threshold=1).run([1.0, 2.0])


def test_a_transform_must_be_one(walk):
    with pytest.raises(upf.SettingError, match="transform must be"):
        upf.GaussianFilter(walk(transition=Linear(1, Gaussian(std=1))), upf.Unscented)


@pytest.mark.parametrize("kind", [upf.PF, upf.UPF])
def test_a_particle_filters_subclass_takes_its_own_step_with_no_count(walk, kind):
    class Blind(kind):
        def advance(self, carried, y, u, rng):
            return super().advance(carried, y * np.nan, u, rng)

    assert Blind(walk()).log_likelihood(np.ones(5), seed=0) == pytest.approx(0, abs=0.05)


def test_a_gaussian_filters_subclass_may_change_the_belief_that_it_is_given(walk):
    class Fading(upf.UKF):
        def predict(self, belief, runs, u, rng):
            if belief:
                belief.root[...] *= 1.5
            return super().predict(belief, runs, u, rng)

    stream = Fading(walk()).stream()
    expected = [stream.update(1).cov for _ in range(9)]
    np.testing.assert_allclose(Fading(walk()).run(np.ones(9)).cov, expected)
