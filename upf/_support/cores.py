"""Sharing a step between two cores. No result depends on whether there is a second."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from threading import RLock
from typing import TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_ALONE = nullcontext()
# A user's function need not be safe on two threads, so it is called by one at a time.
TURN: ContextVar[AbstractContextManager[object]] = ContextVar("turn", default=_ALONE)


def side_by_side(fn: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
    """`map`, on two threads if there are two cores. The jobs must share no random generator."""
    if len(jobs) < 2 or _cores() < 2:
        return [fn(job) for job in jobs]
    # The context carries NumPy's settings. If a job fails, those not yet begun are cancelled.
    shared = copy_context()
    shared.run(TURN.set, RLock())
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda job: shared.copy().run(fn, job), jobs))


def _cores() -> int:
    if sys.platform == "emscripten":
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
