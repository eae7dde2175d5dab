import pytest

from upf.builder.errors import BuildError
from upf.builder.publish import Destination, tree


@pytest.fixture
def new(tmp_path):
    (folder := tmp_path / "new").mkdir()
    for name in "abc":
        (folder / name).write_text(name)
    return tree(folder)


def destination(tmp_path):
    return Destination(tmp_path / "out", tmp_path / "ledger.json")


def test_nothing_is_written_if_a_name_holds_a_file_of_the_users(tmp_path, new):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "b").write_text("mine")
    with pytest.raises(BuildError, match="not as a build left them.*\n  b"):
        destination(tmp_path).write(new)
    assert {name: path.read_text() for name, path in tree(tmp_path / "out").items()} == {
        "b": "mine"
    }


def test_our_stale_files_go_unless_the_user_changed_them(tmp_path, new):
    destination(tmp_path).write(new)
    (tmp_path / "out" / "b").write_text("changed")
    destination(tmp_path).remove_all_but({"a": new["a"]})
    assert list(tree(tmp_path / "out")) == ["a", "b"]
