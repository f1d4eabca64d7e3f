"""Files are read by memory map, and a reader stops with a message if one is taken away.

A local file outlives its removal while it is mapped. On NFS it does not, if another host removes it, and the next
page that has to be fetched raises SIGBUS. Any read may be that one, so there is no place to check beforehand.
"""

import ctypes
import errno
import mmap
import os
import signal
import sys
from functools import cache
from pathlib import Path
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

from testbed.errors import DamagedIndexError

GONE = (errno.ENOENT, errno.ESTALE)
_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(ctypes.c_size_t), ctypes.c_void_p)
_SA_SIGINFO, _SI_ADDR = 4, 2  # On 64-bit Linux, the third word of a siginfo_t is the address that could not be read.


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


class _Map(mmap.mmap):
    path: Path
    address: int


_maps: "WeakValueDictionary[int, _Map]" = WeakValueDictionary()
_earlier_action = _SignalAction()


def _lost_error(path: Path) -> DamagedIndexError:
    return DamagedIndexError(
        f"{path} can no longer be read. On NFS, this happens when another host changes an index that is in use: "
        "run the command again, or open the index again. If nothing has changed it, run `testbed check`."
    )


def _stop(path: Path) -> NoReturn:
    # These are imported here so that an edit to them does not recompile the kernels that read files.
    from testbed.formats.outputs.drafts import remove_open_drafts
    from testbed.machine.world import abandon

    try:
        remove_open_drafts()
    finally:
        abandon(lambda: os.write(2, f"testbed: {_lost_error(path)}\n".encode(errors="replace")))


@_Handler
def _on_bus_error(number: int, details: Any, context: int) -> None:
    """Python's own handlers run only after the read has been repeated, and it would fail for ever.

    This one interrupts a plain read of memory, where Python may be called, but it cannot raise through a kernel.
    """
    for reference in _maps.valuerefs():  # This is a copy, since another thread may be opening a file.
        if (mapped := reference()) is not None and 0 <= details[_SI_ADDR] - mapped.address < len(mapped):
            _stop(mapped.path)
    ctypes.CDLL(None).sigaction(number, ctypes.byref(_earlier_action), None)  # The fault is not in an index.
    signal.raise_signal(number)


@cache
def _catch_bus_errors() -> None:
    if sys.platform == "linux":
        action = _SignalAction(handler=_on_bus_error, flags=_SA_SIGINFO)
        ctypes.CDLL(None).sigaction(signal.SIGBUS, ctypes.byref(action), ctypes.byref(_earlier_action))


def map_bytes(descriptor: int, path: Path) -> np.ndarray:
    """Map a whole file to be read only."""
    _catch_bus_errors()
    mapped = _Map(descriptor, 0, access=mmap.ACCESS_READ)
    content = np.frombuffer(mapped, np.uint8)
    mapped.path, mapped.address = path, content.ctypes.data
    _maps[mapped.address] = mapped
    return content


def check_map(content: np.ndarray) -> None:
    """Raise if the file of these bytes is known to be lost. Unlike the signal, a program can catch this."""
    if (mapped := _maps.get(content.ctypes.data)) is not None:
        try:
            is_lost = mapped.size() < len(mapped)
        except OSError as error:
            is_lost = error.errno == errno.ESTALE
        if is_lost:
            raise _lost_error(mapped.path)
