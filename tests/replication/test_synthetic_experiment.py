from dataclasses import fields

import numpy as np
import pytest

import upf
from upf.replication import (
    SYNTHETIC_STEPS,
    SyntheticDemo,
    corrected_filters,
    synthetic_errors,
    synthetic_table,
)

MODEL = upf.models.synthetic()
X, Y = MODEL.simulate(SYNTHETIC_STEPS, runs=1000, seed=0)


@pytest.mark.parametrize(
    ("name", "published", "tolerance"),
    [
        ("EKF", 0.374, 0.025),
        ("UKF", 0.280, 0.025),
        ("PF", 0.424, 0.025),
        ("PF-EKF", 0.310, 0.025),
        ("UPF", 0.070, 0.012),
    ],
)
def test_the_scripts_protocol_gives_the_published_row(name, published, tolerance):
    errors = synthetic_errors({name: SyntheticDemo().filters()[name]}, X, Y, seed=0)[name]
    assert errors.mean(skipna=False) == pytest.approx(published, abs=tolerance)


def test_the_default_upf_reaches_the_noise_floor():
    errors = synthetic_errors({"UPF": corrected_filters(MODEL, 200)["UPF"]}, X, Y, seed=0)
    assert errors["UPF"].mean(skipna=False) <= 0.005


def test_mending_the_three_slips_gives_an_independent_implementations_errors():
    mended = SyntheticDemo(zero_mean_noise=False, floored_likelihood=False, step_density=False)
    errors = mended.errors(X[:200], Y[:200], seed=0)
    gaps = errors.mean() - [0.091, 0.073, 0.044, 0.031, 0.010]
    assert (gaps.abs() < 5 * errors.sem() + 0.002).all()


@pytest.mark.parametrize("switch", [field.name for field in fields(SyntheticDemo)])
def test_every_switch_changes_the_upf(switch):
    demos = (SyntheticDemo(), SyntheticDemo(**{switch: False}))
    on, off = (demo.errors(X[:10], Y[:10], 20, seed=0)["UPF"] for demo in demos)
    # max() skips a lost run, whose NaN would otherwise count as a change.
    assert (on - off).abs().max() > 1e-8


def test_the_error_counts_the_known_first_point():
    ekf = upf.EKF(MODEL)
    squares = (ekf.run(Y[:3]).mean - X[:3]) ** 2
    errors = synthetic_errors({"EKF": ekf}, X[:3], Y[:3])["EKF"]
    np.testing.assert_allclose(errors, np.sqrt(squares.sum(axis=(1, 2)) / 60))


def test_a_series_with_no_axis_of_runs_is_refused():
    with pytest.raises(upf.DataError, match="runs, steps, 1"):
        synthetic_errors({"EKF": upf.EKF(MODEL)}, X[0], Y[0])


def test_the_table_has_a_row_for_each_protocol_and_filter():
    errors = SyntheticDemo().errors(X[:3], Y[:3], 10, seed=0)
    table = synthetic_table(errors, 2 * errors)
    assert list(table) == ["protocol", "filter", "rmse_mean", "rmse_var"]
    rows = table.set_index(["protocol", "filter"])
    assert len(rows) == 15
    assert tuple(rows.loc["published", "UPF"]) == (0.070, 0.006)
    assert rows.rmse_var["corrected", "PF"] == pytest.approx(4 * errors["PF"].var())
