"""SMART, JSON, tables and a program's own documents."""

from collections import namedtuple

import numpy as np
import pytest
from document_reading import read, save

from testbed.errors import UserError

TITLED = {"1": {"title": "a", "text": "b"}, "2": {"title": "c", "text": "d"}}
UNTITLED = {"1": {"text": "b"}, "2": {"text": "d"}}


def test_smart_fields(tmp_path):
    content = ".I 0756\n.T \na\n.A\nb\n.B\nc\n.W\n.5 d\n.In e\n.K\nf\n.C\n3.7\n.N\nx\n.X\n1\t5\t1\n.I 0\n.I 2\n.W g"
    reading = read(save(tmp_path / "f", content))
    assert reading.words == {
        "756": {"title": "a", "author": "b", "source": "c", "text": ".5 d .In e", "keywords": "f", "class": "3.7"},
        "0": {},
        "2": {"text": "g"},
    }
    assert reading.report.left_out == {".n", ".x"}
    assert read(tmp_path / "f", fields=["T", ".w"]).words["756"] == {"title": "a", "text": ".5 d .In e"}


@pytest.mark.parametrize(
    ("name", "content", "documents"),
    [
        ("f", '{"_id": "1", "text": "b", "title": "a"}\n{"_id": "2", "title": "c", "text": "d"}', TITLED),
        ("f", '{"id": 1, "contents": "b"}\n\n{"DOCNO": "2", "Text": "d", "title": null}\n', UNTITLED),
        ("f", '[\n {"id": 1,\n "text": "b"},\n {"id": 2, "text": "d"}\n]', UNTITLED),
        ("f", '{\n "id": 1,\n "text": "b"\n}\n{\n "id": 2, "text": "d"\n}', UNTITLED),
        ("f", '{"id": 1, "title": 1984, "text": ["a", "b"]}', {"1": {"title": "1984", "text": "a b"}}),
        ("f", '{"id": 1, "title": NaN, "text": "a \\ud83d b"}', {"1": {"text": "a ? b"}}),
        ("f", "1\tb\n2\td\n", UNTITLED),
        ("f.tsv", "1\ta\tb\n\t\t\n2\tc\td\t\n", TITLED),
        ("f.tsv", '1\t"b\n2\td"\n', {"1": {"text": '"b'}, "2": {"text": 'd"'}}),
        ("f.tsv", "1\thttp://x\ta\tb\n", {"1": {"url": "http://x", "title": "a", "text": "b"}}),
        ("f.tsv", "text\tid\ttitle\nb\t1\ta\ntext\tid\ttitle\nd\t2\tc\n", TITLED),
        ("f.tsv", 'id\ttext\n1\t"b\nb"\n2\td\n3\t\n', {"1": {"text": "b b"}, "2": {"text": "d"}, "3": {}}),
        ("f.tsv", '"id"\t"text"\n"1"\t"b"\n"2"\t"d"\n', UNTITLED),
        ("f.csv", "1,b\n2,d", UNTITLED),
        ("f.csv", 'Doc ID, Title, Text\n1, a, "b"\n,,\n2,c,d\n', TITLED),
        ("f.csv", 'id,text\n1,"a, ""b""\n\n2,c"\n', {"1": {"text": 'a, "b" 2,c'}}),
        ("f.csv", "1;a, b\n2;c, d\n", {"1": {"text": "a, b"}, "2": {"text": "c, d"}}),
        ("f.csv", "My documents;\n\nid;text\n1;b\n2;d\n", UNTITLED),
        ("f.csv", ",docno,text\n0,1,b\n1,2,d\n", UNTITLED),
        ("f.csv", "key,text\n1,b\n2,d\n", UNTITLED),
    ],
)
def test_forms_of_json_and_tables(tmp_path, name, content, documents):
    reading = read(save(tmp_path / name, content))
    assert reading.words == documents
    assert all(field != "title" for _, pieces in reading.pieces for field, _ in pieces[1:])


