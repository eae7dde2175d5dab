"""Runs one side's job in a fresh process: a timed call for each seed read from standard input."""

import importlib
import json
import resource
import sys
import time
from pathlib import Path

import numpy as np
from workloads import Job


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():
        # On Linux, getrusage would count the parent's memory from before the exec.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(side, job, folder):
    y = np.load(Path(folder, "y.npy"))
    call = importlib.import_module(f"side_{side}").prepare(Job(*json.loads(job)), y)
    for line in sys.stdin:
        began = time.perf_counter()
        answer = call(int(line))
        seconds = time.perf_counter() - began
        np.save(Path(folder, f"{side}.npy"), answer)
        print(json.dumps([seconds, peak_megabytes()]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
