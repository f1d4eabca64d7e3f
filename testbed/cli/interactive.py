"""A person gives relevance feedback, round after round."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from testbed.errors import UserError, notes
from testbed.machine.world import world

if TYPE_CHECKING:
    from testbed.api.hits import Results

HELP = """Mark results by rank or docno: +1 +3 are relevant, -2 is not (+=12 is docno 12, not rank 12).
Also: new QUERY, save FILE, help, quit."""
_SIGNS = {"+": True, "r": True, "relevant": True, "-": False, "n": False, "not": False}


def _read_line() -> str | None:
    """Return the next line, or None at the end of the input."""
    print("> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    if not line or not (sys.stdin.isatty() or world().size > 1):  # A launcher hides the terminal, which has echoed.
        print(line.strip(), file=sys.stderr, flush=True)
    return line.strip() if line else None


def _marks_in(line: str, shown: list[str]) -> dict[str, bool]:
    """Return the marks that a line gives. A sign holds until the next one, so "+ 1 3 - 2" works too."""
    marks, relevant = {}, True
    for word in re.findall(r"[^\s,]+", line):
        sign, name = (word, "") if word in _SIGNS else (word[0], word[1:]) if word[0] in "+-" else ("", word)
        relevant = _SIGNS.get(sign, relevant)
        is_rank = name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(shown)
        if name:
            marks[shown[int(name) - 1] if is_rank else name.removeprefix("=")] = relevant
    return marks


def converse(
    text: str,
    marks: dict[str, bool],
    ask: Callable[[str, dict[str, bool]], "Results"],
    save: Callable[[str, str], None],
) -> str:
    """Take marks round after round, and return the last query. Each starts from the typed one and all the marks."""
    results = ask(text, marks) if text or marks else None
    notes.info(HELP if results is not None else "Type a query.")
    while (line := world().on_root(_read_line)) is not None and line.lower() not in ("q", "quit", "exit", "done"):
        word, _, rest = line.partition(" ")
        try:
            if line.lower() in ("", "help", "?"):
                notes.info(HELP)
            elif word == "new" or results is None:
                typed = rest if word == "new" else line
                results, text, marks = ask(typed, {}), typed, {}
            elif word == "save" and rest:
                save(results.query, rest.strip())
            else:
                more = marks | _marks_in(line, [hit.docno for hit in results])
                results, marks = ask(text, more), more
        except UserError as error:  # A slip does not end the session.
            notes.warning(f"{error}\nType help for the commands.")
    return "" if results is None else results.query
