"""A run has two files: RUN, which the user names, and its record RUN.json."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import orjson
from xxhash import xxh3_128

from testbed.formats.outputs import Output
from testbed.formats.outputs.appending import Append, append_to
from testbed.formats.run_record import record_path
from testbed.inputs import FileSet, PathLike

_KIND = "cm5-testbed run record"
_KEYS_BEFORE_KIND = {"version", "index", "settings", "ranks", "seconds"}  # Release 0.1.0 did not write "kind".
_LONGEST_RECORD = 1 << 28


def is_record(path: Path) -> bool:
    """Return whether the test-bed wrote this file as a run's record."""
    try:
        with path.open("rb") as file:
            opening = file.read(64)
            if not opening.startswith((b'{\n  "version"', b"{}\n")):
                return opening.startswith(f'{{\n  "kind": "{_KIND}"'.encode())
            record = orjson.loads(opening + file.read(_LONGEST_RECORD))
    except (OSError, orjson.JSONDecodeError):
        return False
    return not record or record.keys() >= _KEYS_BEFORE_KIND


def _is_our_run(path: Path) -> bool:
    """A run of ours has our record beside it, and still has the record's tag."""
    if not is_record(record_path(path)):
        return False
    with suppress(orjson.JSONDecodeError), path.open("rb") as file:
        tag = orjson.loads(record_path(path).read_bytes()).get("settings", {}).get("tag")
        columns = file.readline(1 << 16).decode(errors="replace").split()
        return not columns or (len(columns) == 6 and columns[5] == tag)
    return False


class RunOutput:
    """With `named=False` the user did not type the name, and only a run of ours is replaced."""

    def __init__(self, path: PathLike, inputs: FileSet | None = None, named: bool = True) -> None:
        self._lines = Output(path, "run", inputs, None if named else _is_our_run)
        record = Output(record_path(path), "run", inputs, is_record, permissions_from=path)
        self._record = None if self._lines.is_stream else record  # A pipe has no place beside it.

    def check(self) -> None:
        for output in filter(None, [self._lines, self._record]):
            output.check()

    def reserve(self) -> None:
        for output in filter(None, [self._lines, self._record]):
            output.reserve()

    def stream(self, make_record: Callable[[], dict[str, Any]]) -> AbstractContextManager[Append]:
        """Give `append(make_lines)`, to call for each batch. If the block fails, both files stay as they were.

        The record is made after the last batch, and gains the checksum of the lines before compression.
        """
        checksum = xxh3_128()
        return append_to(self._open(make_record, checksum), checksum)

    @contextmanager
    def _open(self, make_record: Callable[[], dict[str, Any]], checksum: xxh3_128) -> Iterator[IO[Any]]:
        """The run is renamed first, and by then the record's draft is on the disk too."""
        self.check()
        with ExitStack() as beside, self._lines.open() as lines:
            yield lines
            self.check()
            if self._record:
                record = {"kind": _KIND} | make_record() | {"kind": _KIND, "checksum": checksum.hexdigest()}
                file = beside.enter_context(self._record.open())
                file.write(orjson.dumps(record, default=str, option=orjson.OPT_INDENT_2) + b"\n")
                file.flush()
