"""Chapter 14's cells under the parameters that the default build never sets."""

import matplotlib
import numpy as np
import pytest

from upf.builder.paths import SOURCE
from upf.finance import DataUnavailableError

jupytext = pytest.importorskip("jupytext", reason="the book extra is not installed")


def run_chapter(**parameters):
    matplotlib.use("agg")
    names = {}
    with matplotlib.rc_context(), np.printoptions():
        for cell in jupytext.read(SOURCE / "book" / "14_todays_markets.md").cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names.update(parameters, particles=30, runs=10)
    return names


def test_with_a_ticker_all_the_data_is_live(yahoo):
    names = run_chapter(ticker="^SPX", expiry="2024-12-20")
    assert len(names["prices"]) == len(yahoo.closes["^SPX"])
    assert names["market"].name == "^SPX options expiring 2024-12-20"
    assert names["option_sigma"][-1] == pytest.approx(0.2, abs=0.01)


def test_without_a_ticker_yahoo_is_never_asked(yahoo, tmp_path):
    lines = (SOURCE / "data" / "simulated_quotes.csv").read_text().splitlines()
    (tmp_path / "mine.csv").write_text("\n".join(lines[:31]).replace(",", ";").replace(".", ","))
    assert run_chapter(quotes_csv=str(tmp_path / "mine.csv"))["market"].name == "mine.csv"
    assert not yahoo.asked


def test_a_failed_request_stops_the_chapter(yahoo):
    with pytest.raises(DataUnavailableError, match="no options"):
        run_chapter(ticker="^FTSE")
