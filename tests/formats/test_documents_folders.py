"""A file is read in a folder as it is by itself, and a reading that finds no words is refused."""

import lz4.frame
import pytest
from document_reading import read, save

import testbed
from testbed.errors import UserError

COLLECTION = "*TEXT 001\nfirst story\n*TEXT 002\nsecond story\n"


@pytest.mark.parametrize("name", ["NEWS.ALL", "part.001", "doc-text", "paper.tex"])
def test_an_unknown_name_is_refused_alone_and_in_a_folder(tmp_path, name):
    path = save(tmp_path / name, COLLECTION)
    save(tmp_path / "note.txt", "a note")
    for source in (path, tmp_path, [path, tmp_path / "note.txt"]):
        with pytest.raises(UserError, match=f"{name}:1: cannot tell the format.*--format"):
            read(source)
    assert sorted(read(tmp_path, format="text").docnos) == sorted([name, "note"])


@pytest.mark.parametrize(("name", "docno"), [("a.md", "a"), ("a.rst", "a"), ("49960", "49960"), ("12.", "12.")])
def test_a_text_file_is_one_document_alone_and_in_a_folder(tmp_path, name, docno):
    assert read(save(tmp_path / name, "a note")).words == read(tmp_path).words == {docno: {"text": "a note"}}


def test_a_table_with_an_unknown_suffix_is_a_table_in_a_folder_too(tmp_path):
    save(tmp_path / "corpus.dat", "d1\towl\nd2\twren\n")
    assert read(tmp_path).docnos == ["d1", "d2"]


def test_a_text_file_in_another_encoding_is_not_skipped_as_binary(tmp_path):
    save(tmp_path / "a.md", "a note".encode("utf-16"))
    with pytest.raises(UserError, match=r"a\.md.*--encoding"):
        read(tmp_path)


def test_xml_topics_are_not_documents(tmp_path):
    save(tmp_path / "a.xml", "<story>owl</story>")
    save(tmp_path / "topics.xml", "<topics>wren</topics>")
    assert read(tmp_path).docnos == ["a"]


def test_lz4_files_of_every_kind_are_read(tmp_path):
    files = {"docs/a.csv.lz4": b"d1,owl\nd2,wren\n", "topics.lz4": b"1\twren\n", "qrels.lz4": b"1 0 d2 1\n"}
    for name, content in files.items():
        save(tmp_path / name, lz4.frame.compress(content))
    run = testbed.build(tmp_path / "index", tmp_path / "docs").run(tmp_path / "topics.lz4")
    assert testbed.evaluate(tmp_path / "qrels.lz4", run, "map")["map"] == 1


def test_no_words_at_all_is_an_error(tmp_path):
    vectors = save(tmp_path / "v.jsonl", '{"id": "v", "contents": "", "vector": [3, 1]}')
    for source in (vectors, [{"docno": "a", "text": "..."}]):
        with pytest.raises(UserError, match="no words to index"):
            testbed.build(tmp_path / "index", source)
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "owl"}])
    with pytest.raises(UserError, match=r"(?s)no words to index.*vector \(not text\)"):
        index.add(vectors)
    index.add([{"docno": "empty", "text": ""}])
    assert len(index) == 2


def test_a_refused_folder_is_told_how_to_read_the_file_or_leave_it_out(tmp_path):
    save(tmp_path / "letter.eml", "Subject: owls\n\nTwo seen.")
    with pytest.raises(UserError, match=r"plain text, give --format text.*give a pattern"):
        read(tmp_path)


def test_code_beside_documents_is_skipped_and_named(tmp_path):
    code = {"site.css": "p { margin: 0 }", "menu.js": '{"id": "x"}\n' * 50, "Makefile": "all:\n\ttrue\n"}
    for name, content in {"a.html": "<p>owl</p>", "b.markdown": "wren", **code}.items():
        save(tmp_path / name, content)
    reading = read(tmp_path)
    assert reading.docnos == ["a.html", "b"]
    assert set(reading.report.skipped) == {str(tmp_path / name) for name in code}
    assert len(read(tmp_path, format="text").docnos) == 5


def test_a_number_for_a_name_does_not_make_markup_plain_text(tmp_path):
    save(tmp_path / "1", "<!DOCTYPE html>\n<html><body><p>owl</p></body></html>")
    save(tmp_path / "2", '<?xml version="1.0"?><story><text>wren</text></story>')
    save(tmp_path / "3", "Ann <b> wrote")
    assert [fields["text"] for fields in read(tmp_path).words.values()] == ["owl", "wren", "Ann <b> wrote"]
    save(tmp_path / "4", "<story>rook</story>")
    with pytest.raises(UserError, match="4:1: cannot tell the format"):
        read(tmp_path)


def test_a_refusal_names_the_cause_and_a_remedy_that_works(tmp_path):
    with pytest.raises(UserError, match="has a control character"):
        read([{"docno": "a\x1bb", "text": "owl"}])
    with pytest.raises(UserError, match="--format html if it is one document"):
        read(path := save(tmp_path / "a.xml", "<story><p>owl & wren</story>"))
    assert read(path, format="html").docnos == ["a"]
