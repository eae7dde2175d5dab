"""Stage the executed pages and have Jupyter Book turn them into HTML."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import nbformat

from upf.builder import glue
from upf.builder.errors import BuildError, plain, refuse
from upf.builder.paths import ASSETS, PACKAGE
from upf.builder.runs import Run
from upf.builder.sources import page_names

UNRESOLVED = re.compile(r"(?:undefined label|equation not found|target not found): '?([^'\s]+)")


def stage(source: Path, runs: Mapping[str, Run], folder: Path) -> Path:
    """Lay out the book under `folder`, beside the library so that ``../upf/`` can be quoted."""
    book = folder / "book"
    shutil.copytree(source / "book", book, ignore=shutil.ignore_patterns("*.md", "*.ipynb"))
    shutil.copytree(PACKAGE, folder / "upf", ignore=shutil.ignore_patterns("_source", "*.pyc"))
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(source / name, book / name)
    (book / "_static").mkdir(exist_ok=True)
    shutil.copyfile(ASSETS / "player.js", book / "_static" / "player.js")
    for name in page_names(source):
        if name not in runs:
            notice = f"# {name}\n\nThis page was left out of the build by `--chapter`.\n"
            (book / f"{name}.md").write_text(notice, "utf-8")
        elif runs[name].page.code:
            _stage_notebook(runs[name], runs, book)
        else:
            (book / f"{name}.md").write_text(glue.fill(runs[name].page.text, name, runs), "utf-8")
    return book


def _stage_notebook(run: Run, runs: Mapping[str, Run], book: Path) -> None:
    notebook = run.notebook()
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = glue.fill(cell.source, run.name, runs)
        elif cell.cell_type == "code":
            # Figures and tables appear where their directives are, with their captions.
            cell.outputs = [out for out in cell.outputs if "upf" not in out.get("metadata", {})]
    nbformat.write(notebook, book / f"{run.name}.ipynb")
    shutil.copytree(run.folder, book / "_results" / run.name)


def render(book: Path, builder: str = "html") -> list[str]:
    """Build into ``book/_build`` and return the warnings, each with its place in the sources."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    done = subprocess.run(
        [*command, str(book), "--builder", builder, "-q"],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"},
    )
    messages = plain(done.stderr).replace(f"{book.parent}{os.sep}", "")
    messages = re.sub(r"(book)[/\\](\w+)\.(?:ipynb|md)(?:\.rst)?", r"\1/\2.md", messages)
    if done.returncode:
        raise BuildError(f"Jupyter Book failed:\n{messages or done.stdout}")
    return [
        m.strip() for m in re.split(r"\n(?=.*(?:WARNING|ERROR|CRITICAL): )", messages.strip()) if m
    ]


def judge(warnings: Sequence[str], chosen: Sequence[Run], others: set[str]) -> None:
    """Warnings are errors, except those that come of leaving the `others` out of the build.

    A label holds its chapter's short name (``eq-bayes-update`` is in ``ch-bayes``), which tells a
    misspelt label of a chosen chapter from a sound one elsewhere.
    """
    own = {run.page.label.removeprefix("ch-") for run in chosen}
    faults, elsewhere = [], set()
    for warning in warnings:
        unresolved = UNRESOLVED.search(warning)
        if any(warning.startswith(f"book/{name}.md") for name in others):
            continue
        if others and unresolved and own.isdisjoint(unresolved[1].split("-")[1:2]):
            elsewhere.add(unresolved[1])
        else:
            faults.append(warning)
    if elsewhere:
        print(f"Not checked, as they are outside this build: {', '.join(sorted(elsewhere))}")
    refuse("Jupyter Book warned", faults)
