"""In some folders the test-bed chooses the names of the outputs, as for an experiment's tables."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from testbed.formats.digests import digest_chunks, digest_file
from testbed.formats.outputs import Content, Output, chunks_of
from testbed.inputs import PathLike
from testbed.machine.world import world

_DIGESTS = ".testbed-digests"


class OutputFolder:
    """A hidden file lists the digests of what we wrote. Any other file, even an edited one of ours, is the user's.

    Release 0.1.0 kept no such list. In a folder without one, `find_older` lists the files that are ours.
    """

    def __init__(self, path: PathLike, find_older: Callable[[Path], list[Path]] = lambda path: []) -> None:
        self.path = Path(path)
        self._find_older = find_older

    def _digests(self) -> list[str]:
        listed = self.path / _DIGESTS
        if listed.is_file():
            return listed.read_text("latin-1").split()
        return [digest_file(path) for path in self._find_older(self.path)]

    def _output(self, name: str, kind: str | None = None) -> Output:
        return Output(self.path / name, kind, is_ours=lambda path: digest_file(path) in self._digests())

    def check(self, names: Iterable[str], kind: str | None = None) -> None:
        """Raise a UserError if one of these files may not be written. Call this before the work."""
        for name in names:
            self._output(name, kind).check()

    def write(self, name: str, make_content: Callable[[], Content], kind: str | None = None) -> None:
        """All ranks call this, and the first makes the content."""

        def write() -> None:
            with self._output(name, kind).open() as file:
                content = b"".join(chunks_of(make_content()))
                file.write(content)
                # The digest is listed before the file is renamed, so a crash between the two does no harm.
                digests = dict.fromkeys([*self._digests(), digest_chunks([content])])
                with Output(self.path / _DIGESTS).open() as listed:
                    listed.write("".join(f"{digest}\n" for digest in digests).encode("latin-1"))

        world().on_root(write)

    def remove(self, name: str) -> None:
        """Remove a file of ours that would otherwise pass for a new result."""
        if os.path.lexists(self.path / name):
            self._output(name).check()
            (self.path / name).unlink()
