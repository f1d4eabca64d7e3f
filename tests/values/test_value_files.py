"""--values and --missing: tables as users save them, a program's own values, and their mistakes."""

import gzip
import math
from datetime import date

import pandas
import pytest
from document_reading import save

import testbed
from testbed.errors import UserError
from testbed.formats import value_files


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    rows = [{"docno": docno, "text": "rain", "year": 2000} for docno in ("a", "007", "7", "é")]
    return testbed.build(tmp_path_factory.mktemp("values") / "index", rows)


def attached(index, values, name="rank", **settings):
    """Return what a rescoring function sees."""
    seen = {}

    def look(query, candidates):
        seen.update(zip(candidates.docnos, candidates.values(name).tolist(), strict=True))
        return candidates.scores

    index.run({"1": "rain"}, values=values, rescore=look, **settings)
    return {docno: value for docno, value in seen.items() if not math.isnan(value)}


EXPECTED = {"a": 0.25, "007": -3, "é": 2020.5}


@pytest.mark.parametrize(
    "content",
    [
        "a\t0.25\n007\t-3\né\t2020-07-02",
        "\ufeffa\t.25 \r\n\r\n007\t-3e0\t\r\né\t2020.5\r\n",
        "# PageRank\na 0.25\n007   -3\né 2020.5\na 0.250\n",
        'docno,PageRank\n"a","0.25"\n007,-3\né,"July 2, 2020"\n',
        ",0\na,0.25\n007,-3\né,2020.5\n",
        "page;rank\na;0.25\n007;-3\né;2020.5\n;\n",
        "Rank\tclicks\tDoc ID\n0.25\t1\ta\n-3\t\t007\n2020.5\tx\té\n",
        gzip.compress("a\t0.25\n007\t-3\né\t2020.5\nelsewhere\t1\n".encode()),
    ],
)
def test_tables_as_users_save_them(index, tmp_path, content):
    assert attached(index, f"rank={save(tmp_path / 'a=b c', content)}") == EXPECTED


@pytest.mark.parametrize(
    ("doubtful", "telling", "expected"),
    [
        ("2/7/2020", "31/1/2018", 2020.5),
        ("7/2/2020", "1/31/2018", 2020.5),
        ("1,250", "0,5", 1.25),
        ("1,250", "0.5", 1250),
    ],
)
def test_another_row_settles_a_cell_with_two_readings(index, tmp_path, doubtful, telling, expected):
    found = attached(index, {"rank": save(tmp_path / "f", f"a\t{doubtful}\n7\t{telling}\n007\t{doubtful}\n")})
    assert found["a"] == found["007"] == expected


def test_a_programs_own_values(index):
    series = pandas.Series([0.25, -3, 2020.5, None], ["a", "007", "é", "7"], name="rank")
    mapping = {"a": 0.25, "007": -3, "é": date(2020, 7, 2), 7: None}
    for values in ({"rank": series}, series, {"rank": series.convert_dtypes()}, {"rank": mapping}):
        assert attached(index, values) == EXPECTED
    mapping[7] = 1
    assert attached(index, {"rank": mapping}) == EXPECTED | {"7": 1}


