"""In a file of one record a line, some lines hold no record."""

import re
from collections.abc import Sequence

# These are blank lines, a spreadsheet's empty rows and its "sep=;" hint, and comments. "#1" may be an id.
_NO_RECORD = re.compile(r"\n(?:[^\S\n]|[,;|])*+(?:#(?: .*)?|sep=. *)?(?=\n)")


def content_lines(text: str) -> tuple[Sequence[int], list[str]]:
    """Return the numbers of the lines that hold a record, and those lines."""
    text = text.rstrip("\n\x1a")  # DOS ends a file with Ctrl-Z.
    lines = text.split("\n")
    if not _NO_RECORD.search(f"\n{text}\n"):
        return range(1, len(lines) + 1), lines
    numbers = [number for number, line in enumerate(lines, 1) if not _NO_RECORD.match(f"\n{line}\n")]
    return numbers, [lines[number - 1] for number in numbers]
