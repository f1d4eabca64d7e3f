import pickle

import pytest

import testbed

TOPICS, QRELS = {"1": "owl"}, {"1": {"a": 1}}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("keywords") / "index", [{"docno": "a", "text": "owl"}])


@pytest.mark.parametrize(
    "name", "open Index Run Evaluator read_qrels read_run read_profiles experiment export doctor".split()
)
def test_an_unknown_keyword_is_a_user_error(name):
    function = getattr(testbed, name)
    with pytest.raises(testbed.UserError, match=f"{name} has no keyword 'zzz'"):
        function(zzz=1)
    assert pickle.loads(pickle.dumps(function)) is function


CALLS = {
    "fields": lambda index: testbed.read_topics(TOPICS, field="title"),
    "folds": lambda index: testbed.sweep(index, TOPICS, QRELS, {"b": [0, 1]}, fold=2),
    "method": lambda index: index.train(TOPICS, QRELS, methd="rocchio"),
    "explain": lambda index: index.search("owl", explian=True),
    "profiles": lambda index: index.run(profile="p.json"),
    "stem": lambda index: index.vocabulary(stemm="none"),
    "baseline": lambda index: testbed.compare(QRELS, [], basline="a"),
    "measures": lambda index: testbed.evaluate(QRELS, QRELS, measure="map"),
    "ranks": lambda index: testbed.scale(index, TOPICS, rank=[1]),
    "per_topic": lambda index: testbed.evaluate(QRELS, QRELS, "map").table(pertopic=True),
}


@pytest.mark.parametrize("meant", CALLS)
def test_the_keyword_that_was_meant_is_suggested(index, meant):
    with pytest.raises(testbed.UserError, match=f"did you mean {meant}"):
        CALLS[meant](index)
