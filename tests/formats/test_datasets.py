"""irds:NAME, on data sets that are registered here and so need no network."""

import sys
from types import SimpleNamespace

import ir_datasets
import pytest
from document_reading import read
from ir_datasets.datasets.cord19 import Cord19Doc
from ir_datasets.formats import TrecParsedDoc, TrecQuery, TrecSubQrel

import testbed

SCRIPT = """
import sys, ir_datasets, testbed
ir_datasets.registry.register("local", ir_datasets.create_dataset("docs.tsv", "queries.tsv", "qrels"))
run = testbed.build("index", "irds:local").run("irds:local")
assert [docno for docno, _ in run["1"]] == ["d2", "d1"], run["1"]
assert testbed.evaluate("irds:local", run, "map")["map"] == 0.75
testbed.experiment(sys.argv[1], variables={"name": "local"})
assert testbed.read_run("runs/public/local/runs/bm25.txt") == run
"""


@pytest.fixture(autouse=True)
def register(tmp_path, monkeypatch):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    monkeypatch.setattr(ir_datasets, "registry", ir_datasets.util.Registry())

    def register(name, **kinds):
        parts = {f"{kind}_{part}": items.__iter__ for kind, items in kinds.items() for part in ("iter", "handler")}
        ir_datasets.registry.register(name, ir_datasets.Dataset(SimpleNamespace(**parts)))

    return register


def test_indexing_running_and_evaluating_on_two_ranks(python, root, tmp_path):
    (tmp_path / "docs.tsv").write_text("d1\twind and rain\nd2\twind power\nd3\tcoal\n")
    (tmp_path / "queries.tsv").write_text("1\twind power\n2\tcoal\n")
    (tmp_path / "qrels").write_text("1 0 d1 1\n2 0 d3 1\n")
    python("-c", SCRIPT, root / "experiments/public.toml", ranks=2, cwd=tmp_path)


def test_markup_and_metadata_are_not_text(register):
    register("news", docs=[TrecParsedDoc("n1", "Wind", "It blew.", b"<p>It blew.")])
    register("papers", docs=[Cord19Doc("p1", "Coal", "10.1/x", "2020", "It burns.")])
    reading = read(["irds:news", "irds:papers"])
    assert reading.words == {"n1": {"title": "Wind", "text": "It blew."}, "p1": {"title": "Coal", "text": "It burns."}}
    assert reading.report.left_out == {"marked_up_doc", "doi", "date"}
    assert read("irds:papers", fields="abstract,date").words == {"p1": {"abstract": "It burns.", "date": "2020"}}


def test_topic_fields_and_subtopics_grades(register):
    qrels = [TrecSubQrel("051", "a", grade, str(grade)) for grade in (1, 2, 0)]
    register("track", queries=[TrecQuery("051", "short", "longer", "longest")], qrels=qrels)
    assert testbed.read_topics("irds:track") == {"51": "short"}
    assert testbed.read_topics("irds:track", "desc,narr") == {"51": "longer\n\nlongest"}
    assert testbed.read_qrels("irds:track") == {"51": {"a": 2}}


def test_mistakes_name_their_remedy(register, monkeypatch):
    register("set", docs=(open(name) for name in ["no such file"]))  # noqa: PTH123, SIM115
    register("set/test", qrels=[])
    for attempt, message in [
        (lambda: read("irds:nothing"), "no such data set"),
        (lambda: testbed.read_qrels("irds:set"), "such as irds:set/test"),
        (lambda: read(["irds:set", "file.txt"]), "either irds"),
        (lambda: read("irds:set"), "could not read it.*no such file"),
    ]:
        with pytest.raises(testbed.UserError, match=message):
            attempt()
    monkeypatch.setitem(sys.modules, "ir_datasets", None)
    with pytest.raises(testbed.UserError, match=r"\[irds\]"):
        testbed.read_topics("irds:set")
