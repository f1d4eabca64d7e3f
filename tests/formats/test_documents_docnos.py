"""Which key names a document: by default, and with --docno in each format and command."""

import json

import pandas
import pytest
from click.testing import CliRunner
from document_reading import read, save

import testbed
from testbed.cli.main import testbed as commands
from testbed.errors import UserError

KEYED = {
    "f.jsonl": '{"id": "x", "Shelf": "k1", "text": "owl"}\n{"id": "x", "Shelf": "k2", "text": "wren"}\n',
    "f.tsv": "id\tshelf\ttext\nx\tk1\towl\nx\tk2\twren\n",
    "f.csv": 'text,Shelf\n"owl",k1\nwren,k2\n',
    "tag.sgml": "<DOC><DOCNO>x</DOCNO><SHELF>k1</SHELF>owl</DOC>\n<DOC>\n<SHELF> k2 </SHELF>\nwren</DOC>",
    "attribute.sgml": '<doc shelf="k1" id="x">owl</doc>\n<doc id="x" shelf=k2>wren</doc>',
    "f.xml": "<all><r id='x'><m><shelf>k1</shelf></m><text>owl</text></r><r shelf='k2'><text>wren</text></r></all>",
}
BIRDS = {"k1": {"text": "owl"}, "k2": {"text": "wren"}}


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


@pytest.mark.parametrize("name", KEYED)
def test_docno_names_the_key_in_any_format(tmp_path, name):
    path = save(tmp_path / name, KEYED[name])
    assert read(path, docno="SHELF").words == read(path, ranks=2, batch_bytes=1, docno="shelf").words == BIRDS
    with pytest.raises(UserError, match=rf"{name}:1: .*\bbin\b.*--docno"):
        read(path, docno="bin")


def test_docno_names_a_smart_marker_or_a_frames_column(tmp_path):
    path = save(tmp_path / "f", ".I 1\n.U\n88001\n.B\nk1\n.W\nowl\n")
    assert [read(path, docno=key).docnos for key in (None, "I", ".b")] == [["88001"], ["1"], ["k1"]]
    assert (
        read(pandas.DataFrame({"id": "x", "shelf": ["k1", "k2"], "text": ["owl", "wren"]}), docno="shelf").words
        == BIRDS
    )


def test_a_text_file_has_no_key_to_name(tmp_path):
    with pytest.raises(UserError, match="Leave out --docno"):
        read(save(tmp_path / "a.txt", "owl"), docno="shelf")


@pytest.mark.parametrize(
    ("keys", "docno"),
    [
        ("docid pid", "pid"),
        ("doc_id passage_id", "passage_id"),
        ("pid id", "id"),
        ("pid docno", "docno"),
        ("article_id", "article_id"),
        ("pmid", "pmid"),
    ],
)
def test_the_usual_key_is_found_in_json_and_in_tables(tmp_path, keys, docno):
    document = {"text": "owl"} | {key: key for key in keys.split()}
    assert read(save(tmp_path / "f.jsonl", lines(document))).docnos == [docno]
    assert read(save(tmp_path / "f.csv", f"{','.join(document)}\n{','.join(document.values())}")).docnos == [docno]


def test_an_unusual_key_is_reported_and_a_choice_of_them_refused():
    assert "the key story_id; --docno" in read([{"story_id": 1, "text": "owl"}]).report.lines()[-1]
    with pytest.raises(UserError, match=r"author_id, story_id.*--docno"):
        read([{"author_id": 1, "story_id": 2, "text": "owl"}])


def test_a_repeated_docno_advises_another_key_before_dropping_documents(tmp_path):
    with pytest.raises(UserError, match=r"--docno.*--duplicates"):
        testbed.build(tmp_path / "index", save(tmp_path / "f.jsonl", KEYED["f.jsonl"]))


@pytest.mark.parametrize("name", KEYED)
def test_add_uses_the_indexs_key_where_the_documents_have_it(tmp_path, name):
    index = testbed.build(tmp_path / "index", [{"shelf": "k0", "text": "tit"}], docno="shelf")
    index.add([save(tmp_path / name, KEYED[name]), save(tmp_path / "more", "<DOC><DOCNO>k3</DOCNO>jay</DOC>")])
    index.add([{"shelf": "x", "bin": "k4", "text": "emu"}], docno="bin")
    assert sorted(index.documents().docnos) == ["k0", "k1", "k2", "k3", "k4"]


def test_commands_and_experiment_files_take_docno(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "f.jsonl", KEYED["f.jsonl"])
    save(tmp_path / "g.jsonl", lines({"id": "x", "bin": "k3", "text": "jay"}))
    save(tmp_path / "topics", "1\towl\n")
    save(tmp_path / "qrels", "1 0 k1 1\n")
    for command in [
        "index ix f.jsonl --docno shelf",
        "add ix g.jsonl --docno bin",
        "route train ix --topics topics --qrels qrels --method rocchio --out profiles.json",
        "route apply profiles.json f.jsonl --docno shelf --out routed",
    ]:
        assert CliRunner().invoke(commands, command.split(), catch_exceptions=False).exit_code == 0
    assert sorted(testbed.open("ix").documents().docnos) == ["k1", "k2", "k3"]
    assert [docno for docno, _ in testbed.read_run("routed")["1"]] == ["k1"]
    plan = (
        'topics = "topics"\nqrels = "qrels"\n[indexes.a]\nsources = "f.jsonl"\ndocno = "shelf"\n[variants]\nbm25 = {}'
    )
    testbed.experiment(save(tmp_path / "plan.toml", plan), out="results")
    assert [docno for docno, _ in testbed.read_run("results/runs/bm25.txt")["1"]] == ["k1"]


def test_a_mistyped_keyword_is_a_users_error(tmp_path):
    documents = [{"docno": "a", "text": "owl"}, {"docno": "b", "text": "wren"}]
    index = testbed.build(tmp_path / "index", documents)
    profiles = index.train({"1": "owl"}, {"1": {"a": 1}}, method="rocchio")
    for attempt, message in [
        (lambda: testbed.build(tmp_path / "other", documents, stemmer="none"), "build has no .*did you mean stem"),
        (lambda: index.add(documents, replce=True), "add has no keyword 'replce'; did you mean replace"),
        (lambda: testbed.route(profiles, documents, zzz=1), "route has no keyword 'zzz'; choose from .*docno"),
        (lambda: index.add(documents, docno=3), "docno cannot be 3"),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()
    assert not (tmp_path / "other").exists()
