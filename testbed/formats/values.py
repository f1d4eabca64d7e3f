"""This is the one rule for what a document's value is, and for how its name is spelt.

A value is a decimal number, or a date that can be read in only one way. A date counts in years, in UTC: its number is
its year plus the share of that year which has passed. So 2020-07-02 is 2020.5, and dates compare with plain years.
"""

import calendar
import keyword
import math
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

LONGEST = 64  # A value has at most this many characters, apart from the blanks around it.
BLANKS = "".join(map(chr, range(ord(" ") + 1)))
ADVICE = "write a number such as 1234.5, or a date such as 2020-01-31"
_TAKEN = ("length", "distinct", "max_tf", "vector_length")  # A model's `doc` has these already.

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# Each spelling has groups of digits or a decimal comma, and comes with its decimal mark.
_LOCAL_NUMBERS = [
    (re.compile(f"[-+]?(?:{spelling})", re.ASCII), mark)
    for spelling, mark in (
        (r"[1-9]\d{0,2}(?:(?:,\d\d\d?)*,\d{3}|(?:[ ']\d{3})+)(?:\.\d+)?", "."),
        (r"[1-9]\d{0,2}(?:(?:\.\d{3})+|(?: \d{3})+)(?:,\d+)?|\d+,\d+(?:[eE][-+]?\d+)?", ","),
    )
]
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009\u2212\u2019０１２３４５６７８９．，－／：", "   -'0123456789.,-/:")
_EITHER_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}", re.ASCII)
_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NUMBERS = {short: number for number, name in enumerate(_MONTHS, 1) for short in (name, name[:3])} | {"sept": 9}
_DAYS = "mon(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?"
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>[a-z]{3,9})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NO_MONTH = r"1[3-9]|[23]\d"
_CLOCK = r"(?P<hour>\d\d?):(?P<time>\d\d(?::\d\d(?:[.,]\d+)?)?)(?:\s*(?P<half>[ap])\.?m\.?)?"
_TIME = rf"(?:(?:T|,?\s+){_CLOCK}\s*(?:Z|UTC|GMT|(?P<zone>[-+]\d\d(?::?\d\d)?))?)?"
_DATES = [
    re.compile(rf"(?:(?:{_DAYS}),?\s+)?{spelling}{_TIME}", re.ASCII | re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"{_DAY}[-\s]+{_MONTH},?[-\s]+{_YEAR}",
        rf"{_MONTH}\s+(?:{_DAY},?\s+)?{_YEAR}",
        rf"{_YEAR}[-\s]+{_MONTH}(?:[-\s]+{_DAY})?",
        rf"{_YEAR}-(?P<month>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<day>{_NO_MONTH})(?P<mark>[-/])(?P<month>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<month>\d\d?)(?P<mark>[-/])(?P<day>{_NO_MONTH}|(?P=month))(?P=mark){_YEAR}",
    )
]


class Value(NamedTuple):
    """A value covers the numbers from `number` up to `end`. Only a whole day or month covers more than one."""

    number: float
    end: float
    is_date: bool


def value_name(key: object) -> str:
    """Return a key as it is spelt after `doc.`: "Page Rank" is page_rank, and `length` and `class` gain a last _."""
    plain = unicodedata.normalize("NFKC", str(key)).lower()
    name = "_".join(filter(None, "".join(one if f"a{one}".isidentifier() else "_" for one in plain).split("_")))
    if name and not name.isidentifier():
        return f"value_{name}"
    return name if is_free_name(name) or not name else f"{name}_"


def is_free_name(name: str) -> bool:
    """Return whether a model can read a value of this name."""
    return name.isidentifier() and not (name.startswith("_") or keyword.iskeyword(name) or name in _TAKEN)


def _year_length(year: int) -> timedelta:
    return timedelta(365 + calendar.isleap(year))


def _in_years(moment: datetime, days_later: int = 0) -> float:
    passed = moment - datetime(moment.year, 1, 1, tzinfo=UTC) + timedelta(days_later)
    return moment.year + passed / _year_length(moment.year)


def date_of(number: float) -> date:
    """Return the date that a number stands for. A time of day is rounded to the millisecond, and is in UTC."""
    year = min(int(number), datetime.max.year)
    seconds = min(round((number - year) * (whole := _year_length(year).total_seconds()), 3), whole - 0.001)
    moment = datetime(year, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return moment if seconds % 86_400 else moment.date()


def _hour(hour: int, half: str | None) -> int:
    """Spreadsheets may write a time with AM or PM."""
    if half and not 1 <= hour <= 12:
        raise ValueError("half a day has 12 hours")
    return hour % 12 + 12 * (half in "pP") if half else hour


def _read_date(parts: dict[str, Any]) -> Value:
    year, month, day = int(parts["year"]), parts["month"], parts.get("day")
    month = int(month) if month.isdigit() else _MONTH_NUMBERS.get(month.lower(), 0)
    if day and parts["time"]:
        clock = f"{_hour(int(parts['hour']), parts['half']):02}:{parts['time']}{parts['zone'] or 'Z'}"
        moment = datetime.fromisoformat(f"{year:04}-{month:02}-{int(day):02}T{clock}")
        number = _in_years(moment.astimezone(UTC))
        return Value(number, math.nextafter(number, math.inf), True)
    if parts["time"]:
        raise ValueError("a time needs a day")
    start = datetime(year, month, int(day or 1), tzinfo=UTC)
    return Value(_in_years(start), _in_years(start, 1 if day else calendar.monthrange(year, month)[1]), True)


def _plain_spelling(text: str) -> str | None:
    """Spell a number such as 1.234,5 for `float`. The comma of 1,234 may be of either kind, so that gives None."""
    for spelling, mark in _LOCAL_NUMBERS:
        if spelling.fullmatch(text) and not _EITHER_NUMBER.fullmatch(text):
            return re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", ".")
    return None


def plain_typography(text: str) -> str:
    return text if text.isascii() else text.translate(_TYPOGRAPHY).strip()


def read_value(text: str) -> Value | None:
    """Return the number or the date that is the whole of a text, or else None."""
    if len(text := text.strip(BLANKS)) > LONGEST:
        return None
    text = plain_typography(text)
    if digits := text if _NUMBER.fullmatch(text) else _plain_spelling(text):
        number = float(digits) + 0.0  # Adding zero turns -0 into 0.
        return Value(number, math.nextafter(number, math.inf), False) if math.isfinite(number) else None
    for spelling in _DATES:
        if found := spelling.fullmatch(text):
            with suppress(ValueError, OverflowError):  # The calendar has no such day.
                return _read_date(found.groupdict())
    return None


def value_text(given: Any) -> str:
    """Spell a program's own number or date for `read_value`. Any other object but a string gives no text."""
    if isinstance(given, str):
        return given
    if isinstance(given, date):
        return given.isoformat()
    if isinstance(given, float | int | Real | Decimal) and not isinstance(given, bool):
        with suppress(OverflowError, ValueError, TypeError):
            text = repr(float(given))  # It must not look like 1.234, nor give a whole number a decimal mark.
            return text + "0" if text[-4:-3] == "." else text.removesuffix(".0")
    return str(given) if type(given).__name__ == "datetime64" else ""
