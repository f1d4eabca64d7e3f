"""What is a number, what is a date, and how a key becomes a name."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.formats.values import date_of, is_free_name, read_value, value_name
from testbed.models.statistics import Doc


@pytest.mark.parametrize(
    "text",
    [
        *["2020-07-02", " 2020/7/2\n", "2020.07.02", "2 July 2020", "02-JUL-2020", "July 2, 2020", "Jul. 2nd 2020"],
        *["2020 Jul 2", "Thursday, July 2, 2020", "2020-07-02T00:00:00Z", "2020-07-02 02:00+02:00"],
        *["2020-07-01T19:00:00.000-0500", "Thu, 02 Jul 2020 00:00:00 GMT", " 2-JUL-2020 00:00:00.00"],
        *["2020-07-02 0:00", "2020/7/2 2:00:00+02", "July 2, 2020 12:00 AM", "2020-07-01 7:00 p.m. -0500"],
        *["2020-07-02 12:00PM+12:00", "2 Jul 2020 9:30 am +09:30"],
    ],
)
def test_the_middle_of_a_leap_year_in_every_spelling(text):
    value = read_value(text)
    assert (value.number, value.is_date) == (2020.5, True)  # 183 of its 366 days have passed.


@pytest.mark.parametrize(
    ("text", "number"),
    [("7", 7), ("007", 7), ("-1.5", -1.5), ("+.5", 0.5), ("1e-3", 0.001), ("2.", 2), ("20200702", 20_200_702)],
)
def test_numbers(text, number):
    assert read_value(text)[::2] == (number, False)


@pytest.mark.parametrize(
    "text",
    [
        *["", "-", ".", "nan", "inf", "1e999", "1,234", "1,2,3", "1_000", "0x10", "5%", "٣", "1.2.3", "true", "1 2"],
        *["03/04/05", "03/04/2005", "31/13/2020", "05-04-03", "2 July 20", "2021-02-29", "2020-13", "2020-01/02"],
        *["2020-07-02T25:00", "2020-07-02 10:00 EST", "July 2020 10:00", "Julep 2020", "1990-1995", "0000-01-01"],
        *["2020-07-02 13:00 PM", "2020-07-02 0:30 AM", "1" * 65],
    ],
)
def test_what_is_neither(text):
    assert read_value(text) is None


@pytest.mark.parametrize(
    ("plain", "saved"),
    [
        ("1234567", ["1,234,567", "1.234.567", "1 234 567", "1'234'567", "12,34,567", "1\u202f234\u202f567"]),
        ("-1234.5", ["-1,234.50", "-1.234,5", "\u22121\u00a0234,50", "-1234,500", "-1,2345E+03"]),
        ("0.125", ["0,125"]),
        ("2020-01-31", ["31/01/2020", "1/31/2020", "31-1-2020", "31.01.2020"]),
        ("2020-05-01 21:30", ["1.5.2020 21:30"]),
        ("2020-05-05 21:30", ["5/5/2020 9:30 PM"]),
    ],
)
def test_local_spellings_that_can_be_read_in_one_way(plain, saved):
    assert {read_value(text) for text in saved} == {read_value(plain)} != {None}


@given(st.dates())
def test_a_day_ends_exactly_where_the_next_one_starts(day):
    value = read_value(day.isoformat())
    assert day.year <= value.number < value.end <= day.year + 1
    assert date_of(value.number) == day
    if day < date.max:
        assert value.end == read_value((day + timedelta(1)).isoformat()).number


@given(st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30), timezones=st.just(UTC)))
def test_times_keep_their_order_to_the_millisecond(moment):
    moment = moment.replace(microsecond=moment.microsecond // 1000 * 1000, second=1)
    now, later = (read_value(one.isoformat()).number for one in (moment, moment + timedelta(milliseconds=1)))
    assert now < later
    assert date_of(now) == moment


def test_a_month_covers_its_days():
    assert read_value("2020-02")[:2] == (read_value("2020-02-01").number, read_value("2020-03-01").number)
    assert read_value("December 2021").end == 2022


def test_names():
    keys = ["Page Rank", " page-rank ", "price ($)", "Année", "_score", "2020 sales", "class", "Length", "%"]
    names = ["page_rank", "page_rank", "price", "année", "score", "value_2020_sales", "class_", "length_", ""]
    assert list(map(value_name, keys)) == names
    assert not any(map(is_free_name, Doc._fields))


@given(st.text())
def test_any_key_gives_a_name_that_a_model_can_read(key):
    name = value_name(key)
    assert not name or (is_free_name(name) and value_name(name) == name)
