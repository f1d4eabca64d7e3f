"""A new file gets the permissions of the one that it replaces."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from operator import and_
from typing import NamedTuple

from testbed.inputs import PathLike

_ACL = "system.posix_acl_access"


class Permissions(NamedTuple):
    mode: int
    owner: int
    group: int
    acl: bytes | None

    @staticmethod
    def of(path: PathLike) -> "Permissions | None":
        """Return None if there is no such file."""
        try:
            status = os.stat(path)  # noqa: PTH116
        except FileNotFoundError:
            return None
        return Permissions(status.st_mode & 0o777, status.st_uid, status.st_gid, _acl_of(path))

    @staticmethod
    def narrowest(paths: Iterable[PathLike]) -> "Permissions | None":
        """Return the permissions of the most private file, less whatever another of the files denies."""
        found = list(filter(None, map(Permissions.of, paths)))
        if not found:
            return None
        mode = reduce(and_, (permissions.mode for permissions in found))
        return min(found, key=lambda permissions: permissions.mode.bit_count())._replace(mode=mode)

    def apply(self, file: int | PathLike) -> None:
        """Change a file that only its owner can read so far. If a step is not allowed, it stays more private."""
        mode = self.mode
        with suppress(OSError):  # Only root may give a file away.
            os.chown(file, self.owner, -1)
        try:
            if os.stat(file).st_gid != self.group:  # noqa: PTH116
                os.chown(file, -1, self.group)
            if self.acl:
                os.setxattr(file, _ACL, self.acl)
            elif _acl_of(file):  # The file has inherited its folder's default list.
                os.removexattr(file, _ACL)
        except OSError:
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # Another group gets no more than everyone has.
        with suppress(OSError):  # Some file systems have no modes.
            os.chmod(file, mode)  # noqa: PTH101


def _acl_of(file: int | PathLike) -> bytes | None:
    with suppress(OSError, AttributeError):  # Only Linux has getxattr.
        return os.getxattr(file, _ACL)
    return None
