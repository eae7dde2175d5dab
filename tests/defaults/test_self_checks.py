"""A particle filter meets its tolerance or refuses; with a count, it knows when it is wrong."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import PROBLEMS

import upf
from upf import Gaussian, Linear, Model
from upf.problems import distance

UNIT = Gaussian(std=1)
WALK = Model(UNIT, Linear(1, UNIT), Linear(1, UNIT))
# The second run's reading is far out, so few of a bootstrap filter's particles are near it.
EASY_AND_HARD = np.array([[0.5, 1.0, 0.0], [0.5, 7.5, 6.0], [0.0, 0.0, 0.5]])[:, :, None]


def test_a_smaller_tolerance_gets_more_particles_and_is_met():
    y = WALK.simulate(30, seed=0)[1]
    exact = upf.KF(WALK).run(y)
    loose, tight = (upf.PF(WALK, tolerance=each).run(y, seed=0) for each in (0.07, 0.005))
    assert tight.particles > loose.particles
    for result, tolerance in ((loose, 0.07), (tight, 0.005)):
        true = distance(result.mean, (exact.mean, exact.std))
        claimed = distance(result.mc_error, (0, exact.std))
        assert claimed < tolerance and 0.5 < claimed / true < 2


@pytest.mark.parametrize("history", [False, True])
def test_in_a_batch_only_the_runs_that_need_more_get_more(history):
    result = upf.PF(WALK).run(EASY_AND_HARD, seed=0, history=history)
    exact = upf.KF(WALK).run(EASY_AND_HARD)
    assert result.particles[0] == result.particles[2] < result.particles[1]
    assert_allclose(result.median(), exact.mean, atol=0.2)
    assert_allclose(upf.smooth(result, 1000, seed=0).mean, upf.smooth(exact).mean, atol=0.25)
    points, weights = result.clouds()
    means = np.vecdot(points, weights[:, :, None])
    assert_allclose(means[::2], result.mean[::2])
    assert_allclose(means[1], result.mean[1], atol=0.02)  # Its larger clouds are resampled.
    assert_array_equal(upf.PF(WALK).log_likelihood(EASY_AND_HARD, seed=0), result.log_likelihood)


@pytest.mark.parametrize("kind", [upf.PF, upf.UPF])
def test_the_same_seed_gives_the_same_numbers(kind):
    model = upf.models.growth()
    y = model.simulate(10, seed=0)[1]
    first, again, other = (kind(model).run(y, seed=seed).mean for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_a_filter_that_cannot_get_there_refuses_and_says_where():
    y = np.array([[0.0, 1.0, 0.0], [0.0, 1.0, 40.0]])[:, :, None]
    with pytest.raises(
        upf.UnresolvedError, match=r"step 3 of run 1: 8 independent .* UPF\(model\)"
    ):
        upf.PF(WALK).run(y, seed=0)
    result = upf.PF(WALK).run(y, seed=0, on_failure="record")
    assert list(result.failures) == [1] and np.isnan(result.mean[1, 2])
    assert np.isfinite(result.mean[0]).all()
    assert_allclose(
        upf.UPF(WALK).run(y, warn=False).mean, upf.KF(WALK).run(y, warn=False).mean, atol=1e-9
    )


def test_an_angle_that_is_all_round_the_circle_is_not_refused():
    model = Model(upf.Uniform(-np.pi, np.pi), Linear(1, UNIT), Linear(0, UNIT), "a", angles="a")
    result = upf.UPF(model).run([0.0, 0.0], seed=0)
    assert_allclose(result.std, np.pi / 3**0.5, rtol=0.05)


@pytest.mark.parametrize("tolerance", [0, -1, np.nan, "fine"])
def test_a_bad_tolerance(tolerance):
    with pytest.raises(upf.SettingError, match="tolerance must"):
        upf.UPF(WALK, tolerance=tolerance)


@pytest.mark.parametrize("kind", [upf.PF, upf.UPF])
def test_with_a_count_the_error_is_given_on_request(kind):
    problem = PROBLEMS["growth 1"]
    y = np.array([problem.simulate(seed)[1][:15] for seed in range(12)])
    exact = [problem.exact(problem.model, each) for each in y]
    result = kind(problem.model, 300).run(y, seed=0, warn=False)
    true = np.mean([distance(m, e) for m, e in zip(result.mean, exact, strict=True)])
    claimed = np.mean([distance(m, (0, e[1])) for m, e in zip(result.mc_error, exact, strict=True)])
    assert 0.5 < claimed / true < 2


def test_slow_impoverishment_is_warned_of_although_the_ess_is_healthy():
    model = Model(UNIT, Linear(1, Gaussian(std=1e-4)), Linear(1, Gaussian(std=1)))
    y = 3 + np.random.default_rng(0).normal(size=400)
    with pytest.warns(upf.FilterWarning, match="disagreed"):
        result = upf.PF(model, 500).run(y, seed=0)
    assert np.median(result.ess) > 250
    with pytest.warns(upf.FilterWarning, match="disagreed"):
        stream = upf.PF(model, 500).stream(seed=0)
        assert [stream.update(reading) for reading in y][-1].warning


@pytest.mark.parametrize("runs", [6, pytest.param(24, marks=pytest.mark.full)])
def test_with_a_count_bad_runs_warn_and_good_ones_do_not(runs):
    gaps, warned = [], []
    for name in ["vague linear", "quiet linear", "growth 1", "growth 1e-2", "growth 1e-6"]:
        model, exact = PROBLEMS[name].model, PROBLEMS[name].exact
        y = np.array([PROBLEMS[name].simulate(seed)[1] for seed in range(runs)])
        answers = [exact(model, each) for each in y]
        for each in upf.PF(model, 1000), upf.PF(model, 8000), upf.UPF(model, 256):
            result = each.run(y, seed=0, warn=False)
            gaps += [distance(m, e) for m, e in zip(result.mean, answers, strict=True)]
            warned += list(result.doubtful)
    bad, good = (np.array(warned)[chosen] for chosen in (np.array(gaps) > 1, np.array(gaps) < 0.2))
    print(f"Warned: {bad.sum()} of {len(bad)} bad runs, {good.sum()} of {len(good)} good runs")
    assert min(len(bad), len(good)) > 20 and bad.mean() >= 0.95 and good.mean() < 0.05


def test_a_stream_with_no_count_says_whether_it_meets_the_tolerance():
    stream, exact = upf.PF(WALK).stream(seed=0), upf.KF(WALK).run([0.5, 1.0, 12.0], warn=False)
    for row, reading in enumerate([0.5, 1.0]):
        assert_allclose(stream.forecast().mean, exact.forecast[row], atol=0.05)
        estimate = stream.update(reading)
        assert estimate.warning is None
        assert abs(estimate.mean - exact.mean[row]) < 5 * estimate.mc_error < 0.1
    with pytest.warns(upf.FilterWarning):
        assert "Monte Carlo error is large" in stream.update(12.0).warning


def test_a_stream_flags_each_spell_of_trouble():
    y = np.zeros(45)
    y[2], y[39::2] = 30, 200
    stream = upf.KF(Model(UNIT, Linear(0.5, Gaussian(std=0.1)), Linear(1, UNIT))).stream()
    with warnings.catch_warnings(record=True, action="always") as caught:
        flagged = [row for row, reading in enumerate(y) if stream.update(reading).warning]
    assert flagged == [2, 39, 41, 43] and len(caught) == 2


def test_a_linear_model_leaves_the_exact_path_when_its_noise_stops_being_gaussian():
    def noise(u):
        return upf.Gaussian(std=1) if u.k < 5 else upf.StudentT(1, scale=1)

    unit = upf.Gaussian(std=1)
    model, y = upf.Model(unit, upf.Linear(1, unit), upf.Linear(1, noise)), [0, 1, 0, 1, 15.0]
    exact = upf.GridFilter(model, np.linspace(-25, 25, 1001)).run(y)
    stream = upf.UPF(model).stream(seed=0)
    streamed = [stream.update(each).mean for each in y]
    for mean in upf.UPF(model).run(y, seed=0).mean, np.array(streamed):
        assert distance(mean, (exact.mean, exact.std)) < 0.1
