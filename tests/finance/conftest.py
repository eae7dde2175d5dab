import os
import socket

import pytest

from upf.finance import DataUnavailableError, load_ftse


@pytest.fixture
def dead_address():
    """A loopback port that is ours and that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def ftse(monkeypatch, dead_address):
    """`load_ftse`, where the real files are at hand. Only CI may download them, and must."""
    in_ci = bool(os.environ.get("CI"))
    if not in_ci:
        monkeypatch.setenv("UPF_DATA_URL", dead_address)
    try:
        load_ftse()
    except DataUnavailableError as error:
        if in_ci:
            pytest.fail(str(error))
        pytest.skip("the FTSE files are absent: set UPF_DATA_DIR, or build chapter 9 once")
    return load_ftse


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    """The real yfinance, with a stand-in answering every request that it would send."""
    pytest.importorskip("yfinance", reason="the markets extra is not installed")
    from yahoo_stand_in import StandIn

    return StandIn().install(monkeypatch.setattr, tmp_path)
