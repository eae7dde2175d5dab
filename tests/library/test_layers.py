import subprocess
import sys

import numpy as np

import upf


def test_importing_the_library_loads_nothing_heavy_and_nothing_above_it():
    listing = "import sys, upf; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True).stdout
    unwanted = {"pandas", "scipy", "matplotlib", "joblib", "upf.builder", "upf.replication"}
    assert "upf.particle" in loaded.split()
    assert not unwanted & set(loaded.split())


def test_a_run_leaves_numpys_settings_alone(walk):
    before = np.geterr(), np.getbufsize()
    next(upf.UPF(walk()).run([1.0, 2.0], seed=0).beliefs())
    assert (np.geterr(), np.getbufsize()) == before
