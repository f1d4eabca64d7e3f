"""A cell with two readings is read as the other cells of its name show. Otherwise a run that uses it is refused."""

import random
import re

import pytest
from document_reading import save

import testbed
from testbed.errors import UserError
from testbed.formats import value_files, value_styles
from testbed.formats.values import read_value


def rows(cells):
    return [{"docno": f"d{number}", "text": "rain", "x": cell} for number, cell in enumerate(cells)]


def selected(index, where, **options):
    return sorted(hit.docno for hit in index.search("rain", where=where, **options))


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["1/5/2018", "1/31/2018", "2/2/2018"], ["2018-01-05", "2018-01-31", "2018-02-02"]),
        (["01-05-2018", "31-01-2018", "2018-03-04"], ["2018-05-01", "2018-01-31", "2018-03-04"]),
        (["Tue, 5/1/2018 0:30 +02:00", "5/13/2018"], ["2018-04-30T22:30", "2018-05-13"]),
        (["1,234", "1,234.5", "1.234"], ["1234", "1234.5", "1.234"]),
        (["-1,234", "1,234,567"], ["-1234", "1234567"]),
        (["1,234", "0,5", "1.001", "12"], ["1.234", "0.5", "1001", "12"]),
        (["1.234", "1.234.567"], ["1234", "1234567"]),
        (["1.234", "12"], ["1.234", "12"]),
        ([1.234, "0,5"], ["1.234", "0.5"]),
    ],
    ids=str,
)
def test_the_other_cells_settle_a_cell(tmp_path, cells, meant):
    index = testbed.build(tmp_path / "index", rows(cells)[:1])
    index.add(rows(cells)[1:])
    for _ in range(2):
        docnos = [row["docno"] for row in rows(cells)]
        assert index.values("x", docnos).tolist() == [read_value(text).number for text in meant]
        assert selected(index, f"x = {meant[0]}") == ["d0"]
        assert index.stats()["values"] == {"x": len(cells)}
        index.check()
        index.compact()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1/5/2018", "2/2/2018"], "whether the day or the month is first"),
        (["1/5/2018", "1/31/2018", "31/1/2018"], "whether the day or the month is first"),
        (["1/5/18", "2018-01-31"], "whose year has only two digits"),
        (["1,234", "999", 12], "whether the comma is a decimal mark"),
        (["1.234", "0,5", "0.5"], "whether the point is a decimal mark"),
    ],
    ids=str,
)
def test_a_value_is_never_read_in_part(tmp_path, cells, cause):
    index = testbed.build(tmp_path / "index", rows(cells))
    for options in ({}, {"missing": {"x": 0}}):
        with pytest.raises(UserError, match=f"x has .*{cause}"):
            selected(index, "x > 0", **options)
    assert index.show("d0").values == {}
    assert selected(index, "x > 0", values={"x": {"d0": 1}}) == ["d0"]
    index.delete("d0")
    assert len(selected(index, "x > 0")) == len(cells) - 1


def test_a_deleted_cell_settles_nothing(tmp_path):
    index = testbed.build(tmp_path / "index", rows(["1/5/2018", "1/31/2018", "31/1/2018"]))
    index.delete("d1")
    assert str(index.show("d0").values["x"]) == "2018-05-01"


def test_attached_numbers_with_both_marks_are_refused(tmp_path):
    index = testbed.build(tmp_path / "index", rows([1, 2]))
    for source in (save(tmp_path / "y.tsv", "d0\t1.234\nd1\t12,5\n"), {"d0": "1.234", "d1": "12,5"}):
        with pytest.raises(UserError, match=r"beside 12,5, the point of 1\.234 may mark the thousands"):
            selected(index, "y > 0", values={"y": source})


@pytest.mark.parametrize("block", [1, 2, 100])
@pytest.mark.parametrize("cells", [["0.5", "7", "1,234"], ["1,234", "7", "0.5"], ["7", "1,234", "0.5"]], ids=str)
def test_a_block_of_plain_numbers_settles_the_rest_of_its_file(tmp_path, monkeypatch, cells, block):
    monkeypatch.setattr(value_files, "_ROWS_AT_ONCE", block)
    index = testbed.build(tmp_path / "index", rows([1, 2, 3]))
    path = save(tmp_path / "y.tsv", "".join(f"d{number}\t{cell}\n" for number, cell in enumerate(cells)))
    for number, cell in enumerate(cells):
        assert selected(index, f"y = {cell.replace(',', '')}", values={"y": path}) == [f"d{number}"]


@pytest.mark.mpi
def test_a_cell_on_another_rank_settles_it(tmp_path, cli):
    testbed.build(tmp_path / "ix", rows(["1/5/2018", "2/1/2018", "3/1/2018", "1/31/2018"]))
    found = cli("search", "ix", "rain", "--where", "x < 2018-02-01", ranks=2, cwd=tmp_path).stdout
    assert [f"d{number}" in found for number in range(4)] == [True, False, False, True]


def test_the_short_cut_for_plain_numbers_reads_them_as_the_whole_rule_does(monkeypatch):
    rng = random.Random(3)
    cells = ["".join(rng.choices("00112345..-e", k=rng.randint(1, 9))) for _ in range(20_000)]
    cells = list(filter(value_styles._PLAINEST.fullmatch, [*cells, "-0", "9" * 15 + "." + "9" * 40 + "e+99"]))
    quick = list(map(value_styles.read_cell, cells))
    monkeypatch.setattr(value_styles, "_PLAINEST", re.compile("never"))
    assert repr(quick) == repr(list(map(value_styles.read_cell, cells))) and len(cells) > 3000
