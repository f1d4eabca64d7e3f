"""Grades are never reversed on a guess, and never used upside down in silence."""

import json
import math
import pickle
from collections import namedtuple
from functools import partial

import pytest

import testbed
from testbed import UserError, evaluate, read_qrels
from testbed.formats import qrels as qrels_module

ASKS = "--best-grade lowest if 1 is the best"
RUN = {"3": {"p": 9, "q": 8, "r": 7, "s": 6}}
FIVE_DOWN = "3 p 5\n3 q 2\n3 r 1\n3 s -1\n"
# Cranfield's judgments of some documents for its first topic, where 2 is better than 4.
CRANFIELD = {"184": 2, "29": 2, "12": 3, "51": 3, "13": 4, "14": 4}


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "judged").write_text(text)
        return tmp_path / "judged"

    return save


def ndcg(*gains):
    found, ideal = (sum(gain / math.log2(at + 2) for at, gain in enumerate(g)) for g in (gains, sorted(gains)[::-1]))
    return pytest.approx(found / ideal)


@pytest.mark.parametrize("best", [None, "highest", "lowest"])
def test_binary_measures_are_the_same_either_way_and_do_not_ask(save, caplog, best):
    figures = evaluate(save(FIVE_DOWN), RUN, best_grade=best)
    assert (figures["map"], figures["num_rel"], figures["bpref"]) == (1, 3, 1)
    assert not caplog.text


@pytest.mark.parametrize(
    ("measure", "level"), [("ndcg", 1), ("ndcg_cut.3", 1), ("ndcg.1=3", 1), ("G", 1), ("all_trec", 1), ("map", 2)]
)
def test_a_figure_that_depends_on_the_direction_asks_for_it(save, measure, level):
    with pytest.raises(UserError, match=f"judged: .*{ASKS}"):
        evaluate(save(FIVE_DOWN), RUN, measure, level=level)


def test_the_answer_settles_it(save):
    assert evaluate(save(FIVE_DOWN), RUN, "ndcg", best_grade="highest")["ndcg"] == 1
    assert evaluate(save(FIVE_DOWN), RUN, "ndcg", best_grade="lowest")["ndcg"] == ndcg(1, 4, 5)
    assert evaluate(save(FIVE_DOWN), RUN, "P.1", best_grade="lowest", level=4)["P_1"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "3 p 2\n3 q 1\n3 s -1\n",
        "3 p 4\n3 q 1\n",
        "3 0 p 4\n3 0 q 1\n3 0 s -1\n",
        "qid,docno,grade\n3,p,4\n3,q,1\n3,s,-1\n",
        '{"3": {"p": 4, "q": 1, "s": -1}}',
        "".join(f"1 0 {docno} {grade}\n" for docno, grade in (CRANFIELD | {"486": 0}).items()),
    ],
)
def test_copies_of_cranfields_judgments_are_in_doubt(save, text):
    with pytest.raises(UserError, match=ASKS):
        testbed.Evaluator(save(text), "ndcg")


@pytest.mark.parametrize(
    "text",
    [
        "3 0 p 2\n3 0 q 1\n3 0 s -1\n",
        "3 0 p 4\n3 0 q 1\n3 0 r 0\n3 0 s -1\n",
        "3 0 p 5\n3 0 q 3\n3 0 s -2\n",
        "3 Q0 p 4\n3 Q0 q 3\n3 Q0 r 2\n3 Q0 s 1\n",
        "query-id\tcorpus-id\tscore\n3\tp\t4\n3\tq\t1\n",
        "3\tp\t2\n3\tq\t1\n",
        "3 p 4\n3 q 1\n3 s 0\n",
        "3 p 1\n3 s -1\n",
    ],
)
def test_ordinary_judgments_are_not_bothered(save, caplog, text):
    assert evaluate(read_qrels(save(text)), RUN, "ndcg")["ndcg"] == 1
    assert not caplog.text


