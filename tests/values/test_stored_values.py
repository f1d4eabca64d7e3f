"""The values among documents' own keys are found in every format, and last through every change."""

import json
import math
import random
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas
import pytest
from document_reading import read, save
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.errors import DamagedIndexError, UserError
from testbed.formats.documents.reader import DocumentReader
from testbed.formats.value_styles import NO_VALUE, SHORT_YEAR, name_and_style, read_cell, stored_name
from testbed.storage.values import ValueWriter


def found(sources, ranks=1, styled=False, **options):
    """Return {docno: {name: number}}, as the reader gives them."""
    documents = {}
    for rank in range(ranks):
        for batch in DocumentReader(sources, **options).batches(rank, ranks):
            documents |= {docno.decode(): {} for docno in batch.docnos}
            for document, name, number, _ in batch.values.tolist():
                bare, style = name_and_style(stored := batch.value_names[name])
                if styled or style != SHORT_YEAR:
                    documents[batch.docnos[document].decode()].setdefault(stored if styled else bare, number)
    return documents


EXPECTED = {"1": {"year": 1999, "date": 2020.5}, "2": {"year": -2.5}, "3": {}}
ROWS = [
    {"docno": "1", "title": "1984", "text": "42", "Year": 1999, "date": "2020-07-02"},
    {"docno": "2", "title": "b", "text": "rain", "Year": -2.5, "date": "03/04/05"},
    {"docno": "3", "title": "c", "text": "snow", "Year": None, "date": None},
]
FILES = {
    "a.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
    "a.json": json.dumps(ROWS, indent=1),
    "a.tsv": "docno\ttitle\ttext\tYear\tdate\r\n1\t1984\t42\t1999\t2020-07-02\r\n"
    "2\tb\train\t-2.5\t03/04/05\r\n3\tc\ts\t\t\r\n",
    "a.csv": 'docno,title,text,Year,date\n1,1984,42,1999,"July 2, 2020"\n2,b,rain,-2.5,03/04/05\n3,c,snow,n/a,\n',
    "a.sgml": "<DOC>\n<DOCNO>1</DOCNO><HEAD>1984</HEAD><YEAR> 1999 </YEAR>\n<DATE>\n<P>\n2 July 2020\n</P>\n</DATE>\n"
    "<TEXT>42</TEXT></DOC>\n<DOC><DOCNO>2</DOCNO><YEAR>-2.5</YEAR><YEAR>7</YEAR><DATE>03/04/05</DATE></DOC>\n"
    "<DOC><DOCNO>3</DOCNO><DOCID>3</DOCID><TEXT>in <YEAR>2001</YEAR></TEXT></DOC>\n",
    "b.sgml": '<doc id="1" url="7" year=1999 title="1984" date="July 2, 2020">42</doc>\n'
    "<doc id='2' Year='-2.5'></doc>\n<doc id=3>snow</doc>\n",
    "a.xml": '<all><item id="1" year="1999"><title>1984</title><date>2020-07-02</date></item>'
    '<item id="2"><year>-2.5</year><text>rain</text></item><item id="3"><text>7</text></item></all>',
}


@pytest.mark.parametrize("options", [{}, {"fields": "text"}, {"ranks": 3, "batch_bytes": 64}], ids=str)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_values(tmp_path, name, options):
    assert found(save(tmp_path / name, FILES[name]), **options) == EXPECTED


def test_frames_and_parquet(tmp_path):
    frame = pandas.DataFrame(ROWS).assign(date=pandas.to_datetime(["2020-07-02", None, None]))
    assert found(frame) == found(frame.convert_dtypes()) == EXPECTED
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "a.parquet")
    assert found(tmp_path / "a.parquet") == EXPECTED


def test_a_programs_own_objects_are_values_and_not_text():
    kept = {"a": np.int16(3), "b": Decimal("0.25"), "c": date(2020, 7, 2), "d": np.datetime64("2020-07-02T00", "ns")}
    others = {"e": True, "f": math.inf, "g": [1, 2], "h": 10**400, "i": {"j": 1}, "k": b"1"}
    documents = [{"docno": "1", "text": "rain", **kept, **others, "metadata": {"Year": "1999", "by": "Lee"}}]
    assert found(documents) == {"1": {"a": 3, "b": 0.25, "c": 2020.5, "d": 2020.5, "metadata_year": 1999}}
    assert read(documents).pieces == [("1", [("text", "rain")])]


