import pandas
import pyterrier
import pytest

import testbed
from testbed.ecosystem.pyterrier import Retriever


@pytest.fixture(scope="module")
def index(root, tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("terrier") / "index", root / "demo" / "test.sgml")


@pytest.fixture(scope="module")
def topics(root):
    return pandas.DataFrame(testbed.read_topics(root / "topics" / "demo.txt", "desc").items(), columns=["qid", "query"])


@pytest.fixture(scope="module")
def qrels(root):
    judged = testbed.read_qrels(root / "qrels" / "demo-test.txt")
    rows = [(topic, *pair) for topic, grades in judged.items() for pair in grades.items()]
    return pandas.DataFrame(rows, columns=["qid", "docno", "label"])


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_experiment_agrees_with_our_evaluation_and_starts_no_java(index, topics, qrels):
    bm25, dph = Retriever(index), Retriever(index.paths, model="dph")
    table = pyterrier.Experiment([bm25, dph, bm25 >> dph], topics, qrels, ["map"])
    expected = [testbed.evaluate(qrels, index.run(topics, model=model), "map")["map"] for model in ("bm25", "dph")]
    assert expected[0] != expected[1]
    assert list(table["map"]) == pytest.approx([*expected, expected[1]])
    assert not pyterrier.java.started()


def test_reranking_keeps_every_row_and_its_columns(index):
    scores = index.run({"7": "wind power"})["7"]
    unmatched = next(docno for docno in index.documents().docnos.tolist() if docno not in dict(scores))
    docnos = [unmatched, scores[2][0], scores[0][0]]
    given = pandas.DataFrame({"qid": "007", "query": "wind power", "docno": docnos, "note": list("abc"), "score": 1.0})
    given = pandas.concat([given, given[:1].assign(qid="8", query="the")])
    ranked = Retriever(index, k=1)(given)
    assert ranked[["qid", "note", "rank", "score"]].values.tolist() == [
        ["007", "c", 0, scores[0][1]],
        ["007", "b", 1, scores[2][1]],
        ["007", "a", 2, 0],
        ["8", "a", 0, 0],
    ]


def test_searching_and_finding_nothing(index):
    found = Retriever(index, k=2).search("wind power")
    assert list(zip(found["docno"], found["score"], strict=True)) == index.run({1: "wind power"}, k=2)["1"]
    assert list(found["rank"]) == [0, 1]
    nothing = (Retriever(index) >> Retriever(index)).search("zzzz")
    assert nothing.empty and list(nothing.columns) == list(found.columns)


def test_a_grid_scan_changes_the_models_parameters(index, topics, qrels):
    bm25 = Retriever(index, model="bm25:k1=2")
    scanned = pyterrier.GridScan(bm25, {bm25: {"b": [0.0, 1.0]}}, topics, qrels, ["map"])
    expected = [testbed.evaluate(qrels, index.run(topics, model=f"bm25:k1=2,b={b}"), "map")["map"] for b in (0, 1)]
    assert expected[0] != expected[1] and list(scanned["map"]) == pytest.approx(expected)
