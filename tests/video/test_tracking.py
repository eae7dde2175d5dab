import matplotlib.pyplot as plt
import numpy as np
import pytest

from upf import video
from upf.video.film import film

each_demo = pytest.mark.parametrize("demo", video.DEMOS.values(), ids=video.DEMOS)
# No tracker was tuned on these seeds.
FRESH = range(50_000, 50_150)


def lock_rate(demo, track, seeds):
    clips = ((seed, demo.clip(seed)) for seed in seeds)
    gaps = [video.distances(track(clip, seed), clip.poses) for seed, clip in clips]
    return video.locked(np.array(gaps), demo.outline.width).mean()


@each_demo
def test_the_particle_tracker_keeps_lock_on_nine_fresh_clips_in_ten(demo):
    assert (
        lock_rate(demo, lambda clip, seed: demo.particle_track(clip, seed=seed).mean, FRESH) >= 0.9
    )


@each_demo
def test_the_kalman_tracker_is_no_straw_man(demo):
    assert lock_rate(demo, lambda clip, _: demo.kalman_track(clip), FRESH[:50]) >= 0.8


@each_demo
def test_lock_cannot_be_kept_without_the_pixels(demo):
    def blind(clip, seed):
        return demo.particle_track(clip._replace(frames=0 * clip.frames), 200, seed).mean

    assert lock_rate(demo, blind, FRESH[:10]) <= 0.2


@each_demo
def test_neither_tracker_reads_the_truth(demo):
    clip = demo.clip(0)
    hidden = clip._replace(poses=None, events=None)
    np.testing.assert_array_equal(demo.kalman_track(clip), demo.kalman_track(hidden))
    means = [demo.particle_track(each, 100, seed=0).mean for each in (clip, hidden)]
    np.testing.assert_array_equal(*means)


@each_demo
def test_the_target_is_painted_where_the_truth_says(demo):
    clip = demo.clip(0)
    x, y = clip.poses[:, :2].round().astype(int).T
    # Every target is a little brighter than almost all of its background.
    assert clip.frames[np.arange(len(x)), y, x].min() > np.quantile(clip.frames, 0.85)


@each_demo
def test_a_clip_depends_on_its_seed_alone(demo):
    np.testing.assert_array_equal(demo.clip(1).frames, demo.clip(1).frames)
    assert not np.array_equal(demo.clip(1).poses, demo.clip(2).poses)


def test_the_mode_is_likely_at_bounces_and_unlikely_elsewhere():
    clips = [video.MIXED.clip(seed) for seed in FRESH[:20]]
    results = [video.MIXED.particle_track(clip, seed=0) for clip in clips]
    chance = np.array([result.expect(lambda x: x[4] == 1)[:, 0] for result in results])
    bounced = np.array([clip.events for clip in clips])
    assert chance[bounced].mean() > 0.7
    # Its squared error is under half that of quoting the overall rate of bounces at every frame.
    assert ((chance - bounced) ** 2).mean() < 0.5 * bounced.var()


@pytest.mark.parametrize(
    ("distance", "kept"),
    [([9] * 4 + [0] + [9] * 4, True), ([0] + [9] * 5 + [0], False), ([np.nan] * 5, False)],
)
def test_a_track_is_lost_after_five_frames_astray(distance, kept):
    assert video.locked(np.array(distance), 7) == kept


def test_a_film_shows_the_frame_asked_for():
    demo = video.CAMOUFLAGE
    clip = demo.clip(0)
    fig, _, draw = film(demo, clip, demo.particle_track(clip, 5, 0), demo.kalman_track(clip))
    draw(3)
    fig.canvas.draw()
    np.testing.assert_array_equal(fig.axes[0].images[0].get_array(), clip.frames[2])
    plt.close(fig)
