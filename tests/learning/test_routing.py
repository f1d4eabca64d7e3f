import json
import math

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.engine import long_queries
from testbed.engine.match import block_postings
from testbed.learning.routing import features, linear, sampling
from testbed.learning.routing.thresholds import OBJECTIVES, ScoredDocuments, best_cut
from testbed.learning.routing.training import Topic
from testbed.query.tree import InField, InLead, Phrase

METHODS = ["paper", "rocchio", "learned"]


@pytest.fixture(scope="module")
def demo(root, tmp_path_factory):
    """The training index, its topics and its qrels."""
    index = testbed.build(tmp_path_factory.mktemp("demo") / "train", [root / "demo/train.sgml"])
    return index, root / "topics/demo.txt", root / "qrels/demo-train.txt"


def small(path, *texts):
    return testbed.build(path / "small", [{"docno": f"d{n}", "text": text} for n, text in enumerate(texts)])


def test_paper_counts_relevant_documents_and_keeps_the_best_threshold(tmp_path):
    index = small(tmp_path, "oil well 1987", "oil rig", "oil", "rig rig rig rig rig rig", "cake", "cake", "cake")
    qrels = {"1": {"d0": 1, "d1": 1, "d2": 1}, "2": {"d0": 1, "d4": 1, "d5": 1, "d6": 1}}
    profiles = index.train({"1": "oil, rig, cake, 1987", "2": "the oil well, cake"}, qrels, method="paper")
    # rig finds one relevant document, but would put d3 first.
    assert profiles["1"].terms == {"oil": 3}
    assert profiles["1"].threshold == pytest.approx(3 * math.log(7 / 3) / 2)
    assert profiles["2"].terms == {"cake": 3, "oil": 1, "well": 1, Phrase(("oil", "well")): 1}
    # Alone and to a depth of one, rig finds only d3.
    assert index.train({"1": "oil, rig"}, qrels, method="paper:depth=1")["1"].terms == {"oil": 1}


def test_rocchio_worked_case(tmp_path):
    index = small(tmp_path, "oil rig", "oil cake", "tea", "tea")
    terms = index.train({"1": "oil"}, {"1": {"d0": 1}}, method="rocchio:alpha=1,beta=2,gamma=3")["1"].terms
    cell = 1 / math.sqrt(2)
    oil, rig = (1 + 2 * cell - 3 * cell / 3) * math.log(5 / 2.5), 2 * cell * math.log(5 / 1.5)
    assert terms == pytest.approx({"oil": oil / math.hypot(oil, rig), "rig": rig / math.hypot(oil, rig)}, rel=1e-3)


@pytest.mark.parametrize(
    ("objective", "relevant", "expected"),
    [
        ("F1", [0, 1, 2], 3.5),  # not inside the tie
        ("F1", [], None),
        ("F1", [0, 3, 4, 9], 2),
        ("F0.5", [0, 3, 4, 9], 4.5),
        ("T11SU", [0, 3, 4, 9], 2),
        ("T11SU", [0, 3, 9, 10, 11], 4.5),
        ("T11SU", [6], 5.025),  # delivering nothing is best
    ],
)
def test_best_cut(objective, relevant, expected):
    results = ScoredDocuments(np.arange(7), np.array([5.0, 4, 3, 3, 3, 3, 1]))
    assert best_cut(OBJECTIVES[objective], results, np.array(relevant)) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_each_measure_gets_its_own_threshold(tmp_path, method):
    """Of 40 documents 12 are surely relevant, and 12 of the others, which are all alike. F0.5 leaves those out."""
    index = small(tmp_path, *["oil rig"] * 12, *["oil cake"] * 28, *["tea cake"] * 40)
    qrels = {"1": {f"d{n}": 1 for n in range(24)}}
    new = [{"docno": "sure", "text": "oil rig"}, {"docno": "even", "text": "oil cake"}, {"docno": "no", "text": "tea"}]
    for optimise, expected in {None: ["sure", "even"], "f0.5": ["sure"], "T11SU": ["sure", "even"]}.items():
        profiles = index.train({"1": "oil, rig"}, qrels, method=method, optimise=optimise)
        assert [docno for docno, _ in testbed.route(profiles, new)["1"]] == expected, optimise


