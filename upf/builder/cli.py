"""The ``upf-book`` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from upf.builder.errors import BuildError
from upf.builder.paths import SOURCE


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    given = _parser().parse_args(arguments)
    try:
        _run(given)
    except ModuleNotFoundError as error:
        advice = 'install the "book" extra: pip install ".[book]" in a checkout'
        print(f"upf-book: {error}; {advice}", file=sys.stderr)
        return 1
    except (BuildError, OSError) as error:
        print(f"upf-book: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run(given: argparse.Namespace) -> None:
    # Imported late so that --help is quick, and works without the book's tools.
    from upf.builder.build import Options, build
    from upf.builder.lint import lint

    if given.command == "lint":
        lint(given.source, given.chapter, given.fix)
    else:
        build(
            Options(
                given.source,
                given.out,
                given.chapter,
                given.parameter,
                given.strict,
                given.record,
                given.force,
            )
        )


def _folder(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="upf-book", description="Build the book from its code.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument(
            "--source",
            type=_folder,
            default=SOURCE,
            metavar="DIR",
            help="the folder with _toc.yml and book/ (default: this package's)",
        )
        sub.add_argument(
            "--chapter",
            nargs="+",
            action="extend",
            default=[],
            metavar="NAME",
            help="only these pages, by number or file name: 3, 03, index",
        )
        return sub

    build = command("build", "run the chapters and write html/, figures/ and tables/")
    build.add_argument(
        "--out", type=_folder, default="_build", metavar="DIR", help="default: _build"
    )
    build.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="override a parameter in each chapter that has it",
    )
    for flag, summary in [
        ("--force", "run unchanged chapters too"),
        ("--strict", "fail on substituted data, or a table that differs from its record"),
        ("--record", "replace the records in data/results/ by this build's tables"),
    ]:
        build.add_argument(flag, action="store_true", help=summary)

    lint = command("lint", "run ruff on the chapters' code cells")
    lint.add_argument("--fix", action="store_true", help="format the cells in place")
    return parser
