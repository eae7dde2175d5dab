"""Where the book's sources are, in a checkout or an installed wheel."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ASSETS = PACKAGE / "builder" / "assets"
SOURCE = PACKAGE / "_source" if (PACKAGE / "_source").is_dir() else PACKAGE.parent

#: Set in a chapter's kernel during a build: the folder that collects what the chapter makes.
RESULTS_VARIABLE = "UPF_BOOK_RESULTS"


def absolute_if_path(text: str) -> str:
    """Kernels run in another folder, where a relative path of the user's would lead nowhere."""
    return os.path.abspath(text) if os.path.exists(text) else text
