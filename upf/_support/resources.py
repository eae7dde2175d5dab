"""Memory and progress: what every long job must look after."""

import sys
import time
from collections.abc import Iterator
from itertools import count, islice

from upf.errors import TooLargeError

_ALWAYS_FITS = 2**28
# A browser tells nothing of its memory, and a phone ends a page that takes much more than this.
_IN_A_WEB_PAGE = 10**9
_PATIENCE_SECONDS = 3.0


def _free_bytes() -> int:
    if sys.platform == "emscripten":
        return _IN_A_WEB_PAGE
    import psutil

    return psutil.virtual_memory().available


def fits_in_memory(floats: float) -> bool:
    return 8 * floats < _ALWAYS_FITS or 8 * floats <= _free_bytes()


def require_memory(floats: float, job: str) -> None:
    if not fits_in_memory(floats):
        raise TooLargeError(
            f"{job} would need about {8 * floats / 1e9:,.1f} GB of memory, and "
            f"{_free_bytes() / 1e9:,.1f} GB is free. Make the job smaller, or split it."
        )


def _watched() -> bool:
    """Whether stderr is a terminal or a notebook, where a bar is redrawn in place."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or bool(getattr(sys.stderr, "isatty", bool)())


def counted(total: int | None, label: str, show: bool) -> Iterator[int]:
    """0, 1, 2, ... up to `total`, with a progress bar once the loop has taken a few seconds."""
    show = show and _watched()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    numbers = islice(count(), total)
    for done in numbers:
        yield done
        if show and time.monotonic() > deadline:
            from tqdm import tqdm

            yield from tqdm(numbers, label, total=total, initial=done + 1, leave=False)
