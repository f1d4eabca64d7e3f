import pandas
import pytest

import testbed


def test_a_run_goes_to_a_frame_and_back_in_any_order():
    run = testbed.read_run({"51": {"a": 1, "b": 1, "é": -2.5}, "9": {"007": 3}})
    again = testbed.Run.from_frame(run.to_frame()[::-1].assign(rank=0, docid=5), tag="mine")
    assert dict(again) == {"51": [("b", 1), ("a", 1), ("é", -2.5)], "9": [("007", 3)]} and again.tag == "mine"
    assert dict(testbed.Run.from_frame(run.to_frame()[:0])) == {}


def test_evaluating_frames_with_other_tools_column_names():
    qrels = pandas.DataFrame({"query_id": ["051", "051"], "doc_id": ["1", "2"], "relevance": [0, 1]})
    run = pandas.DataFrame({"qid": [51.0, 51.0], "docno": [1, 2], "score": [2, 1]})
    assert testbed.evaluate(qrels, run, "map")["map"] == 0.5


def test_topics_from_a_frame():
    frame = pandas.DataFrame({"qid": [1, 2], "query": ["a", "b"], "title": "x", "description": ["c", None], "n": 3})
    assert testbed.read_topics(frame) == {"1": "a", "2": "b"}
    assert testbed.read_topics(frame, "desc") == {"1": "c", "2": ""}
    assert testbed.read_topics(pandas.DataFrame({"id": ["q"], "words": ["a"]})) == {"q": "a"}


@pytest.mark.parametrize(
    ("read", "columns", "message"),
    [
        ("read_run", {"qid": [1], "docno": ["a"]}, "needs a column score"),
        ("read_run", {"qid": [1], "docno": ["a"], "score": [None]}, "row 0: the score None"),
        ("read_run", {"qid": [1], "docno": ["a"], "score": ["high"]}, "not a number"),
        ("read_run", {"qid": [1], "docno": ["a b"], "score": [1]}, "one word"),
        ("read_run", {"qid": ["1", "01"], "docno": "a", "score": [1, 2]}, "comes twice"),
        ("read_qrels", {"qid": 1, "docno": "a", "label": [1, 2]}, "row 1: document a is judged twice"),
        ("read_qrels", {"qid": 1e29, "docno": "a", "label": [1]}, "lost digits"),
        ("read_qrels", {"qid": 1, "docno": "a", "label": [0.5]}, "whole number"),
        ("read_topics", {"qid": 1, "query": ["a", "b"]}, "comes twice"),
    ],
)
def test_a_mistake_in_a_frame_is_named(read, columns, message):
    with pytest.raises(testbed.UserError, match=message):
        getattr(testbed, read)(pandas.DataFrame(columns))