def test_a_number_is_still_a_title_after_a_missing_one():
    documents = [{"docno": "1", "title": math.nan}, {"docno": "2", "title": 1984}]
    assert read(documents).pieces == [("1", []), ("2", [("title", "1984")])]


def test_a_data_sets_other_fields():
    class Paper(NamedTuple):
        doc_id: str
        abstract: str
        date: str
        cited: int

        def default_text(self):
            return self.abstract

    papers = [Paper("1", "42", "2020-07-02", 3)]
    assert found(papers) == {"1": {"date": 2020.5, "cited": 3}}
    assert read(papers).pieces == [("1", [("text", "42")])]


def test_small_files_keep_their_own_values(tmp_path):
    expected = {f"d{number}": {f"k{number % 3}": number} for number in range(9)}
    for docno, values in expected.items():
        save(tmp_path / f"{docno}.jsonl", json.dumps({"docno": docno, "text": "rain", **values}))
    assert found(tmp_path) == expected


CELLS = st.text("0123456789.-+e /,", max_size=20) | st.from_regex(r"[-+]?[0-9]{0,4}[.,][0-9e-]{2,4}", fullmatch=True)


@given(st.lists(CELLS | st.floats().map(repr) | st.decimals().map(str), min_size=1))
def test_the_kernel_reads_what_the_rule_does(texts):
    documents = [{"docno": str(number), "x": text} for number, text in enumerate(texts)]
    cells = (read_cell(text.strip())[:2] for text in texts)
    expected = [[] if style == NO_VALUE else [(stored_name("x", style), number)] for style, number in cells]
    assert [list(own.items())[:1] for own in found(documents, styled=True).values()] == expected


def make_documents(rng, docnos):
    def values():
        return {name: rng.randint(-5, 5) / 2 for name in ("a", "b", f"rare{rng.randrange(30)}") if rng.random() < 0.7}

    return {docno: values() for docno in docnos}


def as_rows(documents):
    return [{"docno": docno, "text": "rain " * (len(docno) + len(own) - 2), **own} for docno, own in documents.items()]


def assert_holds(index, documents):
    index.check()
    counts = Counter(name for own in documents.values() for name in own)
    assert index.stats()["values"] == counts
    for name in counts:
        expected = [own.get(name, math.nan) for own in documents.values()]
        np.testing.assert_array_equal(index.values(name, documents), expected)
    assert {docno: index.show(docno).values for docno in documents} == documents


@pytest.mark.parametrize("seed", range(2))
def test_values_last_through_any_history(tmp_path, seed):
    rng = random.Random(seed)
    documents = make_documents(rng, [f"d{number}" for number in range(150)])
    index = testbed.build(tmp_path / "index", as_rows(documents), memory=1 << 16)
    assert index.stats()["partitions"] > 1
    for step in range(4):
        added = make_documents(rng, [f"d{rng.randrange(200)}" for _ in range(20)])
        index.add(as_rows(added), replace=True)
        documents |= added
        index.delete(gone := rng.sample(sorted(documents), 25))
        documents = {docno: own for docno, own in documents.items() if docno not in gone}
        if step % 2:
            index.compact(memory=1 << 16 if step == 1 else "1G")
        assert_holds(index, documents)


def test_the_document_that_is_kept_keeps_its_values(tmp_path):
    rows = [{"docno": "a", "text": "rain", "old": 1}, {"docno": "a", "text": "rain", "new": 2}]
    assert_holds(testbed.build(tmp_path / "index", rows, duplicates="last"), {"a": {"new": 2}})


