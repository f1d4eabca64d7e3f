"""Nested and blank records in JSON, Parquet and frames, and the options that settle a table."""

import gzip
import json
import sys

import pandas
import pyarrow
import pyarrow.parquet
import pytest
from document_reading import read, save

from testbed.errors import UserError


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"contents": [{"kind": "x", "content": "a"}, None, {"content": 1500}, {"content": "b"}]}, {"text": "a b"}),
        ({"contents": [{"mime": "text/html", "content": "a <a href='x'>b</a> &lt; c"}]}, {"text": "a b < c"}),
        ({"text": {"content": [["a"], {"text": "<b>"}]}}, {"text": "a <b>"}),
        ({"sections": [{"heading": "a", "text": "b"}], "links": [{"url": "c"}]}, {"sections": "a b"}),
        ({"title": "a", "contents": [None, {"url": "b"}]}, {"title": "a"}),
    ],
)
def test_nested_text_is_read(tmp_path, fields, words):
    assert read(save(tmp_path / "f.jsonl", json.dumps({"id": "d"} | fields))).words == {"d": words}


@pytest.mark.parametrize("ranks", [1, 3])
def test_blank_records_are_skipped_and_counted(tmp_path, ranks):
    documents = [{"id": "d", "text": "owl"}, {"id": " ", "text": ""}, {"id": None, "text": None}, {}]
    path = save(tmp_path / "f.jsonl", "\n".join(map(json.dumps, documents)))
    for source, first in [(path, "f.jsonl:2"), (documents, "document 2"), (pandas.DataFrame(documents), "document 2")]:
        reading = read(source, ranks)
        assert reading.docnos == ["d"]
        assert reading.report.lines()[-1].endswith(f"{first} and 2 more")


def test_a_record_with_text_and_a_blank_docno_is_refused():
    with pytest.raises(UserError, match="document 1: this document has no docno"):
        read([{"id": "", "text": "owl"}])


@pytest.fixture
def parquet(tmp_path):
    rows = [{"key": number, "title": None, "text": [f"w{number}", "x"], "size": 1.5} for number in range(600)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "part-0", row_group_size=250)
    return tmp_path / "part-0"


def test_parquet_is_read_and_shared(parquet):
    reading = read(parquet.parent, ranks=2, batch_bytes=1000)
    assert reading.words == {str(number): {"text": f"w{number} x"} for number in range(600)}
    assert min(reading.counts) > 250


def test_faults_in_parquet_name_their_remedy(parquet, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="part-0, record 1: no name among the keys"):
        read(parquet, docno="name")
    with pytest.raises(UserError, match="cut short"):
        read(save(tmp_path / "cut.parquet", parquet.read_bytes()[:-20]))
    with pytest.raises(UserError, match="Unpack it"):
        read(save(tmp_path / "f.parquet.gz", gzip.compress(parquet.read_bytes())))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match=r"needs pyarrow: pip install '\.\[parquet\]'"):
        read(parquet)


@pytest.mark.parametrize(
    ("name", "content", "options", "text"),
    [
        ("f.csv", "d~a, b\n", {"delimiter": "~"}, "a, b"),
        ("f.csv", 'd,"a b\n', {"quoting": "none"}, '"a b'),
        ("f.tsv", 'd\t"a ""b"""\n', {"quoting": "csv"}, 'a "b"'),
        ("f.csv", "sep=;\nid;text\nd;a, b\n", {}, "a, b"),
        ("f.dat", "d|a b\n", {"delimiter": "bar"}, "a b"),
    ],
)
def test_options_settle_a_tables_dialect(tmp_path, name, content, options, text):
    assert read(save(tmp_path / name, content), **options).words == {"d": {"text": text}}


def test_a_first_row_longer_than_the_sample_still_shows_the_columns(tmp_path):
    text = "word, " * 20_000 + "end"
    assert read(save(tmp_path / "f.csv", f'd,Long,"{text}"\n')).words == {"d": {"title": "Long", "text": text}}


@pytest.mark.parametrize("mark", ",\t")
def test_a_caption_and_a_row_of_units_are_no_documents(tmp_path, mark):
    content = "Birds,\nid,text\n-,\nd1,owl\nid,text\nd2,wren\n".replace(",", mark)
    path = save(tmp_path / ("f.csv" if mark == "," else "f.tsv"), content)
    assert read(path).docnos == read(path, ranks=3, batch_bytes=1).docnos == ["d1", "d2"]
