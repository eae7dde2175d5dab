"""A long linear series is scanned, not looped over, and must get the loop's answers."""

import numpy as np
import pytest

import upf
from upf import KF, Gaussian, Linear, Model
from upf.models import constant_velocity, local_level
from upf.running import long_series


class Looping(KF):
    """A subclass always takes one step at a time."""


def uneven_clock():
    return Model(
        Gaussian([5, 1], std=[2, 1]),
        Linear(lambda u: [[1, u.dt], [0, 1]], lambda u: Gaussian([0, u.dt], std=[0, u.dt**0.5])),
        Linear(lambda u: [[1, 0], [u.k % 2, 1]], Gaussian([3, -1], cov=[[1, 0.6], [0.6, 2]])),
    )


MODELS = {
    "tracker": constant_velocity(),
    "no process noise": constant_velocity(0),
    "sharp sensor": constant_velocity(sensor_std=1e-4),
    "level": local_level(1, 4),
    "changing": uneven_clock(),
}


def data(model, steps, gaps=0.0, runs=None):
    rng = np.random.default_rng(steps)
    inputs = {"dt": rng.uniform(0.1, 2, steps)}
    y = model.simulate(steps, runs, inputs, seed=0)[1]
    y[rng.random(y.shape) < gaps] = np.nan
    return y, inputs


def assert_same(ours, theirs):
    assert abs((ours.mean - theirs.mean) / theirs.std).max() < 1e-7
    scale = theirs.std[..., None] * theirs.std[..., None, :]
    assert abs((ours.cov - theirs.cov) / scale).max() < 1e-7


def assert_scanned_like_the_loop(model, y, inputs=None):
    ours, theirs = (each(model).run(y, inputs) for each in (KF, Looping))
    assert ours.record.sweep and not theirs.record.sweep
    assert_same(ours, theirs)
    assert_same(upf.smooth(ours), upf.smooth(theirs))
    np.testing.assert_allclose(ours.log_evidence, theirs.log_evidence, atol=1e-7)
    np.testing.assert_allclose(ours.innovations, theirs.innovations, atol=1e-7)
    assert KF(model).log_likelihood(y, inputs) == pytest.approx(ours.log_likelihood, rel=1e-13)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("steps", "gaps"), [(64, 0), (301, 0.3), (1027, 0.1)])
def test_the_scan_gives_the_loops_answers(name, steps, gaps):
    assert_scanned_like_the_loop(MODELS[name], *data(MODELS[name], steps, gaps))


def test_a_vague_prior_costs_no_digits():
    y, _ = data(constant_velocity(), 300, gaps=0.3)
    y[:5] = np.nan
    assert_scanned_like_the_loop(constant_velocity(start_std=[1e6] * 4), y)


def test_runs_and_pieces_of_time_join_up(monkeypatch):
    monkeypatch.setattr(long_series, "_PIECE_FLOATS", 16 * 77)
    assert_scanned_like_the_loop(uneven_clock(), *data(uneven_clock(), 309, 0.2, runs=3))


def test_every_summary_of_a_scanned_series_is_the_loops():
    y, _ = data(constant_velocity(), 200, 0.2, runs=2)

    def summaries(each):
        result = each(constant_velocity()).run(y)
        smoothed, ahead = upf.smooth(result), result.sample_ahead(2, paths=5, seed=0)
        yield from (*result.interval(), result.mode(), result.expect(lambda x: x[0] ** 2))
        yield from (*smoothed.interval(), *result.forecast_interval(), ahead.states)
        yield [belief.mean for *_, belief in sorted(smoothed.beliefs(), key=lambda item: item[0])]

    for ours, theirs in zip(summaries(KF), summaries(Looping), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)


def test_a_scan_that_strays_is_not_believed(monkeypatch):
    scan = long_series.boundaries

    def nudged(*arguments):
        found = scan(*arguments)
        found.mean[:, 20] += 1e-5
        return found

    monkeypatch.setattr(long_series, "boundaries", nudged)
    y, _ = data(local_level(1, 4), 100)
    assert KF(local_level(1, 4)).run(y).record.sweep is None


def test_a_fault_far_into_the_series_is_placed():
    model = local_level(1, 4)
    broken = Model(model.initial, Linear(lambda u: 1 / (u.k != 150), Gaussian(std=1)), model.sensor)
    with pytest.raises(upf.ModelError, match="At step 150"):
        KF(broken).run(np.zeros(200))
    exact = Model(Gaussian(std=1), Linear(1, Gaussian(std=0)), Linear(1, Gaussian(std=0)))
    with pytest.raises(upf.LostTrackError, match="At step 151"):
        KF(exact).run(np.arange(200) >= 150)


def test_smoothing_notices_that_the_model_has_changed():
    spread = [1.0]
    model = Model(
        Gaussian(std=1), Linear(1, lambda u: Gaussian(std=spread)), Linear(1, Gaussian(std=1))
    )
    result = KF(model).run(np.zeros(100))
    spread[0] = 2.0
    with pytest.raises(upf.ModelError, match="has changed"):
        upf.smooth(result)
