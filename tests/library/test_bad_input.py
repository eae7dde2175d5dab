import math

import numpy as np
import pandas as pd
import pytest

import upf
from upf import Additive, Gaussian, Linear, Model, NonAdditive, Uniform, models

UNIT, PAIR = Gaussian(std=1), Gaussian(std=[1, 1])
DAYS = pd.date_range("2020-01-01", periods=2)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1, np.inf], "step 2: .*infinite"),
        ([[[1], [2]], [[1], [-np.inf]]], "step 2 of run 1"),
        (pd.Series([1, "n/a"], DAYS), r"step 2 \(index 2020-01-02.*'n/a'.*not a number"),
        (pd.Series(DAYS), "not a number"),
        ([1 + 2j], "not a number"),
        (np.zeros((5, 2)), r"2 column\(s\), but the model observes 1"),
        ([[1], [1, 2]], "differ in length"),
        ([], "not empty"),
        (3.0, "shape"),
    ],
)
def test_bad_observations(walk, any_filter, y, cause):
    with pytest.raises(upf.DataError, match=cause):
        any_filter(walk()).run(y)


def test_none_and_masked_values_are_missing(walk):
    expected = upf.KF(walk()).run([1, np.nan]).mean
    for y in ([1, None], np.ma.masked_equal([1, -999], -999), pd.Series([1, pd.NA])):
        assert (upf.KF(walk()).run(y).mean == expected).all()


def test_a_named_column_is_absent(cart):
    with pytest.raises(upf.DataError, match=r"lacks the column\(s\) \['far'\]"):
        upf.KF(cart).run(pd.DataFrame({"near": [1.0], "Far": [1.0]}))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (None, "reads u.push.*pass inputs="),
        ({"pull": [1, 2]}, r"reads u.push.*\(pull\)"),
        ({"push": [1, 2, 3]}, "3 rows, for 2 steps"),
        ({"push": [1, np.nan]}, "step 2.*'push' is missing"),
        ({"push": [1, None]}, "step 2.*'push' is missing"),
        ({"push": [1, 2], "k": [1, 2]}, "cannot be called 'k'"),
        (np.ones(2), "DataFrame or a dict"),
        (pd.DataFrame({"push": [1, 2]}, DAYS[::-1]), "different indexes"),
    ],
)
def test_bad_inputs(walk, inputs, cause):
    model = walk(transition=Additive(lambda x, u: x + u.push, UNIT))
    with pytest.raises(upf.DataError, match=cause):
        upf.UKF(model).run(pd.Series([1.0, 2.0], DAYS), inputs)


def in_place(x, u):
    x[0] += 1
    return x


@pytest.mark.parametrize("kind", [upf.EKF, upf.UKF, upf.PF, upf.UPF])
@pytest.mark.parametrize(
    ("transition", "cause"),
    [
        (lambda x, u: x.T, r"returned shape \(7, 2\), not \(2, 7\)"),
        (lambda x, u: x[0], "returned shape"),
        (lambda x, u: None, "real numbers"),
        (lambda x, u: x + np.random.default_rng().normal(size=x.shape), "draws its own noise"),
        (lambda x, u: x / np.linalg.norm(x), "mixes particles"),
        (lambda x, u: (x[0], np.linalg.norm(x)), "mixes particles"),
        (lambda x, u: (math.sin(x[0]), x[1]), "raised TypeError.*Use NumPy functions"),
        (in_place, "in place"),
        (lambda x, u: x * np.sqrt(2.5 - u.k), "step 3: The transition returned NaN"),
    ],
)
def test_bad_model_functions(kind, transition, cause):
    model = Model(PAIR, Additive(transition, PAIR), Linear([1, 0], UNIT))
    with pytest.raises(upf.ModelError, match=cause):
        kind(model).run([0.1, 0.2, 0.3], seed=0)


@pytest.mark.parametrize("kind", [upf.EKF, upf.UKF, upf.PF, upf.UPF])
@pytest.mark.parametrize("method", ["run", "log_likelihood"])
def test_an_observation_function_that_returns_nan(walk, kind, method):
    model = walk(observation=Additive(lambda x, u: np.log(x - 100), UNIT))
    with pytest.raises(upf.ModelError, match="step 1: The observation.* NaN"):
        getattr(kind(model), method)([1.0], seed=0)


def test_mixing_is_caught_from_a_known_start(walk):
    herd = Additive(lambda x, u: x - 0.1 * x.mean(), UNIT)
    with pytest.raises(upf.ModelError, match="mixes particles"):
        upf.PF(walk(initial=Gaussian(3, std=0), transition=herd)).run([1.0])


def test_a_logpdf_that_mixes_particles(walk):
    model = walk(observation=upf.Likelihood(lambda y, x, u: -np.abs(y - x) - x.mean()))
    with pytest.raises(upf.ModelError, match="mixes particles"):
        upf.PF(model).run([1.0], seed=0)


