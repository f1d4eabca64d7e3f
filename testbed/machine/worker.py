"""A worker is any rank of a `Team` but the first. It repeats each of the first rank's calls, and says nothing."""

import gc
import os
import pickle
import select
import socket
import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from testbed.errors import UserError, some_of
from testbed.inputs import job
from testbed.machine.socket_world import CannotShareError, Kind, SocketWorld
from testbed.machine.world import enter


def _exit_with_caller(link: socket.socket) -> None:
    """The socket closes however the caller ends, even if it is killed while this rank is busy."""
    waiting = select.poll()
    waiting.register(link, select.POLLHUP)
    waiting.poll()
    os._exit(0)


class _RefusedImports:
    """As the last finder of modules, it notes those that only the current folder has. It imports none of them."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, package_path: Any, target: Any = None) -> None:
        if package_path is None and PathFinder.find_spec(name, [str(Path.cwd())]):
            self.names.append(name)


_refused = _RefusedImports()


def _prepare(ranks: SocketWorld, message: bytes, own_path: list[str]) -> Callable[[], Any]:
    with ranks.local_section():
        try:
            folder, path, environment, call = pickle.loads(message)
            os.chdir(folder)
            if environment != dict(os.environb):  # The user's code may read what was set after this worker started.
                os.environb.clear()
                os.environb.update(environment)
            sys.path[:] = dict.fromkeys([*path, *own_path])
            prepare, function, given, keywords = pickle.loads(call)
        except Exception as error:
            raise UserError(f"{type(error).__name__}: {error}") from None
    prepare()
    return partial(function, *given, **keywords)


def _in_step(ranks: SocketWorld, work: Callable[[], Any]) -> Any:
    """Do the work and tell the others how it went. Return its result, or None if it failed."""
    _refused.names.clear()
    try:
        result = work()
    except Exception as error:
        reason = f"it imports {some_of(_refused.names)}, and workers import nothing from the current folder"
        ranks.finish(CannotShareError(reason) if _refused.names else error)
        return None
    ranks.finish(None)
    return result


def _serve_one_call(ranks: SocketWorld, own_path: list[str]) -> None:
    message = ranks.receive(0, Kind.CALL)[1]
    with job():
        if call := _in_step(ranks, partial(_prepare, ranks, message, own_path)):
            _in_step(ranks, call)
    os.chdir("/")  # An idle worker does not keep the caller's folder in use.


def serve(rank: int, turns_out: int, turns_in: int, *descriptors: int) -> None:
    """The ends of the team's pipe come first. `descriptors` are the sockets to the other ranks, in their order."""
    others = (other for other in range(len(descriptors) + 1) if other != rank)
    sockets = {other: socket.socket(fileno=number) for other, number in zip(others, descriptors, strict=True)}
    threading.Thread(target=_exit_with_caller, args=[sockets[0]], daemon=True).start()
    import_module("testbed").Index  # noqa: B018 (this loads the engine while the caller goes on)
    # Notes, warnings and progress come from the first rank. A fatal signal's message still reaches the terminal.
    sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    gc.freeze()  # Otherwise a full collection would keep the other ranks waiting.
    sys.meta_path.append(_refused)
    ranks, own_path = SocketWorld(rank, sockets, [turns_out, turns_in]), sys.path.copy()
    with enter(ranks):
        while True:
            _serve_one_call(ranks, own_path)
