import random

import pytest

import testbed
from testbed import UserError

DEPTHS = {"1": 2300, "2": 7}
TOPICS = {"1": "fig", "2": "plum", "3": "fig"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": f"d{n}", "text": "fig " * (n % 3) + "plum " * (n % 7) + "pear"} for n in range(2500)]
    return testbed.build(tmp_path_factory.mktemp("rerank") / "index", documents)


@pytest.fixture
def first(tmp_path):
    """The topics' lines are mixed, and most belong to a topic that is not asked for."""
    lines = [f"{topic} Q0 d{n} 0 {n} first\n" for topic, depth in DEPTHS.items() for n in range(depth)]
    lines += [f"other{n} Q0 elsewhere 0 1 first\n" for n in range(60_000)]
    random.Random(0).shuffle(lines)
    (tmp_path / "first").write_text("".join(lines))
    return tmp_path / "first"


def test_all_results_come_back_unless_k_is_given(index, first):
    run, whole = index.run(TOPICS, rerank=first), index.run(TOPICS, k=2500)
    for topic, depth in DEPTHS.items():
        assert sorted(dict(run[topic])) == sorted(f"d{n}" for n in range(depth))
        matching = [(docno, score) for docno, score in whole[topic] if int(docno[1:]) < depth]
        assert run[topic][: len(matching)] == matching
    assert run["3"] == []
    assert index.run(TOPICS, rerank=first, k=1200)["1"] == run["1"][:1200]


@pytest.mark.parametrize("later", [{"feedback": "rm3"}, {"smooth": "cosine:docs=20"}, {"preset": "best"}])
def test_later_stages_keep_them_all(index, first, later):
    run = index.run(TOPICS, rerank=first, **later)
    assert {topic: len(run[topic]) for topic in DEPTHS} == DEPTHS


def test_a_record_and_a_sweep_keep_them_all(index, first, tmp_path):
    run = index.run(TOPICS, rerank=first)
    run.write(tmp_path / "second")
    assert testbed.experiment(tmp_path / "second.json")["1"] == run["1"]
    qrels = {"1": {run["1"][-1][0]: 1}}
    for grid in ({"b": [0.75]}, {"b": [0.75, 0.7]}):
        found = testbed.sweep(index, TOPICS, qrels, grid, "recip_rank", rerank=first)
        assert found.best_score == pytest.approx(1 / 2300)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 Q0 d3 0 1 x", r"first:62308: document d3 comes twice for topic 2"),
        ("2 Q0 gone 0 1 x", "first:62308: .*gone"),
    ],
)
def test_a_wrong_line_is_named(index, first, line, message):
    first.write_text(f"{first.read_text()}{line}\n")
    with pytest.raises(UserError, match=message):
        index.run(TOPICS, rerank=first)
