import math

import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import UserError, evaluate, read_run
from testbed.experiments.evaluation import Evaluator
from testbed.experiments.measures.trec_names import FAMILIES


def ranking(docnos):
    return {docno: -rank for rank, docno in enumerate(docnos)}


def relevant(docnos):
    return dict.fromkeys(docnos, 1)


@pytest.mark.parametrize(
    ("size", "wanted", "retrieved", "expected"),
    [(100, "abcdef", "abcdstuvwx", [0.4, 2 / 3, 6 / 94]), (9, "abcd", "ax", [0.5, 0.25, 0.2])],
)
def test_precision_recall_and_fallout(size, wanted, retrieved, expected):
    figures = evaluate({1: relevant(wanted)}, {1: ranking(retrieved)}, "set_P,set_recall,fallout", collection_size=size)
    assert list(figures.values()) == pytest.approx(expected)


def test_precision_at_the_ranks_where_recall_rises():
    figures = evaluate({1: relevant("abcde")}, {1: ranking("astubvwcde")}, ["P.1,5,8", "recall.1,5,8"])
    assert list(figures.values()) == pytest.approx([1, 0.4, 0.375, 0.2, 0.4, 0.6])


def test_fallout_takes_the_size_from_the_record():
    qrels, run = {1: relevant("abcd")}, read_run({1: ranking("ax")})
    with pytest.raises(UserError, match="give --collection-size"):
        evaluate(qrels, run, "fallout")
    run.record = {"index": {"documents": 9}}
    assert evaluate(qrels, run, "fallout") == {"fallout": 0.2}
    with pytest.raises(UserError, match="correct --collection-size"):
        evaluate(qrels, run, "fallout", collection_size=4)


def test_the_residual_collection_lacks_what_was_seen(caplog):
    qrels = {1: relevant("abc"), 2: relevant("a")}
    first, second = {1: ranking("axb"), 2: ranking("a")}, {1: ranking("aybxc"), 2: ranking("a")}
    figures = evaluate(qrels, second, "num_q,num_ret,num_rel,map,fallout", residual=(first, 2), collection_size=10)
    expected = {"num_q": 1, "num_ret": 3, "num_rel": 2, "map": (1 / 2 + 2 / 3) / 2, "fallout": 1 / 6}
    assert dict(figures) == pytest.approx(expected)
    assert caplog.messages == ["topics with no judgments in the residual collection are left out: 2"]
    with pytest.raises(UserError, match="--residual run has no topic in common"):
        evaluate(qrels, second, residual=({9: ranking("a")}, 2))


@pytest.mark.parametrize("run", [{1: ranking("a")}, {1: ranking("a"), 2: {}}])
def test_a_judged_topic_with_no_results_counts_as_zero(run, caplog):
    figures = evaluate({1: relevant("a"), 2: relevant("bc")}, run, "all_trec")
    assert (figures["map"], figures["num_q"], figures["num_rel"]) == (0.5, 2, 3)
    assert figures["gm_map"] == pytest.approx(math.sqrt(1e-5))
    assert figures.per_topic["map"] == {"1": 1, "2": 0}
    assert caplog.messages == ["judged topics with no results count as zero: 2"]


@pytest.mark.parametrize("grades", [{"a": -1, "b": -2}, {"a": 0}])
@pytest.mark.parametrize("options", [{}, {"judged_only": True}, {"level": 10**12}])
def test_a_topic_with_nothing_relevant_scores_zero(grades, options):
    figures = evaluate({1: grades}, {1: ranking("ab")}, "all_trec", **options)
    assert {name for name in figures if figures[name] and not name.startswith(("num_", "gm_"))} <= {"utility"}


def test_level_zero_changes_what_is_relevant_but_not_the_gains():
    qrels, run = {1: {"a": 0, "b": 2, "c": -1}}, {1: ranking("acb")}
    figures = evaluate(qrels, run, "num_rel,map,ndcg", level=0)
    assert dict(figures) == pytest.approx({"num_rel": 2, "map": (1 + 2 / 3) / 2, "ndcg": 0.5})


def test_the_depth_is_cut_before_unjudged_documents_go():
    figures = evaluate({1: relevant("ab")}, {1: ranking("xab")}, "num_ret,map", depth=2, judged_only=True)
    assert figures == {"num_ret": 1, "map": 0.5}


