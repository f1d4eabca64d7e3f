import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed import UserError
from testbed.formats.malformed import Malformed
from testbed.formats.tables import WHITE_SPACE, Dialect, find_dialect, find_header, read_rows, split_rows


def cells_of(text, delimiter=None, quoting=None, **keywords):
    rows = read_rows(text, "t", find_dialect(text, delimiter, quoting, **keywords))
    return [[cell.strip() for cell in cells] for _, cells in rows]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1\ta, b; c\n2\td, e; f", [["1", "a, b; c"], ["2", "d, e; f"]]),
        ("1;a,b\n2;c,d", [["1", "a,b"], ["2", "c,d"]]),
        ("a, b;c\nd;e", [["a, b", "c"], ["d", "e"]]),
        ('"a;b",1\n"c\td", 2', [["a;b", "1"], ["c\td", "2"]]),
        ("Ferries, 1990\nid|text\n1|a", [["Ferries, 1990"], ["id", "text"], ["1", "a"]]),
        ("sep=;\n1,5;a\n;\n", [["1,5", "a"]]),
        ('# an "open, quote\n#1,"a\n\n# b"\n"",""\n\x1a', [["#1", "a\n\n# b"]]),
        ('1\t"hot dog"\n2\t"a" "b"', [["1", '"hot dog"'], ["2", '"a" "b"']]),
        ('1\t"hot dog"\n2\t5" nail', [["1", '"hot dog"'], ["2", '5" nail']]),
        ('1\t"a\n2\tb"', [["1", '"a'], ["2", 'b"']]),
        ('1\t"a ""b"""\n2\t"c" d', [["1", '"a ""b"""'], ["2", '"c" d']]),
        ('1\t"a ""b"""\n2\tc', [["1", 'a "b"'], ["2", "c"]]),
        ('1\t"a\nb"\n2\t"c\td"', [["1", "a\nb"], ["2", "c\td"]]),
        ('"1"\t"a"', [["1", "a"]]),
    ],
)
def test_the_dialect_is_found(text, rows):
    assert cells_of(text) == rows


@pytest.mark.parametrize("text", ["1 0 a,b 2", " 1 0  a,b 2 ", '1, 0, "a,b", 2', "1 ; 0 ; a,b ; 2"])
def test_white_space_may_be_a_candidate(text):
    assert cells_of(text, more=WHITE_SPACE) == [["1", "0", "a,b", "2"]]


def test_options_settle_what_is_ambiguous():
    assert cells_of("1,5;a", "semicolon") == cells_of("1,5~a", "~") == [["1,5", "a"]]
    assert cells_of('1\t"a\n2\tb"', None, "csv") == [["1", "a\n2\tb"]]
    assert cells_of('1,"a" b', None, "none") == [["1", '"a" b']]
    with pytest.raises(UserError, match=r"t:2: cannot read this row.*--quoting none"):
        cells_of('1,a\n2,"b" c')
    for options in (("tabs", None), ('"', None), (None, "yes")):
        with pytest.raises(UserError, match="give"):
            find_dialect("", *options)


def test_a_sample_may_end_inside_a_quoted_cell():
    assert find_dialect('1\t"a\nb"\n2\tc\n3\t"d\ne\nf', None, None, whole=False) == Dialect("\t", True)
    assert find_dialect('1\t"a ""b"""\n2\tc\n3', None, None, whole=False) == Dialect("\t", False)


def test_rows_are_streamed_with_the_places_of_their_lines():
    lines = iter([(0, "\r\n"), (2, '1,"a\r\n'), (8, 'b"\r\n'), (12, "# 2,c\r\n"), (19, '3,"d')])
    rows = split_rows(lines, Dialect(",", True))
    assert [next(rows), next(rows)] == [(2, ["1", "a\nb"]), (12, ["# 2", "c"])]
    with pytest.raises(Malformed) as caught:
        next(rows)
    assert caught.value.offset == 19


@pytest.mark.parametrize(
    ("table", "header", "start"),
    [
        ("id,text 1,a", 0, 1),
        ("nr,text 1,a", 0, 1),
        ("d1,text d2,a", None, 0),
        ("a,b c,text", None, 0),
        ("caption, nr,text 1,a", 1, 2),
        ("group,name id,text 1,a", 1, 2),
        ("id,text -, 1,a", 0, 2),
        ("a b c d e id,text", None, 0),
    ],
)
def test_the_header_is_found(table, header, start):
    rows = [(at, line.split(",")) for at, line in enumerate(table.split())]
    found = find_header(rows, lambda cells: len({"id", "text"} & set(cells)))
    assert found == (None if header is None else rows[header], start)


CELL = st.text('ab,;|"\t\n#', max_size=6).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from("\t,;|"), st.booleans())
def test_what_a_csv_writer_wrote_is_read_back(texts, delimiter, quote_all):
    rows = [["id", "a", "b"], *([str(number), *pair] for number, pair in enumerate(texts))]
    out = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(out, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    assert cells_of(out.getvalue(), delimiter, "csv") == rows
    if quote_all or not any("\t" in cell for row in rows for cell in row):
        assert cells_of(out.getvalue()) == rows
