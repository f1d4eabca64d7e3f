"""A JSON file has one record a line, or an array of them. No id loses a digit, and no repeated key is dropped."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from testbed.formats.malformed import Malformed, locate_faults

# Commas, comments and the marks that editors leave may stand between values.
_GAP = re.compile(r"(?:[\s,\x1a\ufeff]+|#(?!\S).*)*+")
# A topic's id may open with a bracket too, but then the constant of TREC's second column follows it.
# One stray line above the objects does not make them text of another kind.
_OPENING = re.compile(
    rf'{_GAP.pattern}(?:.*+\n(?=\{{"))??(?!\S+[ \t]+Q?0[ \t])(?:\{{\s*["\'}}]|\[\s*(?:[\[\]{{"]|\d+,))'
)


class Decimal(str):
    """A number with a fraction keeps its spelling, since the id 1.10 is not 1.1."""


def _make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(made := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0][:60]!r} comes twice")
    return made


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=_make_object, strict=False)


def is_json(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def json_values(text: str, place: int, measure: Callable[[str], int]) -> Iterator[tuple[int, Any]]:
    """Yield each value, or each item of an array, with its place. `measure` counts the lines or bytes of some text."""
    at = counted = 0
    in_array = False
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        place, counted = place + measure(text[counted:at]), at
        try:
            value, at = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            problem = f"this is not JSON ({error.msg.removesuffix(' at')} at column {error.colno}). Is it cut short?"
            raise Malformed(place + measure(text[counted : error.pos]), problem) from None
        except RecursionError:
            raise Malformed(place, "this JSON is nested too deeply. Flatten it.") from None
        except ValueError as error:
            raise Malformed(place, f"{error}. Correct this JSON.") from None
        yield place, value
    if in_array:
        raise Malformed(place, "the array has no ] after this. The file may be cut short.")


def read_json(text: str, path: str) -> list[tuple[int, Any]]:
    """Return each value of a whole file with its line."""
    with locate_faults(path):
        return list(json_values(text, 1, lambda passed: passed.count("\n")))
