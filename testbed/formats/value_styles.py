"""Cells such as 1/5/2018 and 1,234 have two readings. The other cells of the same value show which is meant.

A cell is stored under its name and its style, and is read only when a run asks for it. The choice then rests on the
styles of all live documents, and so on neither the ranks nor the index's history.
"""

import math
import re
from collections.abc import Set
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats.values import ADVICE, plain_typography, read_value

# A cell with one reading may show a decimal mark or an order. A date with two is stored under both IF_ styles.
STYLES = "", "point", "comma", "day", "month", "dotted", "grouped", "if_day", "if_month", "short_year", "none"
PLAIN, POINT, COMMA, DAY, MONTH, DOTTED, GROUPED, IF_DAY, IF_MONTH, SHORT_YEAR, NO_VALUE = range(len(STYLES))

_PLAINEST = re.compile(r"-?(?:0\.\d{3}|\d{1,15}(?:\.(?:\d\d?|\d{4,40}))?)(?:[eE][-+]?\d\d?)?", re.ASCII)
_PLAIN_COLUMN = re.compile(rf"(?:{_PLAINEST.pattern}\n)*+", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_POINT = re.compile(r"[^.]*\.[^.,]*|[^,]*,[^,]*,.*")
_NUMERIC_DATE = re.compile(r"(?:[a-z]+,?\s+)?(\d\d?)([-/.])(\d\d?)\2(\d\d(?:\d\d)?)((?:[\sT,].*)?)", re.I | re.ASCII)
_CAUSES = {
    SHORT_YEAR: "dates such as 03/04/05, whose year has only two digits",
    IF_DAY: "dates such as 1/5/2018, and the others do not settle whether the day or the month is first",
    GROUPED: "numbers such as 1,234, and the others do not settle whether the comma is a decimal mark",
    DOTTED: "numbers such as 1.234, and the others do not settle whether the point is a decimal mark",
}


def read_cell(text: str) -> tuple[int, float, bool, float]:
    """Return a cell's style, its number and whether that is a date. An IF_DAY cell also has its IF_MONTH number."""
    if _PLAINEST.fullmatch(text):  # Nearly every cell of a long file is such a number.
        return (POINT if "." in text else PLAIN), float(text) + 0.0, False, math.nan
    value, text = read_value(text), plain_typography(text)
    if _THOUSANDS.fullmatch(text):
        return (DOTTED if value else GROUPED), float(text.replace(",", "")), False, math.nan
    if found := _NUMERIC_DATE.fullmatch(text):
        first, mark, second, year, time = found.groups()
        if len(year) == 2:
            return SHORT_YEAR, 0.0, False, math.nan
        if value and mark != "." and int(first) != int(second):
            return (DAY if int(first) > int(second) else MONTH), value.number, True, math.nan
        one, other = read_value(f"{year}-{second}-{first}{time}"), read_value(f"{year}-{first}-{second}{time}")
        if one and other and not value:
            return IF_DAY, one.number, True, other.number
    if not value:
        return NO_VALUE, math.nan, False, math.nan
    style = PLAIN if value.is_date or not ("." in text or "," in text) else POINT if _POINT.fullmatch(text) else COMMA
    return style, value.number, value.is_date, math.nan


def style_of_column(texts: list[str]) -> int | None:
    """Return what the cells show together if all are plain numbers, which `float` reads."""
    column = "\n".join([*texts, ""])
    if column.count("\n") == len(texts) and _PLAIN_COLUMN.fullmatch(column):
        return POINT if "." in column else PLAIN
    return None


def stored_name(name: str, style: int) -> str:
    return f"{name} {STYLES[style]}".rstrip()


def name_and_style(stored: str) -> tuple[str, int]:
    name, _, style = stored.partition(" ")
    return name, STYLES.index(style)


def find_unsettled(styles: Set[int]) -> int | None:
    """Return the style, if there is one, that cannot be read among cells of these styles."""
    read = {IF_DAY if style == IF_MONTH else style for style in styles_to_read(styles | {IF_MONTH})}
    return next((style for style in _CAUSES if style in styles and style not in read), None)


def describe_doubt(name: str, style: int) -> str:
    return f"{name} has {_CAUSES[style]}"


def require_settled(name: str, styles: Set[int]) -> None:
    """Refuse a value that could be read only in part, as a run would then leave out documents that have it."""
    if style := find_unsettled(styles):
        raise UserError(f"{describe_doubt(name, style)}. In the documents, or in a file for --values, {ADVICE}.")


def styles_to_read(styles: Set[int]) -> Set[int]:
    """Return the styles whose numbers count, which leaves one reading of each cell that is settled."""
    marks, orders = styles & {POINT, COMMA}, styles & {DAY, MONTH}
    counts = {IF_DAY: orders == {DAY}, IF_MONTH: orders == {MONTH}, GROUPED: len(marks) == 1, DOTTED: len(marks) < 2}
    return {style for style in styles if counts.get(style, style != SHORT_YEAR)}


def settle(numbers: Any, style: int, styles: Set[int]) -> Any:
    """Return what the stored numbers of one style mean. They were stored as if the decimal mark were a point."""
    if COMMA in styles and style in (DOTTED, GROUPED):
        return np.round(numbers * 1000) if style == DOTTED else numbers / 1000
    return numbers
