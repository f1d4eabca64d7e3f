"""A hash gives each string an owner, so that equal strings of different ranks meet on one."""

import numpy as np

from testbed.machine.world import world
from testbed.native.jit import kernel
from testbed.storage.strings import string_at
from testbed.strings import Strings

_FNV_BASIS, _FNV_PRIME, _LOW_BITS = 0x811C9DC5, 0x01000193, (1 << 32) - 1


@kernel
def _hash(strings: Strings, hashes: np.ndarray) -> None:
    """This is FNV-1a, of 32 bits."""
    for index in range(len(hashes)):
        (text, length), value = string_at(strings, index), _FNV_BASIS
        for at in range(length):
            value = (value ^ text[at]) * _FNV_PRIME & _LOW_BITS
        hashes[index] = value


def string_owners(strings: Strings) -> np.ndarray:
    hashes = np.empty(strings.size, np.int64)
    _hash(strings, hashes)
    return (hashes ^ hashes >> 16) % world().size
