"""`world` gives the ranks of the running code. With no launcher, a program is one rank and needs no MPI."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import NoReturn

from testbed.machine.collectives import World
from testbed.machine.launcher import load_mpi
from testbed.machine.membership import launched_as
from testbed.machine.mpi_world import MpiWorld

ONE_RANK = World()
after_joining: list[Callable[[World], None]] = []  # Each is called once this process has met the other ranks.
_entered: ContextVar[World | None] = ContextVar("world", default=None)


def world() -> World:
    return _entered.get() or _launched_world()


@contextmanager
def enter(ranks: World) -> Iterator[None]:
    """Make `world` return these ranks, in this thread only."""
    token = _entered.set(ranks)
    try:
        yield
    finally:
        _entered.reset(token)


def alone() -> AbstractContextManager[None]:
    """Act as a job of one rank, which sees the whole of any index. A user's function may then call any `Index`."""
    return enter(ONE_RANK)


@cache
def _launched_world() -> World:
    mpi = load_mpi() if launched_as().size > 1 or "mpi4py.MPI" in sys.modules else None
    if mpi is None or mpi.COMM_WORLD.size == 1:
        return ONE_RANK
    ranks = MpiWorld(mpi)
    # Otherwise a rank with an uncaught exception would wait in MPI_Finalize for ranks that wait for it.
    report = sys.excepthook
    sys.excepthook = lambda *exception: conclude(lambda: report(*exception))
    for callback in after_joining:
        callback(ranks)
    return ranks


def conclude(report: Callable[[], object] | None, status: int = 1) -> bool:
    """Each rank calls this last, with a way to report its failure or with None. Return whether it has reported.

    Of the ranks that have failed, only the first reports.
    """
    ranks = _launched_world() if _launched_world.cache_info().currsize else None
    if isinstance(ranks, MpiWorld):
        is_speaker = ranks.choose_speaker(report, status)
    else:
        launch = launched_as()  # Slurm's tasks are separate until they have met, and rank 0 may not know of others.
        is_speaker = launch.rank == 0 or launch.by_srun or not launch.is_size_known
    if report and is_speaker:
        report()
    return bool(report and is_speaker)


def abandon(report: Callable[[], object]) -> NoReturn:
    """End the whole job from a place where no exception can be raised."""
    if not conclude(report):
        time.sleep(1)  # The rank that speaks must not be killed before it has.
    if _launched_world.cache_info().currsize and isinstance(_launched_world(), MpiWorld):
        time.sleep(0.2)  # The launcher needs time to pass the message on.
        load_mpi().COMM_WORLD.Abort(1)
    os._exit(1)
