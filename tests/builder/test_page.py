import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from upf.builder import page
from upf.builder.paths import RESULTS_VARIABLE
from upf.builder.tables import format_value, to_markdown


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.setenv(RESULTS_VARIABLE, str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (np.float64(0.012345), "", "0.0123"),
        (np.array(-1.25), ".1f", "−1.2"),
        (12345.6, "", "12,346"),
        (np.int64(2925), "", "2925"),
        (0.256, ".0%", "26%"),
        ("PF-EKF", ".2f", "PF-EKF"),
    ],
)
def test_values_are_formatted_for_prose(value, spec, text):
    assert format_value(value, spec) == text


def test_a_table_shows_a_named_index_once_and_aligns_numbers():
    frame = pd.DataFrame({"a": ["x", "x"], "b": ["p|q", "r"], "n": [1, 2], "e": [0.5, np.nan]})
    assert to_markdown(frame.set_index(["a", "b"]), ".2f").splitlines() == [
        "| a | b | n | e |",
        "| :-- | :-- | --: | --: |",
        r"| x | p\|q | 1 | 0.50 |",
        "|  | r | 2 | – |",
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: page.glue(x=np.nan), "x is nan"),
        (lambda: page.glue(x=[1, 2]), "one number or text"),
        (lambda: [page.glue(x=1), page.glue(x=2)], "used twice"),
        (lambda: page.table(pd.DataFrame({"a": [1]}), "../t"), "is not a name"),
        (lambda: page.table(pd.DataFrame({"a": [1]}), "t", {"b": "d"}), r"formats names \['b'\]"),
        (lambda: page.animation(plt.Figure(), "f", print, []), "has 0 frames"),
    ],
)
def test_a_bad_result_is_refused(results, call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_animation_has_a_different_frame_for_each_value(results):
    fig = plt.Figure(figsize=(1, 1))
    page.animation(fig, "f", fig.set_facecolor, ["red", "green", "blue"], label=str.upper)
    film = json.loads((results / "films" / "f.json").read_text())
    assert len(set(film["frames"])) == 3
    assert (film["labels"], film["still"]) == (["RED", "GREEN", "BLUE"], 2)
    assert plt.imread(results / "figures" / "f.png")[0, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(NotImplementedError(), "Not attempted"), (AssertionError("sign"), "sign"), (None, "pass")],
)
def test_a_self_check_gives_a_student_a_verdict(error, verdict, capsys):
    with page.self_check():
        if error:
            raise error
    assert verdict in capsys.readouterr().out
