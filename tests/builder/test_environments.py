import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from sample_book import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_lock_file_pins_all_that_pyproject_asks_for():
    pins = map(Requirement, (ROOT / "requirements.lock").read_text().splitlines())
    locked = {
        pin.name: str(pin.specifier).removeprefix("==")
        for pin in pins
        if pin.marker is None or pin.marker.evaluate()
    }
    groups = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for wanted in (Requirement(line) for group in groups for line in group):
        if wanted.name != PROJECT["name"]:
            version = locked.get(canonicalize_name(wanted.name))
            assert version and version in wanted.specifier, f"{wanted}: run make lock"


def test_conda_installs_the_lock_file_and_has_no_list_of_its_own():
    python, *rest = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert python.removeprefix("python=") in Requirement(f"p{PROJECT['requires-python']}").specifier
    assert rest == ["make", "pip", {"pip": ["--requirement requirements.lock", "--editable ."]}]
