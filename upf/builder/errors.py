"""The error that ``upf-book`` prints without a traceback."""

import re
from collections.abc import Iterable


class BuildError(Exception):
    """A fault in the book or the command line; the message names the cause."""


def refuse(heading: str, faults: Iterable[str]) -> None:
    """Raise one error that lists all the faults, if there are any."""
    listed = "".join(f"\n  {fault}" for fault in faults)
    if listed:
        raise BuildError(f"{heading}:{listed}")


def plain(text: str) -> str:
    """Another program's message without its terminal colours."""
    return re.sub(r"\x1b\[[\d;]*m", "", text)
