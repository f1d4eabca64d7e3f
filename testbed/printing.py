"""Users' text stays text: nothing in a file, a file's name or an argument can give orders to the terminal.

Errors and notes pass through `harmless`, and so does all that a command prints. Code that prints need do nothing.
"""

import io
import re
import sys
from typing import Any

# These are the controls but for tab and newline, the marks that reverse a line, and bytes that did not decode.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """Put the replacement character in place of whatever a terminal would obey."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def harmless_json(text: str) -> str:
    """Escape those characters instead, so that the JSON still has the same value."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def printable(text: str) -> str:
    """Return text for a table's cell or a plot's label: on one line, and with nothing that XML would refuse."""
    return "".join(character if character.isprintable() else " " for character in text)


class _HarmlessStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        if not isinstance(text, str):  # click finds out what kind of stream this is by writing bytes to it.
            raise TypeError("write() takes a string")
        super().write(harmless(text))
        return len(text)


class _HarmlessTerminal(_HarmlessStream):
    """Data that goes to `buffer`, such as a run, is exact in a file or a pipe. On a terminal it is only for reading."""

    @property
    def buffer(self) -> Any:
        return _BytesAsText(self)


class _BytesAsText(io.RawIOBase):
    def __init__(self, stream: io.TextIOWrapper) -> None:
        self._stream = stream

    def write(self, content: Any) -> int:
        self._stream.write(bytes(content).decode(errors="replace"))
        return len(content)


def _guard_stream(stream: Any) -> io.TextIOWrapper:
    kind = _HarmlessTerminal if stream.isatty() else _HarmlessStream
    # With PYTHONUNBUFFERED the file is raw, and would drop in silence what one write does not take.
    is_raw = isinstance(stream.buffer, io.RawIOBase)
    buffer = io.BufferedWriter(stream.buffer) if is_raw else stream.buffer
    return kind(buffer, "utf-8", line_buffering=stream.line_buffering or is_raw)


def guard_standard_streams() -> None:
    """A stream that is closed is None, and stays so."""
    sys.stdout, sys.stderr = (stream and _guard_stream(stream) for stream in (sys.stdout, sys.stderr))


def print_styled(text: str) -> None:
    """Print text with our own colours in it. The caller has made the users' parts of it harmless."""
    if isinstance(sys.stdout, _HarmlessStream):
        io.TextIOWrapper.write(sys.stdout, f"{text}\n")
        sys.stdout.flush()
    else:
        print(text, flush=True)
