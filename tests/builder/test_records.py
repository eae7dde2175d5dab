import pandas as pd
import pytest

from upf.builder.records import compare

RECORD = pd.DataFrame({"filter": ["EKF", "PF"], "e_mean": [0.5, 0.4], "e_var": [0, 0.02]})


@pytest.mark.parametrize(
    ("means", "runs", "differing"),
    [
        ([0.50001, 0.48], 100, []),
        ([0.5, 0.48], 1000, ["PF"]),
        ([0.501, 0.4], 100, ["EKF"]),
        ([0.5, float("nan")], 100, ["PF"]),
    ],
)
def test_the_tolerance_is_the_monte_carlo_error(means, runs, differing):
    found = compare(RECORD.assign(e_mean=means), RECORD, [runs] * 2)
    assert [difference.split()[0].strip("()") for difference in found] == differing


def test_a_lost_row_is_excused_only_on_substituted_data():
    assert list(compare(RECORD[:1], RECORD, [100])) == ["recorded row (PF) is missing"]
    assert list(compare(RECORD[:1], RECORD, [100], complete=False)) == []


def test_a_new_row_or_column_is_a_difference():
    assert list(compare(RECORD, RECORD[:1], [100] * 2)) == ["row (PF) is not in the record"]
    assert "the columns are" in next(compare(RECORD.assign(more=1), RECORD, [100] * 2))
