"""Feedback, routing, sweeps and several ranks, on term vectors."""

import json

import pytest
from weighted_documents import make_vectors

import testbed
from testbed.ecosystem.ciff import export


@pytest.fixture(scope="module")
def changed(vectors, tmp_path_factory):
    """The same documents, in an index that has had a fraction even if they have none."""
    index = testbed.build(
        tmp_path_factory.mktemp("changed") / "index", [{"id": "gone", "vector": {"t1": 0.5}}, *vectors]
    )
    index.delete("gone")
    return index


@pytest.fixture(scope="module")
def qrels(weighted, topics):
    run = weighted.run(topics, model="impact", k=20)
    return {topic: {docno: 1 for docno, _ in run[topic]} for topic in run}


@pytest.mark.parametrize(
    "settings",
    [{"feedback": "rm3"}, {"feedback": "bo1"}, {"preset": "best"}, {"rescore": "dirichlet"}, {"doc_length": True}],
)
def test_later_stages_change_a_run_in_one_way(weighted, changed, topics, settings):
    assert weighted.run(topics) != weighted.run(topics, **settings) == changed.run(topics, **settings)


@pytest.mark.parametrize("method", ["learned", "rocchio", "paper"])
def test_profiles_route_vectors_as_they_rank_them(weighted, changed, vectors, topics, qrels, method, tmp_path):
    weighted.train(topics, qrels, method=method).write(tmp_path / "profiles.json")
    assert changed.train(topics, qrels, method=method).as_text() == (tmp_path / "profiles.json").read_text()
    run, delivered = (
        weighted.run(profiles=tmp_path / "profiles.json"),
        testbed.route(tmp_path / "profiles.json", vectors),
    )
    assert testbed.evaluate(qrels, run, ["AP"])["AP"] > 0.4
    assert len(delivered.scores) and all(delivered[topic] == run[topic][: len(delivered[topic])] for topic in delivered)


def test_a_sweep_scores_as_runs_do(weighted, topics, qrels):
    grid = [step / 8 for step in range(9)]
    found = testbed.sweep(weighted, topics, qrels, {"b": grid}, k=10, measures=["AP"]).to_frame()
    runs = (weighted.run(topics, model=f"bm25:b={b}", k=10) for b in grid)
    assert list(found["AP"]) == pytest.approx([testbed.evaluate(qrels, run, ["AP"])["AP"] for run in runs])


@pytest.mark.mpi
def test_ranks_change_no_run(python, topics, tmp_path):
    vectors = make_vectors(300, "mixed")
    (tmp_path / "vectors.jsonl").write_text("".join(json.dumps(one) + "\n" for one in vectors))
    (tmp_path / "topics.json").write_text(json.dumps([{"id": topic, "vector": topics[topic]} for topic in topics]))
    export(testbed.build(tmp_path / "whole", vectors[:-1]), tmp_path / "whole.ciff.gz")
    script = """
import sys, testbed
for source in ("vectors.jsonl", "whole.ciff.gz"):
    index = testbed.build(f"{source}{sys.argv[1]}", source)
    for model, feedback in (("impact", None), ("dirichlet", None), ("smart:ltc.ltc", "bo1")):
        index.run("topics.json", model=model, feedback=feedback).write(f"{source}-{model}.run{sys.argv[1]}")
"""
    for ranks in (1, 2, 3):
        python("-c", script, ranks, ranks=ranks, cwd=tmp_path)
    runs = list(tmp_path.glob("*.run1"))
    assert len(runs) == 6
    assert all(run.read_bytes() == run.with_suffix(other).read_bytes() for run in runs for other in (".run2", ".run3"))
