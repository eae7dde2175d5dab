import numpy as np
import pytest
from scipy import stats

import upf
from upf.video import Outline
from upf.video.outline import IN_CLUTTER, ON_TARGET

ROWS, COLUMNS = np.mgrid[:60, :80]


def test_a_disc_shows_every_edge_at_its_centre_and_none_far_away():
    frame = 1.0 * (np.hypot(COLUMNS - 50, ROWS - 20) < 7)
    found = Outline(7, 7).edges(frame, np.array([[50.0, 20], [20, 50]]))
    assert found.sum(axis=0).tolist() == [20, 0]


def test_a_leaf_fits_best_at_its_own_angle():
    # Two discs of radius 13 whose centres are 16 apart overlap in a leaf 24 long and 10 wide.
    centres = 40 + 30j + np.array([8j, -8j]) * np.exp(0.5j)
    frame = 1.0 * (abs(COLUMNS + 1j * ROWS - centres[:, None, None]) < 13).all(axis=0)
    poses = np.array([[40, 30, angle] for angle in (0.5, -0.5, 0, 1)]).T
    right, *wrong = Outline(12, 5, probes=10).edges(frame, poses).sum(axis=0)
    assert right == 10 and max(wrong) <= 6


def test_the_likelihood_is_a_ratio_of_binomials():
    rng, outline = np.random.default_rng(0), Outline(9, 4)
    frame, poses = 0.3 * rng.random((60, 80)), rng.uniform(10, 50, (3, 100))
    count = outline.edges(frame, poses).sum(axis=0)
    odds = stats.binom.logpmf(count, 20, ON_TARGET) - stats.binom.logpmf(count, 20, IN_CLUTTER)
    np.testing.assert_allclose(outline.log_likelihood(frame, poses), odds)


def test_a_pose_far_outside_the_frame_finds_no_edge():
    frame = np.random.default_rng(0).random((60, 80))
    assert not Outline(7, 7).edges(frame, np.array([[-1e12, 500], [-50, 1e12]])).any()


@pytest.mark.parametrize("sizes", [(3, 5, 20), (5, 0, 20), (5, 5, 7)])
def test_an_impossible_outline_is_refused(sizes):
    with pytest.raises(upf.SettingError, match="width"):
        Outline(*sizes)
