"""Make ordinary notebooks, for students or with solutions, from the chapters."""

import re
from pathlib import Path

import nbformat
from bs4 import Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from upf.builder import article
from upf.builder.markdown import to_markdown
from upf.builder.repository import Repository
from upf.builder.runs import Run
from upf.builder.sources import has_tag

CELL_MARK = re.compile(r'<template data-cell="(\d+)"></template>')


def export(run: Run, html: Path, solutions: bool, repository: Repository | None) -> str:
    """The text of the page's ``.ipynb`` file, with the outputs of the build."""
    page = article.read(html, run.name)
    article.remove(page, "div.cell" if solutions else "div.cell, div.solution")
    # Markdown cannot nest cells in boxes, so exercises and solutions become subsections.
    for box in page.select("div.exercise, div.solution"):
        heading = article.one(box, ".admonition-title")
        heading.name = "h4" if "solution" in box["class"] else "h3"
        box.unwrap()
    for section in page.select("section"):
        section.unwrap()

    notebook = run.notebook()
    pieces = CELL_MARK.split(page.decode_contents() + _references(page, html))
    cells = [_prose(pieces[0])]
    if repository:
        cells.append(new_code_cell(repository.install_cell))
    for index, prose in zip(pieces[1::2], pieces[2::2], strict=True):
        cells += [_code(notebook.cells[int(index)]), _prose(prose)]
    notebook.cells = [cell for cell in cells if cell.source]
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
    del notebook.metadata["source_map"]
    return nbformat.writes(notebook) + "\n"


def _prose(html: str) -> NotebookNode:
    return new_markdown_cell(to_markdown(html))


def _code(cell: NotebookNode) -> NotebookNode:
    plain = new_code_cell(cell.source, outputs=cell.outputs)
    if has_tag(cell, "parameters"):
        plain.metadata.tags = ["parameters"]
    elif has_tag(cell, "hide-input") or has_tag(cell, "remove-input"):
        plain.metadata.jupyter = {"source_hidden": True}
    for output in plain.outputs:
        if "execution_count" in output:
            output.execution_count = None
        # Jupyter runs no script in a downloaded notebook: the player appears when the cell is run.
        if "upf" in output.get("metadata", {}):
            output.data.pop("text/html", None)
    return plain


def _references(page: Tag, html: Path) -> str:
    cited = {str(link["href"]).partition("#")[2] for link in page.select(".bibtex-citation a")}
    if not cited:
        return ""
    entries = article.read(html, "bibliography").select(".citation")
    items = [f"<li>{entry.p}</li>" for entry in entries if entry["id"] in cited]
    return f"<h2>References</h2><ul>{''.join(items)}</ul>"