@pytest.mark.parametrize(("name", "grades"), [("irds:cranfield", [1, 2]), ("irds:other", [1, 4, -1])])
def test_a_data_set_asks_as_a_file_does(monkeypatch, name, grades):
    record = namedtuple("Qrel", "query_id doc_id relevance")
    listed = [record("3", docno, grade) for docno, grade in zip("pqr", grades, strict=False)]
    monkeypatch.setattr(qrels_module, "dataset_records", lambda *_: listed)
    assert evaluate(name, RUN, "map")["map"] == evaluate(name, RUN, "ndcg", best_grade="lowest")["ndcg"] == 1
    with pytest.raises(UserError, match=f"{name}: .*{ASKS}"):
        evaluate(name, RUN, "ndcg")


@pytest.mark.parametrize(
    "carry",
    [lambda qrels: qrels, lambda qrels: {"3": qrels["3"]}, lambda qrels: pickle.loads(pickle.dumps(qrels))],
)
def test_the_doubt_and_its_answer_travel_with_the_judgments(save, caplog, carry):
    path = save(FIVE_DOWN)
    qrels = carry(read_qrels(path))
    assert json.loads(json.dumps(qrels)) == {"3": {"p": 5, "q": 2, "r": 1, "s": -1}}
    assert "left as written" in caplog.text
    with pytest.raises(UserError, match=f"judged: .*{ASKS}"):
        evaluate(qrels, RUN, "ndcg")
    assert evaluate(qrels, RUN, "ndcg", best_grade="lowest")["ndcg"] == ndcg(1, 4, 5)
    assert evaluate(carry(read_qrels(path, best_grade="highest")), RUN, "ndcg")["ndcg"] == 1
    for again in (None, "lowest"):
        assert evaluate(carry(read_qrels(path, best_grade="lowest")), RUN, "ndcg", best_grade=again)["ndcg"] == ndcg(
            1, 4, 5
        )


@pytest.mark.parametrize("grades", [CRANFIELD, dict(zip("pqrst", [1, 2, 3, 4, -1], strict=True))])
def test_cranfields_judgments_are_known_among_a_programs_own_objects(grades):
    with pytest.raises(UserError, match=ASKS):
        testbed.Evaluator([("1", docno, grade) for docno, grade in grades.items()], "ndcg")


def test_compare_asks_only_for_graded_measures(save):
    path, runs = save(FIVE_DOWN), {"a": RUN, "b": RUN}
    assert testbed.compare(path, runs, "map").figures["a"]["map"] == 1
    assert testbed.compare(path, runs, best_grade="highest").figures["a"]["ndcg_cut_10"] == 1
    with pytest.raises(UserError, match=ASKS):
        testbed.compare(path, runs)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": docno, "text": "kelp " * (4 - at) + "rock " * at} for at, docno in enumerate("pqrs")]
    return testbed.build(tmp_path_factory.mktemp("direction") / "index", documents)


def test_sweep_asks_only_for_graded_measures(index, save):
    sweep = partial(testbed.sweep, index, {"3": "kelp"}, save(FIVE_DOWN), {"k1": [1, 2]})
    assert sweep("map").best_score == 1
    assert sweep("ndcg", best_grade="lowest").best_score == ndcg(1, 4, 5)
    for options in ({"measures": "ndcg"}, {"level": 2}):
        with pytest.raises(UserError, match=ASKS):
            sweep(**options)


def test_an_experiment_asks_and_takes_the_answer_from_a_variable(index, save, tmp_path):
    (tmp_path / "topics").write_text("3\tkelp\n")
    (tmp_path / "plan.toml").write_text(
        f'topics = "{tmp_path / "topics"}"\nqrels = "{save(FIVE_DOWN)}"\nbest_grade = "${{best}}"\n'
        f'[variables]\nbest = ""\n[indexes.only]\npath = "{index.paths[0]}"\n[variants]\nplain = {{}}\n'
    )
    experiment = partial(testbed.experiment, tmp_path / "plan.toml", out=tmp_path / "out")
    with pytest.raises(UserError, match=ASKS):
        experiment()
    assert not (tmp_path / "out/runs/plain.txt").exists()
    assert experiment(variables={"best": "lowest"}).figures["plain"]["ndcg_cut_10"] == ndcg(1, 4, 5)
    assert (tmp_path / "out/runs/plain.txt").exists()