def test_a_name_goes_with_its_last_document(tmp_path):
    index = testbed.build(tmp_path / "index", as_rows(make_documents(random.Random(0), map("d{}".format, range(50)))))
    index.add([{"docno": "x", "text": "rain", "only": 1}, {"docno": "y", "text": "rain"}, {"docno": "z", "text": "a"}])
    index.delete("x")
    with pytest.raises(UserError, match="no document has a value 'only'; the values are: a, b, rare"):
        index.values("only")


def test_thousands_of_sparse_keys_take_little_room(tmp_path):
    rows = [{"docno": f"d{number:04}", "text": "rain", f"k{number}": number} for number in range(6000)]
    index = testbed.build(tmp_path / "index", rows)
    assert index.stats()["bytes"] < 100 * len(rows)
    assert np.flatnonzero(index.values("k4999") == 4999).tolist() == [4999]


def test_check_finds_a_value_of_no_document(tmp_path, monkeypatch):
    arrays = ValueWriter.arrays
    monkeypatch.setattr(ValueWriter, "arrays", lambda self, order: arrays(self, np.array([2, 1, 0])))
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "rain", "year": 1}])
    with pytest.raises(DamagedIndexError, match="its values do not match"):
        index.check()


@pytest.mark.mpi
def test_the_commands_show_values_on_any_ranks(tmp_path, cli):
    rows = [*ROWS, {"docno": "4", "text": "hail", "length": 9, "sent": "2021-03-04T10:30:00+01:00"}]
    save(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    report = cli("index", "ix", "a.jsonl", ranks=3, cwd=tmp_path).stderr
    assert "Fields indexed and kept as values: date, sent\nValues kept, not indexed: length_, year\n" in report
    assert "whose year has only two digits. The first is '03/04/05' in 2." in report
    assert ["year", "2"] in map(str.split, cli("stats", "ix", ranks=3, cwd=tmp_path).stdout.splitlines())
    assert "date    2020-07-02\nyear    1999\n" in cli("show", "ix", "1", ranks=3, cwd=tmp_path).stdout
    sent = datetime(2021, 3, 4, 9, 30, tzinfo=UTC)
    assert testbed.open(tmp_path / "ix").show("4").values == {"length_": 9, "sent": sent}


@pytest.mark.parametrize("options", [{}, {"fields": "text"}, {"ranks": 3, "batch_bytes": 64}], ids=str)
def test_cells_that_give_no_value_are_reported(tmp_path, options):
    rows = [
        "docno|text|sales|sent|author|due",
        "a|x|n/a|1/31/2018|Lee|1/2/03",
        "b|x|1,234|1/5/2018|007|1/3/03",
        "c|x|1\u00a0234,5|2/6/2018|Kim|",
        "d|x|１２||Roy|",
        "e|x| ||Day|",
    ]
    path = save(tmp_path / "a.tsv", "\n".join(rows).replace("|", "\t"))
    remedy = "write a number such as 1234.5, or a date such as 2020-01-31."
    assert [line for line in read(path, **options).report.lines() if line.endswith(remedy)] == [
        "due has dates such as 03/04/05, whose year has only two digits. The first is '1/2/03' in a. "
        f"While that is so, no run can use due; {remedy}",
        f"No value in 1 of 4 cells of sales, such as 'n/a' in a. To keep them, {remedy}",
    ]
    assert found(path, **options)["c"]["sales"] == 1234.5


def test_a_string_is_a_word_and_a_value_and_is_listed_once():
    strings = [{"docno": "a", "text": "rain", "year": "1999"}]
    assert read(strings).report.lines() == ["Fields indexed: text", "Fields indexed and kept as values: year"]
    mixed = [*strings, {"docno": "b", "text": "snow", "year": 2001}]
    *lists, warning = read(mixed).report.lines()
    assert lists == read(strings).report.lines()
    assert warning.startswith("year is a string in some documents and not in others")
    assert read(mixed).words == {"a": {"text": "rain", "year": "1999"}, "b": {"text": "snow"}}
    assert found(mixed) == {"a": {"year": 1999}, "b": {"year": 2001}}
    assert read(mixed, fields="text,year").report.lines() == lists
    assert read(mixed, fields="text").report.lines() == ["Fields indexed: text", "Values kept, not indexed: year"]