def test_ids_that_do_not_line_up_are_noted_once(caplog):
    evaluator = Evaluator(dict.fromkeys([1, 2, 3], relevant("a")), "num_ret")
    run = dict.fromkeys(["001", "002", "004"], ranking("a"))
    assert evaluator(run) == evaluator(run) == {"num_ret": 2}
    assert caplog.text.count("do not line up") == caplog.text.count("--renumber") == 1


def test_no_topic_in_common_is_an_error():
    with pytest.raises(UserError, match="no topic in common: the run has q1, and the qrels have 1"):
        evaluate({1: relevant("a")}, {"q1": ranking("a")})


def test_no_docno_in_common_is_noted(caplog):
    assert evaluate({1: relevant(["D1"])}, {1: ranking(["d1"])})["map"] == 0
    assert "such as d1, and the qrels such as D1" in caplog.text


def test_measures_come_once_in_trec_evals_order_with_their_parameters():
    asked = ["set_F.0.5", "set_F", "ndcg.1=3,2=1", "P_10", "P.10,2", "utility.3,-1,0,0", "iprec_at_recall_0.50"]
    figures = evaluate({1: {"a": 1, "b": 2}}, {1: ranking("abxy")}, asked)
    expected = {"iprec_at_recall_0.50": 1, "P_2": 1, "P_10": 0.2, "utility_3,-1,0,0": 4, "ndcg_1=3,2=1": 1}
    expected |= {"set_F_0.5": 0.6, "set_F": 2 / 3}
    assert list(figures) == list(expected)
    assert dict(figures) == pytest.approx(expected)
    assert repr(figures).splitlines()[1].split() == ["P_2", "all", "1.0000"]


@pytest.mark.parametrize(
    ("measure", "remedy"),
    [
        ("ndcg.10", "use ndcg_cut.10"),
        ("P.0", "as in P.5,10"),
        ("bpref.5", "takes no parameters"),
        ("11pt_avg.0.5,.5", "twice"),
        ("best", "or trec_eval's official"),
    ],
)
def test_a_wrong_measure_gets_a_remedy(measure, remedy):
    with pytest.raises(UserError, match=remedy):
        evaluate({1: relevant("a")}, {1: ranking("a")}, measure)


DOCNOS = st.sampled_from("abcdefghijklmnop")
JUDGED = st.dictionaries(DOCNOS, st.integers(-2, 3), min_size=3).map(lambda grades: grades | {"a": 2})
SCORED = st.dictionaries(DOCNOS, st.sampled_from([-1.0, 0.0, 1.0, 1.00000001, 2.5]), min_size=3)


@settings(max_examples=60)
@given(st.lists(st.tuples(JUDGED, SCORED), min_size=1, max_size=3), st.integers(1, 2), st.booleans())
def test_each_measure_alone_is_what_trec_eval_gives_for_the_whole_run(topics, level, judged_only):
    qrels = {str(topic): judged for topic, (judged, _) in enumerate(topics)}
    run = {str(topic): {"a": 0.0} | scored for topic, (_, scored) in enumerate(topics)}
    expected = pytrec_eval.RelevanceEvaluator(qrels, ["all_trec"], level, judged_only).evaluate(run)
    for family in {*FAMILIES, "P.2", "ndcg_cut.2", "map_cut.2", "relative_P.2"} - {"fallout"}:
        if "." in family:
            named = pytrec_eval.RelevanceEvaluator(qrels, [family], level, judged_only).evaluate(run)
            expected = {topic: expected[topic] | named[topic] for topic in run}
        for name, values in evaluate(qrels, run, family, level=level, judged_only=judged_only).per_topic.items():
            assert values == {topic: expected[topic][name] for topic in run}, name


@settings(max_examples=300)
@given(st.sampled_from(FAMILIES), st.lists(st.sampled_from(["0", "1", "0.5", ".5", "-1", "999999", "1=2", "0=1", ""])))
def test_any_parameters_give_figures_or_a_message(family, parameters):
    try:
        figures = evaluate(
            {1: {"a": 1, "b": 0}, 2: {"a": 0}}, {1: ranking("xab"), 2: ranking("a")}, f"{family}.{','.join(parameters)}"
        )
    except UserError as error:
        assert family in str(error)
    else:
        assert figures and all(map(math.isfinite, figures.values()))
