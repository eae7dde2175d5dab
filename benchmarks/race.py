"""Runs us and the peers on the same data, in turns, and checks their answers before their times."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from side_upf import MODELS
from workloads import ACCURACY, RACES, Job

HERE = Path(__file__).parent
PEERS = {
    "particles": ["particles==0.4", "numpy<2"],
    "filterpy": ["filterpy==2.0.0"],
    "dynamax": ["dynamax==1.0.3"],
    "smcx": ["smcx==2.1.0"],
}


def python_of(side):
    """Each peer has an environment of its own, since their requirements clash."""
    if side == "upf":
        return sys.executable
    home = HERE.parent / "_build" / "peers" / side
    python, receipt = home / "bin" / "python", home / "installed.txt"
    if not receipt.exists() or receipt.read_text() != str(PEERS[side]):
        print(f"Installing {side}", flush=True)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[side]], check=True)
        receipt.write_text(str(PEERS[side]))
    return python


def take_turns(job, sides, rounds):
    """The true states, and for each side the seconds, peak memory and answer of every call."""
    x, y = MODELS[job.model].simulate(job.steps, job.runs, seed=0)
    calls = {side: [] for side in sides}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        np.save(Path(folder, "y.npy"), y)
        workers = {}
        for seed in range(rounds + 1):
            for side in sides:
                if side not in workers:
                    command = [python_of(side), HERE / "worker.py", side, json.dumps(job), folder]
                    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                    env = os.environ | {"JAX_ENABLE_X64": "1", "JAX_PLATFORMS": "cpu"}
                    workers[side] = stack.enter_context(subprocess.Popen(command, env=env, **pipes))
                print(seed, file=workers[side].stdin, flush=True)
                if not (reply := workers[side].stdout.readline()):
                    sys.exit(f"{side} failed on {job}.")
                calls[side].append((*json.loads(reply), np.load(Path(folder, f"{side}.npy"))))
    return x, {side: tuple(map(np.array, zip(*each, strict=True))) for side, each in calls.items()}


def errors(means, x):
    return np.sqrt(((means - x) ** 2).mean(axis=(-2, -1)))


def require_agreement(name, job, x, ours, peer, theirs):
    """UKF means must match to a hundredth of the range noise, the rest to Monte Carlo error."""
    if job.method == "ukf":
        gap, allowed = np.abs(ours - theirs).max(), 0.01
    else:
        scores = [errors(each, x) if job.model == "synthetic" else each for each in (ours, theirs)]
        a, b = (score.mean(axis=1) for score in scores)
        gap, allowed = (
            abs(a.mean() - b.mean()),
            5 * np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / len(a)),
        )
    if not gap <= allowed:
        sys.exit(f"{name}: {peer} differs from us by {gap:.3g}, where {allowed:.3g} is allowed.")


def race(rounds, only=""):
    rows = []
    for name, job, peers in RACES:
        if only.lower() not in name.lower():
            continue
        x, calls = take_turns(job, ["upf", *peers], rounds)
        for side, (seconds, megabytes, answers) in calls.items():
            require_agreement(name, job, x, calls["upf"][2], side, answers)
            warm = np.median(seconds[1:])
            rows.append({
                "workload": name,
                "side": side,
                "ns_per_step": 1e9 * warm / (job.runs * job.steps * job.particles),
                "warm_seconds": warm,
                "warm_spread": np.ptp(seconds[1:]) / warm,
                "first_call_seconds": seconds[0],
                "peak_mb": megabytes.max(),
                "times_ours": warm / np.median(calls["upf"][0][1:]),
            })  # fmt: skip
            print(f"{name:14} {side:10} {rows[-1]['ns_per_step']:10,.1f} ns", flush=True)
    return pd.DataFrame(rows)


def accuracy():
    rows = []
    for side, method, counts in ACCURACY:
        for particles in counts:
            x, calls = take_turns(Job("synthetic", method, 100, 60, particles), [side], rounds=2)
            seconds, _, answers = calls[side]
            per_run = errors(answers, x).mean(axis=0)
            rows.append({
                "side": side,
                "method": method,
                "particles": particles,
                "seconds": seconds[1:].min(),
                "rmse": per_run.mean(),
                "rmse_se": per_run.std(ddof=1) / np.sqrt(len(per_run)),
            })  # fmt: skip
    return pd.DataFrame(rows)
