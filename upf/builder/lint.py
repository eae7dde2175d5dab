"""``upf-book lint``: run ruff on the chapters' code cells."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat

from upf.builder.errors import BuildError, refuse
from upf.builder.sources import Page, choose, page_names

# A page has room for fewer characters than an editor has.
LINE_LENGTH = 88
# A solution redefines the function of its starter cell.
CHECK = ["check", "--ignore=F811", "--output-format=json"]
CHECK += ["--config", "lint.isort.known-first-party=['upf']"]


def lint(source: Path, chapters: Sequence[str], fix: bool) -> None:
    """Check the cells' code and layout. With `fix`, first lay them out as ruff would."""
    faults: list[str] = []
    for name in choose(page_names(source), chapters):
        page = Page.read(source, name)
        if not page.code:
            continue
        tidy = _formatted(page, source)
        if fix and tidy != page.text:
            (source / "book" / f"{name}.md").write_text(tidy, "utf-8")
            page = Page(name, tidy)
        elif tidy != page.text:
            faults.append(f"book/{name}.md: cells are not formatted (upf-book lint --fix)")
        faults += _findings(page, source)
    refuse("ruff found faults", faults)
    print("The code cells are clean.")


def _ruff(arguments: list[str], page: Page, source: Path) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "ruff", *arguments, "--no-cache", f"--line-length={LINE_LENGTH}"]
        + [f"--stdin-filename={page.name}.ipynb"],
        input=nbformat.writes(page.notebook()),
        capture_output=True,
        encoding="utf-8",
        cwd=source,
    )
    if not done.stdout:
        raise BuildError(f"ruff could not read book/{page.name}.md: {done.stderr}")
    return done.stdout


def _start(page: Page, fence_line: int, code: str) -> int:
    """The offset in the page's text of the code whose fence opens at `fence_line`."""
    after_fence = sum(map(len, page.text.splitlines(keepends=True)[:fence_line]))
    return page.text.index(f"\n{code}", after_fence - 1) + 1


def _formatted(page: Page, source: Path) -> str:
    notebook = nbformat.reads(_ruff(["format"], page, source), as_version=4)
    tidy = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    text = page.text
    for cell, code in reversed(list(zip(page.code, tidy, strict=True))):
        start = _start(page, cell.line, cell.source)
        text = text[:start] + code + text[start + len(cell.source) :]
    return text


def _findings(page: Page, source: Path) -> Iterator[str]:
    notebook = page.notebook()
    for finding in json.loads(_ruff(CHECK, page, source)):
        index = finding["cell"] - 1
        start = _start(page, notebook.metadata.source_map[index], notebook.cells[index].source)
        line = page.text.count("\n", 0, start) + finding["location"]["row"]
        yield f"book/{page.name}.md:{line}: {finding['code']} {finding['message']}"
