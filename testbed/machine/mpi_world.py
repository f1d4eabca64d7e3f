"""The ranks that a launcher has started talk through MPI."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from testbed.machine.collectives import SharedWorld, StoppedError

T = TypeVar("T")
_PATIENCE = 3.0  # A failed rank waits this many seconds for the others.
_STOP, _ARRAY = 1, 2  # These are the tags of messages between two ranks.


class MpiWorld(SharedWorld):
    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        # Duplicates keep our messages apart from those of the user's own program.
        self._comm, self._farewell = mpi.COMM_WORLD.Dup(), mpi.COMM_WORLD.Dup()
        self.rank, self.size = self._comm.rank, self._comm.size

    def _all_reduce(self, values: np.ndarray, operation: np.ufunc) -> None:
        self._comm.Allreduce(self._mpi.IN_PLACE, values, self._mpi.SUM if operation is np.add else self._mpi.MAX)

    def _broadcast(self, value: Any) -> Any:
        return self._comm.bcast(value)

    def allgather(self, value: T) -> list[T]:
        return self._comm.allgather(value)

    def exchange(self, parcels: list[T]) -> list[T]:
        return self._comm.alltoall(parcels)

    def swap(self, partner: int, outgoing: np.ndarray, incoming: np.ndarray) -> None:
        self.bytes_sent += outgoing.nbytes
        self._comm.Sendrecv(outgoing, partner, _ARRAY, incoming, partner, _ARRAY)

    def _any_failed(self, has_failed: bool) -> bool:
        others = [rank for rank in range(self.size) if rank != self.rank] if has_failed else []
        calls = [self._comm.isend(None, rank, _STOP) for rank in others]
        failed = np.array([has_failed], np.int64)
        self._all_reduce(failed, np.add)
        for _ in range(failed[0] - has_failed):
            self._comm.recv(tag=_STOP)
        self._mpi.Request.waitall(calls)
        return bool(failed[0])

    def stop_if_another_failed(self) -> None:
        if self._comm.Iprobe(tag=_STOP):
            raise StoppedError

    def choose_speaker(self, report: Callable[[], object] | None) -> bool:
        """Meet the others at the end of the job, and return whether this is the first of the ranks that have failed.

        If they do not come, they are waiting for this rank somewhere else, so it reports and aborts the job.
        """
        first_failed = np.array([self.rank if report else self.size])
        meeting = self._farewell.Iallreduce(self._mpi.IN_PLACE, first_failed, self._mpi.MIN)
        # Later ranks wait longer, so that one abort comes first.
        deadline = time.monotonic() + _PATIENCE * (1 + self.rank / self.size)
        while not meeting.Test():
            if report and time.monotonic() > deadline:
                report()
                sys.stderr.flush()
                time.sleep(0.2)  # The launcher needs time to pass the message on.
                self._mpi.COMM_WORLD.Abort(1)
                os._exit(1)  # MPICH's Abort may return before the launcher has killed this process.
            time.sleep(0.001)
        return bool(first_failed[0] == self.rank)
