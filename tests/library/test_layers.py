import subprocess
import sys


def test_importing_the_library_loads_nothing_heavy_and_nothing_above_it():
    listing = "import sys, upf; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True).stdout
    unwanted = {"pandas", "scipy", "matplotlib", "joblib", "upf.builder", "upf.replication"}
    assert "upf.particle" in loaded.split()
    assert not unwanted & set(loaded.split())
