import shutil

import pytest
from sample_book import SAMPLE, upf_book, write_book


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample book, built once. Tests that change it take `sample_copy`."""
    book = write_book(tmp_path_factory.mktemp("sample"), SAMPLE)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GITHUB_REPOSITORY", raising=False)
        assert upf_book(book, "build", "--strict") == 0
    return book


@pytest.fixture
def sample_copy(sample, tmp_path):
    return shutil.copytree(sample, tmp_path / "a copy")


@pytest.fixture
def book_of(tmp_path):
    """Make a book whose first chapter has the given text."""
    return lambda text, **more: write_book(
        tmp_path / "book", {"index": "# Home\n", "01_one": text, **more}
    )


@pytest.fixture(autouse=True)
def off_github(monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
