"""A topic that is itself a document of the collection does not retrieve that document."""

import random

import pytest

import testbed
from testbed import UserError

_RANDOM = random.Random(4)
TEXTS = {
    docno: " ".join(_RANDOM.choices([f"w{n}x" for n in range(30)], k=9))
    for docno in ["007", "7", *(f"q{n}" for n in range(300))]
}
TOPICS = {docno: TEXTS[docno] for docno in ("q1", "q2", "q3")} | {"new": "w1x w2x"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": docno, "text": text} for docno, text in TEXTS.items()]
    return testbed.build(tmp_path_factory.mktemp("self") / "index", documents)


def without_self(run, k):
    return {topic: [row for row in run[topic] if row[0] != topic][:k] for topic in run}


@pytest.mark.parametrize("k", [1, 5, 1000])
def test_the_topic_still_gets_k_results(index, k):
    plain = index.run(TOPICS)
    assert plain["q1"][0][0] == "q1"
    assert dict(index.run(TOPICS, exclude_self=True, k=k)) == without_self(plain, k)


def test_the_id_is_compared_as_it_was_written(index):
    for renumber, topic in ((False, "7"), (True, "1")):
        found = dict(index.run({"007": TEXTS["007"] + " " + TEXTS["7"]}, exclude_self=True, renumber=renumber)[topic])
        assert "007" not in found and "7" in found
    with pytest.raises(UserError, match="no ids"):
        index.run(["w1x"], exclude_self=True)


@pytest.mark.parametrize("settings", [{"feedback": "rm3:docs=2,common=1"}, {"smooth": "cosine:docs=9"}])
def test_no_stage_sees_the_document(index, settings):
    topic = {"q1": TEXTS["q1"]}
    others = {"q1": {docno: 0.0 for docno in TEXTS if docno != "q1"}}
    run = index.run(topic, exclude_self=True, k=20, **settings)
    assert run["q1"] == index.run(topic, rerank=others, k=20, **settings)["q1"]
    assert run["q1"] != without_self(index.run(topic, **settings), 20)["q1"]


def test_search_leaves_it_out_of_the_count(index):
    plain, results = index.search(TEXTS["q1"]), index.search(TEXTS["q1"], topic="q1", exclude_self=True)
    assert (results.matches, results[0].docno, len(results)) == (plain.matches - 1, plain[1].docno, 10)
    with pytest.raises(UserError, match="--topic"):
        index.search("w1x", exclude_self=True)


@pytest.mark.parametrize("points", [1, 2, 12])
def test_a_sweep_excludes_it_at_every_point(index, points):
    grid = {"k1": [1.2 + step / 10 for step in range(points)]}
    qrels = {topic: {rows[0][0]: 1} for topic, rows in without_self(index.run(TOPICS), 1).items()}
    scores = [testbed.sweep(index, TOPICS, qrels, grid, "P.1", k=1, exclude_self=on).best_score for on in (True, False)]
    assert scores == [1, 0.25]


@pytest.fixture
def datasets():
    """The same topics are registered under a name of BEIR's and under another."""
    ir_datasets = pytest.importorskip("ir_datasets")

    class Queries(ir_datasets.formats.BaseQueries):
        def queries_iter(self):
            return iter([ir_datasets.formats.GenericQuery(*topic) for topic in TOPICS.items()])

    for name in ("beir/made-up", "made-up-questions"):
        if name not in ir_datasets.registry:
            ir_datasets.registry.register(name, ir_datasets.Dataset(Queries()))
    return "irds:beir/made-up", "irds:made-up-questions"


def test_it_is_on_for_beir_unless_turned_off(index, datasets, monkeypatch, tmp_path):
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    (beir, other), plain = datasets, index.run(TOPICS)
    run = index.run(beir)
    assert dict(run) == without_self(plain, 1000) and run.record["settings"]["exclude_self"] is True
    assert dict(index.run(beir, exclude_self=False)) == dict(index.run(other)) == dict(plain)
    qrels = {topic: {run[topic][0][0]: 1} for topic in run}
    assert testbed.sweep(index, beir, qrels, {"k1": [1.2, 1.3]}, "P.1").best_score == 1


def test_pyterrier_excludes_it(index):
    pytest.importorskip("pyterrier")
    import pandas

    from testbed.ecosystem.pyterrier import Retriever

    topics = pandas.DataFrame({"qid": list(TOPICS), "query": list(TOPICS.values())})
    excluding, expected = Retriever(index, exclude_self=True, k=4), without_self(index.run(TOPICS), 4)
    found = excluding(topics)
    assert found[found["qid"] == "q2"]["docno"].tolist() == [docno for docno, _ in expected["q2"]]
