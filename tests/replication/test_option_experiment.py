import os
from dataclasses import fields, replace

import numpy as np
import pytest

import upf
from upf.finance import DataUnavailableError, load_ftse, option_model, simulate_market
from upf.replication import (
    OptionDemo,
    corrected_filters,
    nse,
    option_predictions,
    option_table,
    published_option_table,
)

SIMULATED = simulate_market(3125, seed=0)


@pytest.fixture(scope="module")
def ftse():
    try:
        return load_ftse(2925)
    except DataUnavailableError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="module", params=[30, 100])
def particles(request):
    return request.param


@pytest.fixture(scope="module")
def reproduced(ftse, particles):
    predictions = OptionDemo().predictions(ftse, 100, particles, seed=0)
    return {key: nse(values, ftse).mean(axis=0) for key, values in predictions.items()}


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("Trivial", (0.078, 0.035)),
        ("EKF", (0.037, 0.023)),
        ("UKF", (0.037, 0.023)),
        ("PF", (0.037, 0.023)),
        ("UPF", (0.009, 0.008)),
    ],
)
def test_the_scripts_protocol_gives_the_published_row(reproduced, name, published):
    assert reproduced["as_published", name] == pytest.approx(published, abs=0.002)


def test_the_scripts_upf_is_a_poor_forecaster(reproduced):
    assert reproduced["forecast", "UPF"][0] > 0.045


def test_the_default_upf_forecasts_as_well_as_the_kalman_filters(ftse, particles):
    filters = {"UPF": corrected_filters(option_model(start_var=0), particles)["UPF"]}
    predictions = option_predictions(filters, ftse, runs=100, seed=0)
    assert nse(predictions["forecast", "UPF"], ftse)[:, 0].mean() <= 0.039


@pytest.mark.parametrize("source", ["ftse", "simulated"])
def test_raising_one_days_prices_moves_only_the_look_ahead_for_that_day(source, request):
    market = request.getfixturevalue("ftse") if source == "ftse" else SIMULATED
    quotes, day = market.quotes.copy(), 151
    quotes.loc[quotes.index[day - 1], ["call", "put"]] += 0.01 * market.strike
    before, after = (
        OptionDemo().predictions(each, 10, 10, seed=0)
        for each in (market, replace(market, quotes=quotes))
    )
    for key in before:
        shift = after[key] - before[key]
        assert not shift[:, : day - 2].any()
        if key == ("as_published", "UPF"):
            assert shift[:, day - 2].mean() == pytest.approx(0.01, abs=0.003)
        elif key == ("as_published", "PF-EKF"):
            # Its vega is too small, so it overshoots.
            assert shift[:, day - 2].mean() > 0.007
        else:
            assert not shift[:, day - 2].any()


@pytest.mark.parametrize("switch", [field.name for field in fields(OptionDemo)])
def test_every_switch_changes_the_pf_ekf(switch):
    demos = (OptionDemo(), OptionDemo(**{switch: False}))
    on, off = (each.predictions(SIMULATED, 2, 10, 0)["as_published", "PF-EKF"] for each in demos)
    assert not np.allclose(on, off)


def test_the_narrow_vega_has_the_wrong_exponent():
    step = upf.inputs.Step(1, {"moneyness": np.array([1.1]), "maturity": np.array([0.5])}, 0)
    jacobian = OptionDemo().filters()["EKF"].model.observation.jacobian
    d1 = (np.log(1.1) + (0.01 + 0.2**2 / 2) * 0.5) / (0.2 * np.sqrt(0.5))
    vega = jacobian(np.array([[0.01], [0.2]]), step)[0][1]
    assert vega == pytest.approx(1.1 * np.sqrt(0.5 / (2 * np.pi)) * np.exp(-(d1**2)))


def test_the_score_covers_days_104_to_204():
    errors = np.zeros((1, 203, 2))
    errors[0, [103 - 2, 104 - 2, 204 - 2], 0] = 100, 3, 4
    scores = nse(SIMULATED.days(2, 204).y.to_numpy() + errors, SIMULATED)
    np.testing.assert_allclose(scores, [[5, 0]])
    with pytest.raises(upf.DataError, match="shape"):
        nse(errors[0], SIMULATED)


def test_measured_and_quoted_rows_share_their_columns():
    table = option_table(SIMULATED, "reproduced", OptionDemo().predictions(SIMULATED, 2, 10, 0))
    columns = "market,strike,protocol,scoring,filter,option,nse_mean,nse_var"
    assert ",".join(table) == ",".join(published_option_table()) == columns
    assert len(table) == 2 * 6 * 2
    assert table.notna().all(axis=None)