def test_the_learner_sees_what_the_engine_scores(demo, monkeypatch):
    seen = []
    monkeypatch.setattr(
        linear, "features", lambda *given: seen.append((given[0], features.features(*given))) or seen[-1][1]
    )
    demo[0].train(*demo[1:], position="ip", field_weights="title=2")
    [(training, found)] = seen
    nodes = [found.feature_keys.node(key) for key in found.keys[::7].tolist()]
    assert set(map(type, nodes)) == {str, InField, InLead, Phrase}
    scored = np.zeros((48, len(nodes)))
    for column, (documents, scores) in enumerate(training.retrieve([{node: 1} for node in nodes], [48] * len(nodes))):
        scored[documents, column] = scores
    assert found.matrix.toarray()[:, ::7] == pytest.approx(scored, rel=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_profiles_rank_and_deliver_new_documents(demo, root, tmp_path, method):
    profiles = demo[0].train(*demo[1:], method=method)
    profiles.write(tmp_path / "profiles.json")
    index = testbed.build(tmp_path / "test", [root / "demo/test.sgml"])
    run, qrels = index.run(profiles=tmp_path / "profiles.json"), testbed.read_qrels(root / "qrels/demo-test.txt")
    assert dict(run) == dict(index.run(profiles=profiles))
    assert sum(qrels[topic].get(docno, 0) for topic in run for docno, _ in run[topic][:6]) >= 20  # by chance, 4
    delivered = testbed.route(profiles, [root / "demo/test.sgml"])
    assert dict(delivered) == {t: [row for row in run[t] if row[1] > profiles[t].threshold] for t in run}
    hits = sum(qrels[topic].get(docno, 0) for topic in run for docno, _ in delivered[topic])
    assert hits >= 8 and hits >= len(delivered.scores) / 4  # by chance, one in twelve


@pytest.mark.parametrize("method", METHODS)
def test_gaps_in_the_judgments_are_noted(tmp_path, caplog, method):
    index = small(tmp_path, "oil rig", "oil cake", "tea")
    profiles = index.train({"1": "rig", "2": "tea", "3": "the"}, {"1": {"d0": 1, "gone": 1}}, method=method)
    assert "lacks: gone" in caplog.text and "documents for topics 2, 3" in caplog.text
    assert [profile.threshold is None for profile in profiles.values()] == [False, True, True]
    assert [docno for docno, _ in index.run(profiles=profiles)["2"]] == ["d2"]
    assert [docno for docno, _ in testbed.route(profiles, [{"docno": "new", "text": "rig"}])["1"]] == ["new"]


@pytest.mark.parametrize(
    ("qrels", "options", "message"),
    [
        ({"9": {"d0": 1}}, {}, "none of 1"),
        ({"1": {"x": 1}}, {}, "no document that the qrels call relevant"),
        ({"1": {"d0": 1}}, {"method": "svm"}, "choose from paper"),
        ({"1": {"d0": 1}}, {"method": "learned:c=0"}, "c is from"),
        ({"1": {"d0": 1}}, {"method": "paper:depth=0"}, "whole number"),
        ({"1": {"d0": 1}}, {"optimise": "map"}, "choose from F1, F0.5, T11SU"),
        ({"1": {"d0": 1}}, {"model": "bm25"}, "tf and length alone"),
    ],
)
def test_mistakes(tmp_path, qrels, options, message):
    with pytest.raises(UserError, match=message):
        small(tmp_path, "oil", "tea").train({"1": "oil"}, qrels, **options)


def test_the_threshold_comes_from_documents_that_a_fit_did_not_see(tmp_path):
    """Each relevant document has a word of its own, which lifts its training score far above a new one's."""
    texts = [f"oil own{n}x own{n}x own{n}x own{n}x" for n in range(9)] + [f"tea other{n}x" for n in range(30)]
    profiles = small(tmp_path, *texts).train({"1": "crude"}, {"1": {f"d{n}": 1 for n in range(9)}}, method="rocchio")
    assert profiles["1"].threshold < profiles["1"].terms["oil"] / math.hypot(1, 1 + math.log(4)) * 0.6
    new = [{"docno": "new", "text": "oil new new new new"}, {"docno": "no", "text": "tea"}]
    assert [docno for docno, _ in testbed.route(profiles, new)["1"]] == ["new"]


def test_a_sample_is_bounded_and_does_not_depend_on_other_topics(demo, monkeypatch):
    for name, words in {"BACKGROUND": 600, "RELEVANT": 300, "AGAINST": 200}.items():
        monkeypatch.setattr(sampling, name, words)
    together, sizes = demo[0].train(*demo[1:]).as_text(), []
    monkeypatch.setattr(sampling, "AT_ONCE", 1)
    monkeypatch.setattr(
        linear, "features", lambda *given: sizes.append(len(given[2][0].documents)) or features.features(*given)
    )
    assert demo[0].train(*demo[1:]).as_text() == together
    assert len(sizes) == 8 and max(sizes) < 24


@pytest.mark.parametrize("method", METHODS)
def test_matching_all_terms_at_once_gives_the_profiles_of_the_usual_search(demo, root, tmp_path, monkeypatch, method):
    index = testbed.build(tmp_path / "index", [root / "demo/test.sgml"])
    index.add([root / "demo/train.sgml"])
    index.delete(f"DEMO-B{number:03}" for number in range(1, 20))
    monkeypatch.setattr(Topic, "depth", 5)
    monkeypatch.setattr(long_queries, "_LONG", 0)
    monkeypatch.setattr(block_postings, "BLOCK", 16)
    monkeypatch.setattr(long_queries, "_MOST_RESULTS", 60)
    at_once = index.train(*demo[1:], method=method).as_text()
    monkeypatch.setattr(long_queries, "_can_stream", lambda corpus: False)
    assert index.train(*demo[1:], method=method).as_text() == at_once


SCRIPT = """
import json, sys, testbed
from testbed.learning.routing import sampling
index, root = testbed.open(sys.argv[1]), sys.argv[2]
given, texts = (root + "/topics/demo.txt", root + "/qrels/demo-train.txt"), []
for method in ("paper", "rocchio", "learned", "learned"):
    profiles = index.train(*given, method=method, position="log")
    texts += [profiles.as_text(), dict(testbed.route(profiles, [root + "/demo/test.sgml"]))]
    if method == "learned":
        sampling.BACKGROUND, sampling.RELEVANT, sampling.AGAINST = 900, 300, 200
open(sys.argv[3], "w").write(json.dumps(texts)) if testbed.machine.world.world().rank == 0 else None
"""


def test_one_answer_for_any_ranks_and_partitions(demo, root, python, tmp_path):
    other = testbed.build(tmp_path / "other", [root / "demo/test.sgml"])
    other.add([root / "demo/train.sgml"])
    other.delete(f"DEMO-B{number:03}" for number in range(1, 49))
    python("-c", SCRIPT, demo[0].paths[0], root, tmp_path / "one")
    python("-c", SCRIPT, tmp_path / "other", root, tmp_path / "three", ranks=3)
    assert json.loads((tmp_path / "one").read_text()) == json.loads((tmp_path / "three").read_text())


def test_commands(demo, root, cli, tmp_path):
    out = tmp_path / "profiles.json"
    cli("route", "train", *demo[0].paths, "--topics", demo[1], "--qrels", demo[2], "--method", "paper", "--out", out)
    notes = cli("route", "apply", out, root / "demo/test.sgml", "--out", run := tmp_path / "run").stderr
    lines = run.read_text().splitlines()
    assert "Fields searched: text, title (named head in the files)\n" in notes
    assert f"Wrote {len(lines):,} deliveries from " in notes
    delivered = testbed.route(out, [root / "demo/test.sgml"])
    assert sorted(line.split()[:3:2] for line in lines) == sorted([t, no] for t in delivered for no, _ in delivered[t])
    assert (
        "one of the inputs" in cli("route", "apply", out, root / "demo", "--out", out.with_suffix(""), ok=False).stderr
    )
