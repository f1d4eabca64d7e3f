"""What a newcomer types and passes, and what they are told."""

import json

import pytest
from click.testing import CliRunner

import testbed
from testbed.cli.main import testbed as command
from testbed.errors import UserError
from testbed.formats.files import Decoding, read_text

TWO = {"1": "dock strike", "2": "banks, failing"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": "a", "title": "dock", "text": "strike"}, {"docno": "b", "title": "banks", "text": "dock"}]
    return testbed.build(tmp_path_factory.mktemp("first") / "index", documents)


@pytest.fixture
def file(tmp_path):
    def write(text, name="file"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def typed(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False).stdout


def test_renumbering_is_suggested_only_where_it_could_help(index, caplog):
    testbed.evaluate({"q1": {"a": 1}, "q2": {"a": 1}}, {"q1": {"a": 1}, "q3": {"a": 1}})
    testbed.evaluate({1: {"a": 1}, 2: {"a": 1}}, index.run(["dock", "nothing", "banks"], renumber=True))
    assert "count as zero: q2" in caplog.text and "left out: q3" in caplog.text
    assert "line up" not in caplog.text and "--renumber" not in caplog.text


def test_feedback_checks_the_ids_and_counts_topics_without_a_relevant_document(index, caplog):
    index.run({1: "dock", 4: "banks"}, judgments={1: {"a": 1}, 2: {"b": 1}})
    assert "--renumber" in caplog.text
    assert "no relevant document for 1 of 2 topics: 4" in caplog.text


def test_repeated_lists_are_joined(index, file, tmp_path):
    topics = file('{"id": 1, "title": "strike", "desc": "banks"}')
    run = ["run", index.paths[0], "--topics", topics]
    repeated = typed(*run, *"--fields title --fields desc --field-weights text=3 --field-weights title=2".split())
    assert repeated == typed(*run, "--fields", "title,desc", "--field-weights", "text=3,title=2")
    typed("index", tmp_path / "i", topics, "--fields", "title", "--fields", "desc")
    assert sorted(testbed.open(tmp_path / "i").stats()["fields"]) == ["desc", "title"]


@pytest.mark.parametrize(
    ("table", "column", "docno"),
    [
        ("Authors,Title,Year,DOI,Abstract\nSmith,Wind,1999,10.1/a,Air\n", "doi", "10.1/a"),
        ("PMID,ArticleTitle,AbstractText\n11,Wind,Air\n", "pmid", "11"),
        ("paper_id,title,doi\np1,Wind,\n", "paper_id", "p1"),
        ("story,text\ns1,Wind\n", "story", "s1"),
    ],
)
def test_the_column_of_docnos_is_found_and_named(file, tmp_path, caplog, table, column, docno):
    built = testbed.build(tmp_path / "i", file(table, "t.csv"))
    assert len(built) == 1 and built.run(["wind"])[1][0][0] == docno
    assert f"from the column {column}" in caplog.text


@pytest.mark.parametrize(
    ("table", "cause"),
    [("Authors,Title,Year\nSmith,Wind,1999\n", "no docno"), ("Nr,Inhalt\n1,Wind\n2,Sonne\n", "Add a header")],
)
def test_a_table_with_no_clear_docno_is_refused(file, tmp_path, table, cause):
    with pytest.raises(UserError, match=cause):
        testbed.build(tmp_path / "i", file(table, "t.csv"))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_an_output_is_compressed_as_its_name_says(index, tmp_path, suffix):
    run, path = index.run(TWO), tmp_path / f"run.{suffix}"
    run.write(path)
    assert not path.read_bytes().startswith(b"1 Q0")
    assert testbed.read_run(path) == run
    saved = tmp_path / f"queries.{suffix}"
    index.run(TWO, save_queries=saved)
    assert not saved.read_bytes().startswith(b"1\t")
    assert index.run(saved, syntax=True) == run


def test_a_folder_is_refused_before_it_is_made(index, file, tmp_path):
    with pytest.raises(UserError, match="is a folder"):
        typed("run", index.paths[0], "--topics", "absent", "--out", f"{tmp_path}/new/")
    with pytest.raises(UserError, match="is a folder"):
        index.run(TWO).write(f"{tmp_path}/new/")
    assert not (tmp_path / "new").exists()


def test_eval_and_search_write_to_out_but_not_over_an_input(index, file, tmp_path):
    qrels, run = file("1 0 a 1\n", "qrels"), file("1 Q0 a 1 1 t\n", "run")
    for arguments in (["eval", qrels, run], ["search", index.paths[0], "dock"]):
        assert typed(*arguments, "--out", tmp_path / "out") == ""
        assert (tmp_path / "out").read_text() == typed(*arguments)
    with pytest.raises(UserError, match="one of the inputs"):
        typed("eval", qrels, run, "--out", run)
    with pytest.raises(UserError, match="title:word"):
        typed("search", index.paths[0], "dock", "--fields", "title")


def test_results_are_found_by_the_users_own_keys(index):
    run = index.run({"051": "dock"})
    assert run["051"] == run[51] == run["51"] and 52 not in run
    figures = testbed.evaluate({51: {"a": 1}}, run, ["P.10"])
    assert figures["P.10"] == figures.per_topic["P.10"][51] == 0.1
    assert "P.5" not in figures and "nonsense" not in figures
    with pytest.raises(UserError, match="1 is not a record"):
        index.run([1, 2])


@pytest.mark.parametrize(
    "text",
    [
        "1 dock strike\n2  banks, failing\n",
        json.dumps(TWO),
        json.dumps({key: {"title": text} for key, text in TWO.items()}, indent=2),
        json.dumps([{"id": key, "text": text} for key, text in TWO.items()], indent=2),
    ],
)
def test_more_forms_of_topics(file, text):
    assert testbed.read_topics(file(text)) == TWO


@pytest.mark.parametrize("text", ["dock strike\nbanks, failing\n", json.dumps(list(TWO.values()))])
def test_bare_queries_need_renumbering(file, text):
    assert testbed.read_topics(file(text), renumber=True) == TWO
    with pytest.raises(UserError, match="--renumber"):
        testbed.read_topics(file(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 dock\nbanks\n", "file:2: .*--delimiter"),
        ('{"1": "a", "1": "b"}', "twice"),
        ('[\n\n{"id": 1},\n{"id" 2}]', "file:4:"),
    ],
)
def test_doubtful_topics_are_refused(file, text, message):
    with pytest.raises(UserError, match=message):
        testbed.read_topics(file(text), renumber=True)


def test_messages_name_the_likely_cause(index, file, tmp_path):
    (tmp_path / "wide").write_text("text", encoding="utf-16")
    with pytest.raises(UserError, match="utf-16"):
        read_text(tmp_path / "wide", Decoding())
    with pytest.raises(UserError, match=r"MS MARCO.*swapped"):
        testbed.read_run(file("1\t7\t1\n"))
    assert repr(index.run(["strike"])).endswith("1 topic, 1 result>")


def test_a_misplaced_argument_gets_advice(index, file):
    topics = file("1\tdock")
    with pytest.raises(UserError, match=f"write --topics {topics}"):
        typed("run", index.paths[0], topics)
    with pytest.raises(UserError, match="is a file, and an index is a folder"):
        typed("search", topics, "dock")
    with pytest.raises(UserError, match="put -n after the name of the command, stats"):
        typed("-n", 2, "stats", index.paths[0])
