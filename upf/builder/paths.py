"""Where the book's sources are, in a checkout or an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
ASSETS = PACKAGE / "builder" / "assets"
SOURCE = PACKAGE / "_source" if (PACKAGE / "_source").is_dir() else PACKAGE.parent

#: Set in a chapter's kernel during a build: the folder that collects what the chapter makes.
RESULTS_VARIABLE = "UPF_BOOK_RESULTS"
