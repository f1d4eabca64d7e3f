"""A team needs no launcher. The caller is its first rank, and worker processes on this host are the others.

A call is sent to the workers, and then all ranks run the same code as they would under mpirun. The caller is one of
them, so it has its own result, error, notes and progress bar.
"""

import os
import pickle
import socket
import subprocess
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from testbed.errors import RankCrashError, UserError, notes
from testbed.machine import shipping
from testbed.machine.launcher import allow_open_files, python_command
from testbed.machine.socket_world import CannotShareError, Kind, SocketWorld
from testbed.machine.world import enter, world

T = TypeVar("T")
# A worker loads this very copy of the package, without putting the folder around it on its path.
_START_WORKER = """
import importlib.machinery, importlib.util, sys
root, path, rank, *descriptors = sys.argv[1:]
sys.path[:0] = filter(None, path.split(":"))
spec = importlib.machinery.PathFinder.find_spec("testbed", [root])
spec.loader.exec_module(sys.modules.setdefault("testbed", importlib.util.module_from_spec(spec)))
importlib.import_module("testbed.machine.worker").serve(int(rank), *map(int, descriptors))
"""
_teams: "weakref.WeakSet[Team]" = weakref.WeakSet()


def _end(workers: list[subprocess.Popen[bytes]], sockets: dict[int, socket.socket], turns: list[int]) -> None:
    for worker in workers:
        worker.kill()
    for worker in workers:
        worker.wait()
    for link in sockets.values():
        link.close()
    while turns:
        os.close(turns.pop())


class Team:
    """The workers end with this object, or with the process. After a crash or Ctrl-C the next call starts new ones."""

    def __init__(self, size: int) -> None:
        self.size, self.is_closed = size, False
        self._in_use = threading.Lock()
        self._start()
        _teams.add(self)

    def _start(self) -> None:
        self._workers: list[subprocess.Popen[bytes]] = []
        ends: list[dict[int, socket.socket]] = [{} for _ in range(self.size)]  # ends[a][b] leads from a to b.
        turns = list(os.pipe())
        self._end = weakref.finalize(self, _end, self._workers, ends[0], turns)
        allow_open_files(self.size**2 // 2)
        start = python_command("-c", _START_WORKER, str(Path(__file__).parents[2]), ":".join(shipping.import_path()))
        for rank in range(self.size):
            for later in range(rank + 1, self.size):
                ends[rank][later], ends[later][rank] = socket.socketpair()
            if rank:
                with ExitStack() as given:
                    descriptors = turns + [given.enter_context(link).fileno() for link in ends[rank].values()]
                    # In a session of its own, a worker does not get the terminal's Ctrl-C. The caller decides.
                    worker = subprocess.Popen(
                        [*start, *map(str, [rank, *descriptors])],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        cwd="/",
                        pass_fds=descriptors,
                        start_new_session=True,
                    )
                    self._workers.append(worker)
        self._ranks = SocketWorld(0, ends[0], turns, self._end)

    def close(self) -> None:
        """End the workers now or, if they are in the middle of a call, when that is over."""
        self.is_closed = True
        if self._in_use.acquire(blocking=False):
            self._end()
            self._ranks.kept = {}

    def call(self, prepare: Callable[[], object], function: Callable[..., T], /, *given: Any, **keywords: Any) -> T:
        """Call `prepare` and then the function on all ranks. Both must be picklable.

        One rank gives the same answer. So the caller works alone if the workers are busy or cannot take part.
        """
        if world().size > 1 or self.is_closed or not self._in_use.acquire(blocking=False):
            return function(*given, **keywords)
        try:
            given, keywords = tuple(map(_reusable, given)), {name: _reusable(one) for name, one in keywords.items()}
            self._prepare(prepare, function, given, keywords)
            return self._on_all_ranks(lambda: function(*given, **keywords))
        except CannotShareError as reason:
            notes.warning(f"This call runs on one rank, since it cannot be given to the others: {reason}")
        except KeyboardInterrupt:
            self._end()
            raise
        finally:
            self._in_use.release()
            if self.is_closed:
                self.close()
        return function(*given, **keywords)

    def _prepare(self, prepare: Callable[[], object], *call: Any) -> None:
        try:
            setting = Path.cwd(), shipping.import_path(), dict(os.environb)
            message = pickle.dumps((*setting, shipping.dumps((prepare, *call))))
        except Exception as error:
            raise CannotShareError(error) from None
        if not self._end.alive or any(worker.poll() is not None for worker in self._workers):
            self._end()
            self._start()

        def send_and_prepare() -> None:
            for rank in self._ranks.sockets:
                self._ranks.send(rank, Kind.CALL, message)
            with self._ranks.local_section():
                pass  # The workers unpickle the call.
            prepare()

        try:
            self._on_all_ranks(send_and_prepare)
        except (UserError, OSError) as error:
            raise CannotShareError(error) from None

    def _on_all_ranks(self, work: Callable[[], T]) -> T:
        """The workers are kept only if all ranks end alike."""
        is_in_step = False
        try:
            with enter(self._ranks):
                result = work()
            if failure := next(filter(None, self._ranks.finish(None)), None):
                self._end()
                raise failure
            is_in_step = True
            return result
        except UserError as error:
            others: list[Exception | None] = [None]
            with suppress(UserError, OSError, RankCrashError):
                others = self._ranks.finish(error) if self._end.alive else others
            is_in_step = all(str(other) == str(error) for other in others)
            if refusal := next((other for other in others if isinstance(other, CannotShareError)), None):
                raise refusal from None
            raise
        finally:
            if not is_in_step:
                self._end()


def _forget_teams() -> None:
    """A forked child must neither use its parent's workers nor keep them alive."""
    for team in _teams:
        team.is_closed = True
        team._end.detach()
        _end([], team._ranks.sockets, team._ranks.turns)


os.register_at_fork(after_in_child=_forget_teams)


def _reusable(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument


def team_for(ranks: int | None) -> Team | None:
    """Start the workers that a `ranks` keyword asks for. Return None if this job has that many ranks already."""
    if ranks is None:
        return None
    most, running = max(2 * (os.cpu_count() or 1), 16), world().size
    if isinstance(ranks, bool) or not isinstance(ranks, Integral) or not 1 <= ranks <= max(most, running):
        raise UserError(f"ranks must be a whole number from 1 to {most} on this machine, not {ranks!r}")
    if ranks != running > 1:
        raise UserError(f"ranks={ranks} was given, but a launcher has started {running} ranks; use one or the other")
    return None if ranks == running else Team(int(ranks))