def test_a_file_replaces_a_stored_value_and_a_default_fills_it(index, tmp_path, caplog):
    path = save(tmp_path / "years", "a\t1999\nelsewhere\t1\n")
    assert attached(index, {"year": path}, "year") == {"a": 1999}
    assert "skipped 1 docno that the index does not have" in caplog.text
    assert attached(index, {"year": path}, "year", missing="year=2020-07-02")["7"] == 2020.5
    assert set(attached(index, None, "year").values()) == {2000}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tlots\n7\t1\n", "f:1: the value is 'lots'"),
        ("a\t1\n\n7\tnan\n", "f:3: the value is 'nan'"),
        ("a\t1\n7\t\n007\t1\n", "f:2: the value is ''"),
        ("a;1,500\n7;1,250\n", "f:1: rank has numbers such as 1,234, and the others do not settle"),
        ("a\t2020-01-31\n7\t1/5/2018\n", "f:2: rank has dates such as 1/5/2018, and the others do not settle"),
        ("a\t31/1/2018\n7\t1/5/2018\n007\t1/31/2018\n", "f:2: rank has dates such as 1/5/2018"),
        ("a\t31/1/18\n", "f:1: the value is '31/1/18'"),
        ("a\t1\n7\t1\t2\n", "f:2: '7 1 2' does not have the 2 columns"),
        ("a\t1\n\t2\n", "f:2: the docno is blank"),
        ("a\t1\n7\t1\n7\t1\na\t2\n", "f:4: a has another value here than on line 1"),
        ("7\t1\n7\t2\n", "f:2: 7 has another value here than on line 1"),
        ("A\t1\nB\t2\n", "f: none of its docnos is in the index. It starts with A, B, and the index has 007, 7, a"),
        ("docno\tx\ty\na\t1\t2\n", "f: the table needs a column rank"),
        ("docno\trank\n", "f has no values"),
        ("", "f has no values"),
        (b"a\t1\n\xe9\t2\n", "f:2: byte 0xe9 is not utf-8"),
    ],
)
def test_a_mistake_in_a_file_is_named_at_its_line(index, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(value_files, "_ROWS_AT_ONCE", 3)
    monkeypatch.setattr(value_files, "_PARTS_OF_A_BLOCK", 1)
    with pytest.raises(UserError, match=message):
        attached(index, {"rank": save(tmp_path / "f", content)})


def test_lines_are_counted_through_a_large_file(index, tmp_path):
    path = save(tmp_path / "f", f"{'x' * 200}\t1\n\n" * 9000 + "a\tlots\n")
    with pytest.raises(UserError, match="f:18001: "):
        attached(index, {"rank": path})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"values": "pagerank.tsv"}, "give it as in --values rank=FILE"),
        ({"values": "rank=absent.tsv"}, "cannot read absent.tsv"),
        ({"values": ["rank=a", "rank=b"]}, "rank comes twice"),
        ({"values": "length=f"}, "call it length_"),
        ({"values": "Page Rank=f"}, "call it page_rank"),
        ({"values": {"a": 0.5}}, "Give each value under its name"),
        ({"values": {"rank": {"a": "lots"}}}, "the value of a is 'lots'"),
        ({"values": {"rank": {"a": math.inf}}}, "the value of a is inf"),
        ({"values": {"rank": pandas.Series([1, 2], ["a", "a"])}}, "a has another value"),
        ({"missing": "year"}, "give it as in --missing rank=0"),
        ({"missing": "year=nan"}, "year is 'nan'"),
        ({"missing": {"yaer": 0}}, "no document has a value 'yaer'; the values are: year"),
    ],
)
def test_a_mistake_in_an_option(index, settings, message):
    with pytest.raises(UserError, match=message):
        index.run({"1": "rain"}, **settings)


def test_a_file_is_an_input_of_the_run(index, tmp_path):
    path = save(tmp_path / "f", "a\t1\n")
    runs = [index.run({"1": "rain"}, values=f"rank={path}") for _ in range(2)]
    with pytest.raises(UserError, match="input"):
        runs[1].write(path)
    runs[1].write(tmp_path / "run")
    assert testbed.experiment(tmp_path / "run.json").record["settings"]["values"] == {"rank": str(path)}
    path.write_text("a\t2\n")
    assert attached(index, f"rank={path}") == {"a": 2}
    with pytest.raises(UserError, match="f has changed since that run"):
        testbed.experiment(tmp_path / "run.json")


def test_a_record_has_only_the_digest_of_a_programs_values(index, tmp_path):
    first, second = (index.run({"1": "rain"}, values={"rank": {"a": number}}) for number in (1, 2))
    assert first.record["settings"]["values"] != second.record["settings"]["values"]
    first.write(tmp_path / "run")
    with pytest.raises(UserError, match="rank was given as a Python object"):
        testbed.experiment(tmp_path / "run.json")
