"""This job's ranks and what they do together. Started without a launcher, it is one rank and needs no MPI."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from testbed.errors import RankCrashError, UserError
from testbed.machine.launcher import launched_as, load_mpi, started_by_srun

T = TypeVar("T")
_PATIENCE = 3.0  # seconds that a failed rank waits for the others
_STOP = 1  # the tag of a failing rank's call to the others


class _StoppedError(Exception):
    """Another rank has failed."""


class World:
    def __init__(self, mpi: Any = None) -> None:
        self.mpi = mpi
        # A duplicate keeps our messages apart from those of the user's own program.
        self.comm: Any = mpi.COMM_WORLD.Dup() if mpi else None
        self.farewell: Any = mpi.COMM_WORLD.Dup() if mpi else None
        self.rank: int = mpi.COMM_WORLD.rank if mpi else 0
        self.size: int = mpi.COMM_WORLD.size if mpi else 1
        self.bytes_sent = 0  # what this rank has put into array collectives
        self._working_alone = False

    def sum(self, counts: np.ndarray) -> np.ndarray:
        """Integers only: a sum of floats would depend on the number of ranks."""
        return self._all_reduce(counts.astype(np.int64, casting="safe"), "SUM")

    def maximum(self, values: np.ndarray) -> np.ndarray:
        return self._all_reduce(values.copy(), "MAX")

    def _all_reduce(self, values: np.ndarray, operation: str) -> np.ndarray:
        if self.size > 1:
            self.bytes_sent += values.nbytes
            self.comm.Allreduce(self.mpi.IN_PLACE, values, getattr(self.mpi, operation))
        return values

    def allgather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.comm.allgather(value) if self.size > 1 else [value]

    def exchange(self, parcels: list[T]) -> list[T]:
        """Send parcel i to rank i; return what each rank sent here."""
        return self.comm.alltoall(parcels) if self.size > 1 else parcels

    def on_root(self, work: Callable[[], T]) -> T:
        """Do the work on the first rank; all ranks get its result or its error."""
        if self.size == 1:
            return work()
        with self.local_section():
            result = work() if self.rank == 0 else None
        return self.comm.bcast(result)

    @contextmanager
    def local_section(self) -> Iterator[None]:
        """Work with no collective in it. If it fails on any rank, every rank leaves with the same error."""
        if self.size == 1 or self._working_alone:
            yield
            return
        failure: Exception | None = None
        self._working_alone = True
        try:
            yield
        except _StoppedError:
            pass
        except (UserError, OSError) as error:
            failure = error
        except MemoryError:
            failure = MemoryError()  # NumPy's own kind cannot be sent
        except Exception:
            failure = RankCrashError(f"rank {self.rank} crashed:\n{traceback.format_exc().rstrip()}")
        finally:
            self._working_alone = False
        self._share(failure)

    def _share(self, failure: Exception | None) -> None:
        others = [rank for rank in range(self.size) if rank != self.rank] if failure else []
        calls = [self.comm.isend(None, rank, _STOP) for rank in others]
        failed = np.array([failure is not None], np.int64)
        self.comm.Allreduce(self.mpi.IN_PLACE, failed)
        if not failed[0]:
            return
        for _ in range(failed[0] - (failure is not None)):
            self.comm.recv(tag=_STOP)
        self.mpi.Request.waitall(calls)
        raise next(error for error in self.allgather(failure) if error)

    def stop_if_another_failed(self) -> None:
        """Long work inside `local_section` calls this now and then, so that a failure ends the job promptly."""
        if self.size > 1 and self.comm.Iprobe(tag=_STOP):
            raise _StoppedError


after_joining: list[Callable[[World], None]] = []  # Each is called once this process has met the other ranks.


@cache
def world() -> World:
    if launched_as()[1] == 1 and "mpi4py.MPI" not in sys.modules:
        return World()
    ranks = World(load_mpi())
    if ranks.size > 1:
        # Otherwise a rank with an uncaught exception would wait in MPI_Finalize for ranks that wait for it.
        report = sys.excepthook
        sys.excepthook = lambda *exception: conclude(lambda: report(*exception))
        for callback in after_joining:
            callback(ranks)
    return ranks


def conclude(report: Callable[[], object] | None) -> bool:
    """The last thing that each rank does: with a way to report its failure, or with None. Returns whether it reported.

    Of the ranks that failed, only the first reports. If the others do not come, they are waiting for this one
    somewhere else, and it ends the job.
    """
    ranks = world() if world.cache_info().currsize else None
    if ranks is None or ranks.size == 1:
        speaker = launched_as()[0] == 0 or started_by_srun()  # Slurm's tasks are separate until they have met.
    else:
        first_failed = np.array([ranks.rank if report else ranks.size])
        meeting = ranks.farewell.Iallreduce(ranks.mpi.IN_PLACE, first_failed, ranks.mpi.MIN)
        # Later ranks wait longer, so that one abort comes first.
        deadline = time.monotonic() + _PATIENCE * (1 + ranks.rank / ranks.size)
        while not meeting.Test():
            if report and time.monotonic() > deadline:
                report()
                sys.stderr.flush()
                time.sleep(0.2)  # for the launcher to pass the message on
                ranks.mpi.COMM_WORLD.Abort(1)
                os._exit(1)  # MPICH's Abort may return before the launcher has killed this process.
            time.sleep(0.001)
        speaker = first_failed[0] == ranks.rank
    if report and speaker:
        report()
    return bool(report and speaker)