@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        (NonAdditive(lambda x, u, n: x * n, UNIT), "Pass logpdf="),
        (Linear(1, Gaussian(std=0)), "singular covariance"),
        (Linear([1, 1], UNIT), r"matrix has shape \(1, 2\), not \(1, 1\)"),
        (Additive(lambda x, u: (x[0], x[0]), UNIT), "gives 2 rows, but the noise"),
    ],
)
def test_observations_that_particles_cannot_use(walk, particle_filter, observation, cause):
    with pytest.raises(upf.ModelError, match=cause):
        particle_filter(walk(observation=observation)).run([1.0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"particles": 0}, "particles must be a whole number, at least 1"),
        ({"particles": 2.5}, "whole number"),
        ({"resampling": "sistematic"}, "one of systematic"),
        ({"ess_threshold": 50}, "from 0 to 1"),
        ({"passes": 0}, "passes must be"),
        ({"defensive": -0.1}, "defensive must be"),
        ({"alpha": -1}, "alpha > 0"),
        ({"kappa": None}, "must be numbers"),
        ({"tails": 0}, "positive"),
    ],
)
def test_bad_settings(walk, settings, cause):
    with pytest.raises(upf.SettingError, match=cause):
        upf.UPF(walk(), **settings)


def test_an_unknown_angle(walk):
    with pytest.raises(upf.ModelError, match="bearing"):
        walk(angles=["bearing"])


@pytest.mark.parametrize("moves", [0, 1])
def test_every_weight_zero_is_raised_or_recorded(walk, moves):
    each = upf.PF(walk(observation=Linear(1, Uniform(-1, 1))), 500, moves=moves)
    y = np.array([[0, 0, 0], [0, 99, 0], [0, 0, 99], [1, 1, 1]])[:, :, None]
    with pytest.raises(upf.LostTrackError, match="step 2 of run 1: Every weight is zero"):
        each.run(y, seed=0)
    result = each.run(y, seed=0, on_failure="record")
    assert sorted(result.failures) == [1, 2] and "step 3 of run 2" in result.failures[2]
    assert np.isfinite(result.median()[:, :, 0]).sum(axis=1).tolist() == [3, 1, 2, 3]
    assert result.mean[3, -1, 0] == pytest.approx(1, abs=0.15)


def test_outliers_give_one_summarising_warning(walk, any_filter):
    with pytest.warns(upf.FilterWarning, match="from its forecast, first at step 2") as caught:
        any_filter(walk()).run([0, 50, -50, 50], seed=0)
    assert len(caught) == 1


def test_collapse_gives_a_warning():
    model = models.synthetic()
    with pytest.warns(upf.FilterWarning, match="collapsed onto one particle"):
        upf.PF(model, 50).run(model.simulate(20, seed=0)[1], seed=0)


def test_a_job_too_large_for_memory_is_refused_with_its_size(walk):
    with pytest.raises(upf.TooLargeError, match=r"1,000,000,000,000 particles.* [\d,.]+ GB"):
        upf.PF(walk(), 10**12).run([1.0])
    with pytest.raises(upf.TooLargeError, match="with its history"):
        upf.PF(walk(), 10**6).run(np.zeros(10**6), history=True)
    with pytest.raises(upf.TooLargeError):
        walk().simulate(10**7, runs=10**6)
    with pytest.raises(upf.TooLargeError):
        upf.KF(walk()).run(np.broadcast_to(0.0, (10**7, 10**6, 1)))


@pytest.mark.parametrize(
    ("transition", "hint"),
    [
        (Additive(lambda x: x, PAIR), r"fn\(x, u\)"),
        (Additive(lambda x, u: x - np.array([1, 2]), PAIR), r"v\[:, None\]"),
        (Additive(lambda x, u: x * u["dt"], PAIR), "u.name"),
        (Additive(lambda x, u: x + u.dt, PAIR), "total_seconds"),
        (Additive(lambda x, u: x, lambda x: Gaussian(std=0.1 * x)), "use NonAdditive"),
    ],
)
def test_a_newcomers_slips_get_their_own_hints(transition, hint):
    model = Model(PAIR, transition, Linear([1, 0], UNIT))
    with pytest.raises(upf.ModelError, match=hint):
        upf.UKF(model).run([1.0], {"dt": pd.Series([pd.Timedelta(1, "s")])})


def test_times_that_run_backwards(walk):
    with pytest.raises(upf.DataError, match="out of order"):
        upf.KF(walk()).run(pd.Series([1.0, 2.0], DAYS[::-1]))


def test_a_prior_beyond_double_precision(walk, gaussian_filter):
    with pytest.raises(upf.ModelError, match="too vague"):
        gaussian_filter(walk(initial=Gaussian(cov=1e30))).run([5.0])
