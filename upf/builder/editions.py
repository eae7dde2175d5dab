"""Add the notebooks, the decks and the PDF to the site, and link each page to its own."""

import html
import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from upf.builder import notebooks, pdf, slides
from upf.builder.errors import BuildError
from upf.builder.repository import Repository
from upf.builder.runs import Run

PDF = "upf-book.pdf"


def write(
    book: Path,
    runs: Mapping[str, Run],
    others: set[str],
    repository: Repository | None,
    with_pdf: bool,
    folder: Path,
) -> None:
    """Write into `folder` the files to lay over the site that was rendered from `book`."""
    site = book / "_build" / "html"
    config = yaml.safe_load((book / "_config.yml").read_text("utf-8"))
    files = {}
    for name, run in runs.items():
        links = {}
        if run.page.code:
            notebook = f"{name}.ipynb"
            files[f"notebooks/{notebook}"] = notebooks.export(run, site, False, repository)
            files[f"solutions/{notebook}"] = notebooks.export(run, site, True, repository)
            links["Notebook"] = f"notebooks/{notebook}"
            links |= repository.launchers(notebook) if repository else {}
        try:
            deck = slides.deck(site, name, config["title"])
        except BuildError:
            if name not in others:
                raise
            deck = None
        if deck:
            files[f"slides/{name}.html"] = deck
            links["Slides"] = f"slides/{name}.html"
        if with_pdf:
            links["Book as PDF"] = PDF
        if links:
            files[f"{name}.html"] = _with_links((site / f"{name}.html").read_text("utf-8"), links)
    if repository:
        files |= {f"notebooks/{name}": text for name, text in repository.binder_files.items()}
    folder.mkdir()
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    if with_pdf:
        print("Printing the PDF", flush=True)
        names = [name for name in runs if name not in others]
        (folder / PDF).write_bytes(pdf.render(site, names, config["title"], config["author"]))


def _with_links(page: str, links: Mapping[str, str]) -> str:
    anchors = "".join(
        f'<a href="{html.escape(address)}"{" download" * (text == "Notebook")}>{text}</a>'
        for text, address in links.items()
    )
    bar = f'<p class="upf-links">{anchors}</p>'
    return re.sub(r'(?s)<article class="bd-article".*?</h1>', lambda title: title[0] + bar, page)