def test_json_ids_are_kept_exactly(tmp_path):
    ids = ['"007"', "7", "1.10", "1e3", "123456789012345678901234567890", f'"{"é" * 512}"']
    path = save(tmp_path / "f", "".join(f'{{"id": {docno}}}\n' for docno in ids))
    assert read(path).docnos == [docno.strip('"') for docno in ids]


def test_what_is_not_text_is_reported(tmp_path):
    path = save(tmp_path / "f", '{"docno": "a", "id": "b", "year": 1990, "metadata": {"x": "y"}, "by": "c"}')
    left_out = "Left out: id, metadata (not text)"
    assert read(path).report.lines() == ["Fields indexed: by", "Values kept, not indexed: year", left_out]
    assert read(path, fields=["year"]).words == {"a": {"year": "1990"}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f", ".I 1\n.I\n.W\na", "f:2: this document has no docno"),
        ("f", ".I 1\n.I 2 3\n", "f:2: the docno '2 3' has a space"),
        ("f", '{"id": 1}\n{"id": 2, "text": "cut', "f:2: this is not JSON"),
        ("f", '[{"id": 1},\n{"id": 2}', "f:2: the array has no ]"),
        ("f", '{"id": 1}\n{"name": "a"}', r"f:2: no docno among the keys \(name\)"),
        ("f", '{"id": 1}\n{"id": null, "text": "a"}', "f:2: the docno is None"),
        ("f", '{"id": 1}\n{"id": "a b"}', "f:2: the docno 'a b' has a space"),
        ("f", '{"id": 1}\n"a"', "f:2: a document must be like"),
        ("f", '{"id": 1, "text": {"a": "b"}}', "f:1: the field text holds a dict"),
        ("f", '{"id": 1, "a": ' + "[" * 100_000, "f:1: this JSON is nested too deeply"),
        ("f.tsv", "1\ta\n2\tb\tc\n", "f.tsv:2: this row should have 2 columns but has 3"),
        ("f.tsv", "1\ta\nbroken line\n", "f.tsv:2: this row should have 2 columns but has 1"),
        ("f.tsv", "1\ta\n\tb\n", "f.tsv:2: this document has no docno"),
        ("f.csv", "id,text\n1,a, b\n", "f.csv:2: this row should have 2 columns but has 3.*Put quotes"),
        ("f.csv", 'id,text\n1,"a\n2,b\n', "f.csv:2: cannot read this row"),
        ("f.csv", "title,text\na,b\n", r"f.csv:1: no docno among the columns \(title, text\)"),
        ("f.csv", "1,2,3,4,5\n", "f.csv:1: the first row .* has no heading docno.*Add a header"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_name_their_line(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(save(tmp_path / name, content))


def test_a_programs_documents_come_from_any_iterable():
    documents = [{"docno": np.int64(1), "text": "b", "title": "a"}, {"docno": "2", "title": "c", "text": "d"}]
    assert read(documents, ranks=3).words == TITLED
    assert read(document for document in documents).words == TITLED
    assert read([namedtuple("Document", "doc_id text")("1", "b")]).words == {"1": {"text": "b"}}
    assert read(pytest.importorskip("pandas").DataFrame(documents)).words == TITLED


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([{"docno": "a"}, {"text": "b"}], "document 2: no docno"),
        ([{"docno": "a"}, "b"], "document 2: a document must be like"),
        ([{"docno": "a", "text": b"b"}], "document 1: the field text holds a bytes"),
        ([{"docno": "a"} | {f"f{number}": "b" for number in range(5000)}], "more than 4,096 different field names"),
        ([".", {"docno": "a"}], "either paths or documents"),
        ({"docno": "a"}, "not a dict"),
        (None, "not a NoneType"),
        ([], "No documents were found"),
    ],
)
def test_a_programs_mistakes_are_named(tmp_path, monkeypatch, sources, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        read(sources).report.check()
