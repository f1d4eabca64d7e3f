"""The ranks that a launcher has started talk through MPI."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from testbed.machine.collectives import StoppedError
from testbed.machine.shared_world import SharedWorld

_PATIENCE = 3.0  # A failed rank waits this many seconds for the others.
_LONGEST_SLEEP = 0.02
_RANKS_OF_HOST = "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"  # MPICH and Open MPI set these.
_HASTE = 0.3  # The first rank waits only this long after Ctrl-C, which the others do not see while they are in MPI.
_INTERRUPTED = 130  # This is the exit status after Ctrl-C.
_MOST_BYTES = 1 << 30  # Open MPI counts a message's bytes in 32 bits, so more than this go in pieces.
_VALUE, _ARRAY, _REQUEST, _PASSED, _FAILED = range(5)  # These are the tags of messages.


class MpiWorld(SharedWorld):
    def __init__(self, mpi: Any) -> None:
        self._mpi = mpi
        # Duplicates keep our messages apart from those of the user's own program.
        self._comm, self._verdicts, self._farewell = (mpi.COMM_WORLD.Dup() for _ in range(3))
        super().__init__(self._comm.rank, self._comm.size)
        self._is_oversubscribed = any(int(os.environ.get(name, 1)) > (os.cpu_count() or 1) for name in _RANKS_OF_HOST)

    def _sleep_until(self, is_ready: Callable[[], bool]) -> None:
        """MPI spins while it waits. With more ranks than cores, that would take a core from a rank that has work."""
        started = time.monotonic()
        while self._is_oversubscribed and not is_ready():
            time.sleep(min((time.monotonic() - started) / 4, _LONGEST_SLEEP))

    def _complete(self, requests: list[Any]) -> None:
        self._sleep_until(lambda: self._mpi.Request.Testall(requests))
        self._mpi.Request.Waitall(requests)

    def _trade_bytes(self, partner: int, outgoing: bytes | None, receives: bool) -> Any:
        """A piece that is not full is the last."""
        sending, pieces = [], list[bytearray]()
        for start in range(0, len(outgoing) + 1, _MOST_BYTES) if outgoing is not None else ():
            piece = memoryview(outgoing or b"")[start : start + _MOST_BYTES]
            sending.append(self._comm.Isend(piece, partner, _VALUE))
            self._count_sent(len(piece))
        while receives and (not pieces or len(pieces[-1]) == _MOST_BYTES):
            self._sleep_until(lambda: self._comm.Iprobe(partner, _VALUE))
            self._comm.Probe(partner, _VALUE, status := self._mpi.Status())
            pieces.append(bytearray(status.Get_count()))
            self._complete([self._comm.Irecv(pieces[-1], partner, _VALUE)])
            self._count_received(len(pieces[-1]))
        self._complete(sending)
        return pieces[0] if len(pieces) == 1 else b"".join(pieces)

    def swap(self, partner: int, outgoing: np.ndarray, incoming: np.ndarray) -> None:
        outgoing, incoming = outgoing.reshape(-1).view(np.uint8), incoming.reshape(-1).view(np.uint8)
        for start in range(0, max(len(outgoing), len(incoming)), _MOST_BYTES):
            given, taken = outgoing[start : start + _MOST_BYTES], incoming[start : start + _MOST_BYTES]
            self._complete([self._comm.Irecv(taken, partner, _ARRAY), self._comm.Isend(given, partner, _ARRAY)])
            self._count_sent(len(given))
            self._count_received(len(taken))

    def send_request(self, dealer: int, wants: bool) -> None:
        self._comm.Send(bytes([wants]), dealer, _REQUEST)
        self._count_sent(1)

    def wait_for_request(self, members: set[int]) -> int:
        self._sleep_until(lambda: self._comm.Iprobe(tag=_REQUEST))
        self._comm.Probe(tag=_REQUEST, status=(status := self._mpi.Status()))
        return status.source

    def read_request(self, member: int) -> bool:
        self._comm.Recv(wants := bytearray(1), member, _REQUEST)
        self._count_received(1)
        return bool(wants[0])

    def _any_failed(self, has_failed: bool) -> bool:
        """A rank sends one verdict to each neighbour in the tree, however many ranks fail.

        It passes a failure on at once. It tells a neighbour that all is well once all its other neighbours have.
        """
        neighbours = [*self._children, self._parent] if self.rank else self._children
        verdicts = [self._verdicts.Irecv(bytearray(), neighbour) for neighbour in neighbours]
        untold, unheard, sending, status = set(neighbours), set(neighbours), [], self._mpi.Status()
        while True:
            for neighbour in [neighbour for neighbour in untold if has_failed or unheard <= {neighbour}]:
                sending.append(self._verdicts.Isend(b"", neighbour, _FAILED if has_failed else _PASSED))
                self._count_sent(0)
                untold.remove(neighbour)
            if not unheard:
                self._complete(sending)
                return has_failed
            self._sleep_until(lambda: any(verdict and verdict.Get_status() for verdict in verdicts))
            unheard.remove(neighbours[self._mpi.Request.Waitany(verdicts, status)])
            self._count_received(0)
            has_failed |= status.tag == _FAILED

    def stop_if_another_failed(self) -> None:
        if self._verdicts.Iprobe(tag=_FAILED):
            raise StoppedError

    def choose_speaker(self, report: Callable[[], object] | None, status: int) -> bool:
        """Meet the others at the end of the job, and return whether this is the first of the ranks that have failed.

        If they do not come, they are waiting for this rank somewhere else, so it reports and aborts the job.
        """
        first_failed = np.array([self.rank if report else self.size])
        meeting = self._farewell.Iallreduce(self._mpi.IN_PLACE, first_failed, self._mpi.MIN)
        # Later ranks wait longer, so that one abort comes first.
        is_hasty = status == _INTERRUPTED and self.rank == 0
        deadline = time.monotonic() + (_HASTE if is_hasty else _PATIENCE * (1 + self.rank / self.size))
        while not meeting.Test():
            if report and time.monotonic() > deadline:
                report()
                sys.stderr.flush()
                time.sleep(0.2)  # The launcher needs time to pass the message on.
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The library would add a line of its own.
                self._mpi.COMM_WORLD.Abort(status)
                os._exit(status)  # MPICH's Abort may return before the launcher has killed this process.
            time.sleep(0.001)
        return bool(first_failed[0] == self.rank)
