"""Time to a right answer: each side's quickest filter and count that is accurate enough."""

import json
from contextlib import ExitStack

import numpy as np
import pandas as pd
from references import REFERENCES
from sides import CACHE, started
from workloads import Job

from upf import datasets
from upf.problems import PROBLEMS, distance

NAMES = ["growth 1", "growth 1e-2", "growth 1e-6", "terrain", "beacons", "lorenz", "robot"]
OURS, THEIRS = (
    ["bootstrap", "unscented", "iterated", "default", "tolerance"],
    ["bootstrap", "guided", "auxiliary"],
)
SERIES, MOST_SECONDS, FEWEST = 12, 60, 32
# The mean distance from the exact mean, in posterior standard deviations; and metres for the robot.
CLOSE, LOST = 0.1, 5


def task(name):
    """The series, and a function that gives an answer's error as a share of what is allowed."""
    if name == "robot":
        drives = [
            datasets.plaza([0, 1], after=30 + 25 * start, steps=40) for start in range(SERIES)
        ]
        y = np.array([np.column_stack([each.y, *each.inputs.values()]) for each in drives])
        truth = np.array([each.truth for each in drives])

        def second_worst(means):
            metres = np.sqrt(((means - truth)[:, 20:, :2] ** 2).sum(axis=2).mean(axis=1))
            return np.sort(metres)[-2] / LOST

        return y, second_worst
    problem, kept = PROBLEMS[name], CACHE / f"{name}.npy"
    y = np.array([problem.simulate(seed)[1] for seed in range(SERIES)])
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(kept, [(problem.exact or REFERENCES[name])(problem.model, each) for each in y])
    return y, lambda means: np.mean(list(map(distance, means, np.load(kept)))) / CLOSE


def quickest(call, name, steps, methods, error):
    """Double the count of whichever method is quickest so far, until none can beat the best.

    Returns the jobs that were right. If none was within the time limit, the last of each method.
    """
    tried = {each: (0.0, Job(name, each, SERIES, steps, FEWEST // 2)) for each in methods}
    call(tried[methods[0]][1], 0)  # so that no timing includes compiling
    right, limit = [], MOST_SECONDS / 2
    while tried and min(tried.values())[0] < limit:
        job = min(tried.values())[1]
        job = job._replace(particles=2 * job.particles)
        seconds, _, answer = call(job, 0)
        tried[job.method] = seconds, job
        # A count must pass on average over more seeds, so that luck counts for little.
        again = (error(call(job, seed)[2]) for seed in range(1, 6 if seconds < 2 else 2))
        if (share := error(answer)) <= 1 and np.mean([share, *again]) <= 1:
            right.append(tried.pop(job.method)[1])
            limit = min(limit, seconds)
    return right or [job for _, job in tried.values()], bool(right)


def peers_quickest(call, name, steps, error):
    """Both peers run the same algorithms at pinned versions, so one search serves, and is kept."""
    kept = CACHE / f"{name}.json"
    if not kept.exists():
        kept.write_text(json.dumps(quickest(call, name, steps, THEIRS, error)))
    jobs, reached = json.loads(kept.read_text())
    return [Job(*job) for job in jobs], reached


def right_answers(only=""):
    rows = []
    for name in (name for name in NAMES if only.lower() in name):
        y, error = task(name)
        with ExitStack() as stack:
            sides = {s: stack.enter_context(started(s, y)) for s in ("upf", "particles", "smcx")}
            methods = OURS + ["grid"] * name.startswith("growth")
            ours, reached = quickest(sides["upf"], name, y.shape[1], methods, error)
            entries = [("upf", job, reached) for job in ours]
            # The robot's series cannot be batched, so there the two are the same.
            for method in ("default", "default, one by one")[: 1 if name == "robot" else 2]:
                entries.append(("upf", Job(name, method, SERIES, y.shape[1], 0), True))
            theirs, reached = peers_quickest(sides["particles"], name, y.shape[1], error)
            entries += [(side, job, reached) for side in ("particles", "smcx") for job in theirs]
            for side, job, reached in entries:
                calls = [sides[side](job, 2)]
                while (
                    len(calls) < 1 + (side == "smcx")
                    or sum(c[0] for c in calls) < 3 > len(calls) / 3
                ):
                    calls.append(sides[side](job, 2 + len(calls)))
                rows.append({
                    "problem": name,
                    "side": side,
                    "method": job.method,
                    "particles": job.particles,
                    "seconds": np.median([c[0] for c in calls[side == "smcx" :]]),
                    "error": np.mean([error(c[2]) for c in calls]),
                    "reached": reached,
                })  # fmt: skip
                print(*rows[-1].values(), flush=True)
    return pd.DataFrame(rows)
