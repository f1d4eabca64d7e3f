"""JSON and JSON Lines, read so that no id loses a digit and no repeated key is dropped."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from testbed.errors import UserError

# Comments and the marks that editors leave may stand between values.
_GAP = re.compile(r"(?:[\s\x1a\ufeff]+|#(?!\S).*)*+")
# A topic's id may open with a bracket too, but then the constant of TREC's second column follows it.
_OPENING = re.compile(r'(?!\S+[ \t]+Q?0[ \t])(?:\{\s*["}]|\[\s*(?:[\[\]{"]|\d+\s*,))')


class _RepeatedKeyError(Exception):
    pass


def is_json(opening: str) -> bool:
    return bool(_OPENING.match(opening, _skip_gap(opening, 0)))


def json_values(
    text: str, path: str, parse_int: Callable[[str], Any] = str, parse_float: Callable[[str], Any] = str
) -> Iterator[tuple[int, Any]]:
    """Yield each value in the text with the line on which it starts. By default, numbers stay as they were written."""
    decoder = json.JSONDecoder(parse_int=parse_int, parse_float=parse_float, object_pairs_hook=_make_object)
    line, previous, end = 1, 0, 0
    while (start := _skip_gap(text, end)) < len(text):
        line, previous = line + text.count("\n", previous, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}:{error.lineno}: this is not valid JSON ({error.msg}); correct it") from None
        except RecursionError:
            raise UserError(f"{path}:{line}: this JSON is nested too deeply; write one flat object a line") from None
        except _RepeatedKeyError as error:
            raise UserError(f"{path}:{line}: the key {error.args[0][:60]!r} comes twice; remove one") from None
        yield line, value


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    if len(made) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return made
