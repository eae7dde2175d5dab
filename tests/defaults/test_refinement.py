"""A filter with no count spends its particles at the steps that need them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import PROBLEMS

import upf
from upf import Additive, Gaussian, Model
from upf.filters.adaptive.prior import EvenPrior, Parents
from upf.filters.adaptive.proposal import chosen_for
from upf.problems import distance
from upf.running.refinement import HORIZON, Refined


def disguised(matrix, process_std, reading, sensor_std, start_std=1):
    """A linear model as `Additive`, so that the UPF cannot know, and as `Linear` for the KF."""
    matrix, reading = np.atleast_2d(matrix), np.atleast_2d(reading)
    start = Gaussian(std=start_std * np.ones(len(matrix)))
    push, noise = Gaussian(std=process_std * np.ones(len(matrix))), Gaussian(std=sensor_std)
    hidden = Additive(lambda x, u: matrix @ x, push), Additive(lambda x, u: reading @ x, noise)
    plain = upf.Linear(matrix, push), upf.Linear(reading, noise)
    return Model(start, *hidden), upf.KF(Model(start, *plain))


def drawn(result):
    """The particles at each step, which also shows that no filter of one size was needed."""
    ((source, _),) = result.record.passes
    assert isinstance(source.filter, Refined)
    return result.record.tables["drawn"][:, 0]


LINEAR = {
    "blunt": (0.9, 1, 1, 2),
    "sharp": (0.9, 1, 1, 0.03),
    "two sharp sensors": (0.9 * np.eye(3), 1, [[1, 1, 0], [0, 1, -1]], [0.2, 0.1]),
    "long memory": ([[1, 0.3], [0, 0.95]], 0.2, [[1, 0]], 0.3),
}


@pytest.mark.parametrize("kind", [upf.PF, upf.UPF])
@pytest.mark.parametrize("name", LINEAR)
def test_it_is_the_kalman_filter_to_within_the_error_that_it_claims(kind, name):
    model, kalman = disguised(*LINEAR[name])
    gaps, claims, spreads, likelihood_errors = [], [], [], []
    for seed in range(5):
        y = model.simulate(30, seed=seed)[1]
        y[np.random.default_rng(seed).random(y.shape) < 0.1] = np.nan
        result, exact = kind(model).run(y, seed=seed), kalman.run(y)
        assert drawn(result).min() >= 2048
        gaps.append(distance(result.mean, (exact.mean, exact.std)))
        claims.append(distance(result.mc_error, (0, exact.std)))
        likelihood_errors.append(result.log_likelihood - exact.log_likelihood)
        spreads.append(result.std / exact.std)
        assert distance(result.forecast, (exact.forecast, exact.forecast_std)) < 0.1
    assert np.mean(gaps) < 0.07 and 0.5 < np.mean(claims) / np.mean(gaps) < 2
    assert abs(np.mean(spreads) - 1) < 0.03
    assert np.abs(likelihood_errors).mean() < 0.3


def test_a_surprise_costs_particles_only_near_it_and_changes_nothing_before_it():
    model, kalman = disguised(0.9, 1, 1, 1)
    calm = np.zeros(40)
    y = np.where(np.arange(40) == 25, 9.0, calm)
    quiet, result = (upf.PF(model).run(each, seed=0) for each in (calm, y))
    assert drawn(result)[25] > 2048 == drawn(result)[:25].max() == drawn(result)[32:].max()
    assert result.particles == drawn(result).max() >= result.ess.max()
    assert_array_equal(result.forecast[:26], quiet.forecast[:26])
    exact = kalman.run(y)
    assert abs((result.mean - exact.mean) / exact.std).max() < 0.35


@np.errstate(all="ignore")
def test_the_work_and_the_memory_for_each_step_do_not_grow_with_the_series():
    model, drawn_at = upf.models.growth(), {}
    y = model.simulate(1000, seed=0)[1]
    each, carried, rng = upf.PF(model).attempts(len(y), 1)[0], None, np.random.default_rng(0)
    for k, reading in enumerate(y, start=1):
        carried = each.advance(carried, reading[:, None], upf.inputs.Step(k, {}, 0), rng).carried
        drawn_at |= {taken.u.k: taken.drawn for taken in carried.trail}
    assert len(carried.trail) <= HORIZON + 1
    early, late = np.reshape(list(drawn_at.values()), (2, -1)).sum(axis=1)
    assert late < 2 * early


def test_a_vague_start_is_paid_for_at_the_start():
    problem = PROBLEMS["beacons"]
    y = problem.simulate(2)[1][:12]
    result = upf.UPF(problem.model).run(y, seed=0)
    assert drawn(result)[:3].max() > np.median(drawn(result)[3:])
    points, weights = result.clouds()
    assert points.shape == (12, 2, 2048)
    assert abs((np.vecdot(points, weights[:, None]) - result.mean) / result.std).max() < 0.15
    assert upf.smooth(result, seed=0).paths.shape == (200, 12, 2)


@pytest.mark.parametrize("name", ["growth 1e-6", "vague radar", "jumps", "outliers", "switching"])
def test_kernels_take_over_where_points_are_weak(name):
    problem = PROBLEMS[name]
    result = upf.UPF(problem.model).run(problem.simulate(0)[1][:5], seed=0, warn=False)
    assert "drawn" not in result.record.tables or np.isnan(result.record.tables["drawn"]).all()
    assert result.particles >= 2048


@pytest.mark.parametrize(("process_std", "shift"), [(0.03, 2), (0.1, 4), (0.3, 7), (0.5, 8)])
def test_a_level_shift_that_every_replicate_would_lag_goes_to_the_kernels(process_std, shift):
    model, kalman = disguised(1, process_std, 1, 1)
    y = model.simulate(60, runs=6, seed=0)[1] + shift * (np.arange(60) >= 30)[:, None]
    result, exact = upf.UPF(model).run(y, seed=0, warn=False), kalman.run(y, warn=False)
    assert abs((result.mean - exact.mean) / exact.std).max() < 0.35


@pytest.mark.parametrize(("process_std", "shift"), [(0.1, 4.0), (0.5, 8.0)])
def test_the_bootstrap_filter_refuses_a_level_shift_that_it_would_lag(process_std, shift):
    model, _ = disguised(1, process_std, 1, 1)
    y = np.where(np.arange(40) >= 25, shift, 0)
    with pytest.raises(upf.UnresolvedError, match="too few particles where the readings lead"):
        upf.PF(model).run(y, seed=0)


def test_a_small_filter_does_not_answer_where_adding_particles_has_failed():
    model, kalman = disguised(1, 0.5, 1, 1)
    y = model.simulate(45, seed=53)[1] + 6.1 * (np.arange(45) >= 25)[:, None]
    result = upf.PF(model).run(y, seed=53, warn=False, on_failure="record")
    exact = kalman.run(y, warn=False)
    assert np.nanmax(abs((result.mean - exact.mean) / exact.std)) < 0.35


def test_a_gentle_pull_into_the_tail_is_followed_with_more_particles_while_it_lasts():
    model, kalman = disguised(1, 0.1, 1, 1)
    y = np.where(np.arange(100) >= 30, 2.5, 0)
    result, exact = upf.PF(model).run(y, seed=0), kalman.run(y)
    assert drawn(result)[30:50].max() > 2048 == drawn(result)[-1]
    assert abs((result.mean - exact.mean) / exact.std).max() < 0.35


def test_chance_pulls_do_not_end_a_long_series():
    model, kalman = disguised(1, 0.2, 1, 1)
    y = model.simulate(10_000, seed=0)[1]
    result, exact = upf.PF(model).run(y, seed=0, progress=False), kalman.run(y)
    assert drawn(result).mean() < 2 * 2048
    assert abs((result.mean - exact.mean) / exact.std).max() < 0.35


def test_the_count_falls_again_after_a_long_hard_stretch():
    model, _ = disguised(0.5, 1, 1, 1)
    sensor = upf.Likelihood(lambda y, x, u: -0.5 * ((y - x)[0] / (0.005 if u.k <= 80 else 3)) ** 2)
    result = upf.PF(Model(model.initial, model.transition, sensor)).run(np.zeros(100), seed=0)
    assert drawn(result)[20:80].min() > 2048 == drawn(result)[90:].max()


def test_the_share_of_undefined_states_is_the_priors_whatever_the_proposal():
    root = Additive(lambda x, u: np.sqrt(x), Gaussian(std=0.01))
    model = Model(Gaussian(std=1), upf.Linear(0, Gaussian(1.1, std=1)), root)
    with pytest.warns(upf.FilterWarning, match="At 5 step.*NaN for over 5%"):
        result = upf.PF(model).run(np.ones(5), seed=0)
    assert_allclose(result.record.tables["undefined"], 0.136, atol=0.02)  # Φ(-1.1)


def test_a_step_too_large_for_one_part_is_as_right():
    model, kalman = disguised(1, 1, 1, 1)
    result = upf.PF(model, tolerance=0.0002).run([1.0, 4.0], seed=0)
    exact = kalman.run([1.0, 4.0])
    assert drawn(result).max() > 8 * 4096
    assert_allclose(result.mean, exact.mean, atol=0.001)
    assert_allclose(result.log_evidence, exact.log_evidence, atol=0.002)


def test_a_parent_of_no_weight_may_explain_the_reading_best():
    model, _ = disguised(1, 1, 1, 0.01)
    rng, (x, w) = np.random.default_rng(0), np.zeros((2, 1, 256))
    x[0, 0], w[0, 1:] = 30, 1
    parents = Parents(x[None], w, np.arange(256)[None])
    with np.errstate(all="ignore"):
        prior = EvenPrior.around(model, parents, upf.inputs.Step(2, {}, 0), rng)
        draw = chosen_for(upf.Unscented(), prior, np.array([[30.0]])).draw(rng)
    assert (draw.parents == 0).all() and abs(np.median(draw.points) - 30) < 0.1


@pytest.mark.parametrize("kind", [upf.PF, upf.UPF])
def test_a_state_outside_the_transitions_domain_is_impossible(kind):
    drain = Additive(lambda x, u: x - 0.2 * np.sqrt(x), Gaussian(std=0.02))
    model = Model(Gaussian(0.3, std=0.03), drain, upf.Linear(1, Gaussian(std=0.05)))
    depths = [0.21, 0.12, 0.05, 0.02, 0.0]
    result = kind(model).run(depths, seed=0, warn=False)
    assert len(drawn(result)) == 5 and "NaN" in result.warning
    nodes = np.linspace(-0.2, 0.5, 1401)
    legal, weights = nodes >= 0, np.exp(-0.5 * ((nodes - 0.3) / 0.03) ** 2)
    moved = nodes[legal] - 0.2 * np.sqrt(nodes[legal])
    for depth, mean, std in zip(depths, result.mean[:, 0], result.std[:, 0], strict=True):
        weights = np.exp(-0.5 * ((nodes[:, None] - moved) / 0.02) ** 2) @ weights[legal]
        weights *= np.exp(-0.5 * ((depth - nodes) / 0.05) ** 2)
        assert abs(mean - np.average(nodes, weights=weights)) < 0.15 * std


@pytest.mark.parametrize("offset", [1.7e9, 1e12])
def test_dropping_light_particles_does_not_shift_a_state_with_a_large_offset(offset):
    model = Model(
        Gaussian(offset, std=1), upf.Linear(1, Gaussian(std=1)), upf.Linear(1, Gaussian(std=0.05))
    )
    y = offset + np.array([0, 1, 0.5])
    result, exact = upf.PF(model).run(y, seed=0), upf.KF(model).run(y)
    assert drawn(result).min() > 2048
    assert_allclose((result.mean - exact.mean) / exact.std, 0, atol=0.1)
    assert_allclose(result.std, exact.std, rtol=0.1)


def test_a_retry_after_many_large_clouds_keeps_its_place_in_the_series(monkeypatch):
    monkeypatch.setattr(upf.running.refinement, "_LARGEST_KEPT", 1000)
    counting = upf.Sampler(lambda x, u, rng: (x[0] + rng.normal(size=x.shape[1]), x[1] + 1))
    model = Model(Gaussian([0, 0], std=[1, 0]), counting, upf.Linear([1, 0], Gaussian(std=1)))
    result = upf.PF(model).run(np.where(np.arange(80) >= 70, 5.0, 0), seed=0)
    assert drawn(result)[70] > 2048
    assert_allclose(result.mean[:, 1], np.arange(1, 81))


def test_forecast_intervals_span_a_batch_that_different_attempts_answered():
    model, kalman = disguised(1, 0.1, 1, 0.3)
    y = np.zeros((2, 25, 1))
    y[1, 12:] = 2
    result, exact = upf.UPF(model).run(y, seed=0, warn=False), kalman.run(y, warn=False)
    assert len(result.record.passes) == 2
    assert_allclose(result.forecast_interval(), exact.forecast_interval(), atol=0.2)


def test_a_sensor_that_is_defined_only_in_the_priors_tail_gets_more_particles():
    root = Additive(lambda x, u: np.sqrt(x), Gaussian(std=0.2))
    model = Model(Gaussian(-2.8, std=1), upf.Linear(1, Gaussian(std=0.2)), root)
    x = np.linspace(0, 4, 4001)
    weights = np.exp(-0.5 * ((x + 2.8) ** 2 / 1.04 + (np.sqrt(x) - 0.5) ** 2 / 0.04))
    for seed in range(4):
        result = upf.UPF(model).run([0.5], seed=seed, warn=False)
        assert abs(result.mean - np.average(x, weights=weights)) < 0.15 * result.std
