import random
import shutil

import ir_measures
import pytest

import testbed
from testbed import UserError

NAMES = """
    AP AP@5 AP(rel=2) AP(judged_only=True) MAP nDCG nDCG@10 NDCG@3 nDCG(judged_only=True)@5 nDCG(gains={0:1,2:7})@10
    P@10 P(rel=2)@10 P(rel=3,judged_only=True)@2 R@20 Recall(rel=2)@20 RR RR(rel=2) RR@10 MRR(rel=3)@3 Rprec(rel=2)
    Bpref Bpref(rel=2) infAP(rel=1) Success@1 IPrec@0.3 SetP SetRelP SetR SetF SetF(beta=0.5) SetAP Judged Judged@10
    Judged@3 Compat(p=0.8) RBP(p=0.8,rel=1) RBP(rel=2,p=0.5) NumRet NumRet(rel=2) NumRelRet NumRel
""".split()


@pytest.fixture(scope="module")
def graded():
    """Return qrels, and a run in trec_eval's order that has many ties and lacks one topic."""
    rng, docnos = random.Random(4), [f"d{number}" for number in range(50)]
    qrels = {str(topic): {docno: rng.randint(-1, 4) for docno in rng.sample(docnos, 20)} for topic in range(1, 81)}
    run = {}
    for topic in list(qrels)[1:]:
        results = [(float(rng.randint(-3, 5)), docno) for docno in rng.sample(docnos, rng.randint(1, 40))]
        run[topic] = {docno: score for score, docno in sorted(results, reverse=True)}
    return qrels, run


def expected(name, qrels, run):
    return {
        found.query_id: found.value for found in ir_measures.iter_calc([ir_measures.parse_measure(name)], qrels, run)
    }


@pytest.mark.parametrize("name", NAMES)
def test_figures_are_those_of_ir_measures_alone_or_mixed(graded, name):
    qrels, run = graded
    wanted = expected(name, qrels, run)
    if name == "NumRel":  # trec_eval -c counts the relevant documents of a topic with no results too.
        wanted["1"] = sum(grade > 0 for grade in qrels["1"].values())
    for others in ([], ["P.10", "map", "ERR@5", "P(rel=2)@10", "iprec_at_recall"]):
        assert testbed.evaluate(qrels, run, [name, *others]).per_topic[name] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.skipif(not shutil.which("perl"), reason="ir_measures computes these with a Perl script")
@pytest.mark.parametrize("name", ["ERR@20", "ERR@2", "nDCG(dcg='exp-log2')@10"])
def test_figures_are_those_of_gdeval_to_its_five_places(graded, name):
    assert testbed.evaluate(*graded, name).per_topic[name] == pytest.approx(expected(name, *graded), abs=6e-6)


def test_err_and_rbp_take_any_topic_id_and_follow_the_level():
    qrels, run = {"a-1": {"x": 1, "z": 2}, "b-1": {"x": 0}}, {"a-1": ["x", "y", "z"], "b-1": ["x"]}
    figures = testbed.evaluate(qrels, run, "ERR RBP(p=0.5), RBP(p=0.5, rel=1)@2,RR@5 P(rel=1)@3", level=2).per_topic
    assert {name: figures[name]["a-1"] for name in figures} == pytest.approx(
        {
            "ERR": 1 / 16 + 15 / 16 * 3 / 16 / 3,
            "RBP(p=0.5)": 0.125,
            "RBP(p=0.5,rel=1)@2": 0.5,
            "RR@5": 1 / 3,
            "P(rel=1)@3": 2 / 3,
        }
    )
    with pytest.raises(UserError, match="grades up to 4"):
        testbed.evaluate({"1": {"x": 5}}, {"1": ["x"]}, "ERR@20")


def test_depth_and_residual_apply_before_the_measure(graded):
    qrels, run = graded
    left = {topic: dict(list(results.items())[2:8]) for topic, results in run.items()}
    unseen = {
        topic: {d: g for d, g in qrels[topic].items() if d not in list(run.get(topic, ()))[:2]} for topic in qrels
    }
    figures = testbed.evaluate(qrels, run, ["RR@3", "Judged@4"], depth=6, residual=(run, 2))
    for name in figures:
        assert figures.per_topic[name] == expected(name, unseen, {topic: left[topic] for topic in left if left[topic]})


def test_a_name_is_printed_as_written_and_found_by_any_spelling(graded):
    figures = testbed.evaluate(*graded, ["mrr@10", "RBP(p=0.8)", "map", ir_measures.nDCG @ 10, "NumQ"])
    assert [line.split()[0] for line in str(figures).splitlines()] == ["map", "mrr@10", "RBP(p=0.8)", "nDCG@10", "NumQ"]
    assert str(figures).endswith("\t80")
    assert figures[ir_measures.RR @ 10] == figures["mrr@10"] and figures["RBP"] == figures["RBP(p=0.8)"]
    assert figures["AP"] == figures["map"] and figures["ndcg_cut.10"] == figures["nDCG@10"]
    assert "AP(rel=2)" not in figures and "RBP(p=0.5)" not in figures


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("alpha_nDCG@10", "unknown measure.*Judged"),
        ("R", "needs a cutoff"),
        ("P@0", "cutoff cannot be 0"),
        ("P@True", "cutoff cannot be True"),
        ("nDCG@1.5", "cutoff cannot be 1.5"),
        ("RBP(p=1)", "p cannot be 1"),
        ("AP(level=2)", "no parameter level"),
        ("Rprec@5", "no parameter cutoff"),
        ("nDCG(gains={1:0.5})", "gains cannot be"),
        ("nDCG(gains={{}:1})", "cannot read"),
        ("P(rel=2@10", "cannot read"),
        ("P@5+5", "cannot read"),
        ("P(rel=open('made','w'))@5", "cannot read"),
        ("open('made','w')", "unknown measure"),
    ],
)
def test_a_bad_name_is_refused_and_never_run(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        testbed.evaluate({"1": {"a": 1}}, {"1": ["a"]}, name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["nDCG@10", "ERR@20", "P(rel=2)@10"])
def test_a_graded_name_asks_which_grade_is_best(name):
    qrels, run = {"1": dict(zip("abcde", [-1, 1, 2, 3, 4], strict=True))}, {"1": ["b"]}
    assert testbed.evaluate(qrels, run, ["RR@10", "Judged@10"]) == {"RR@10": 1, "Judged@10": 1}
    with pytest.raises(UserError, match="--best-grade"):
        testbed.evaluate(qrels, run, name)


def test_a_sweep_and_a_comparison_give_the_figures_of_eval(graded, tmp_path):
    rng, qrels = random.Random(1), dict(list(graded[0].items())[:6])
    documents = {
        f"d{number}": " ".join(rng.choices(["oak", "elm", "fir"], k=rng.randint(1, 4))) for number in range(50)
    }
    index, topics = (
        testbed.build(tmp_path / "ix", [{"docno": docno, "text": text} for docno, text in documents.items()]),
        {topic: rng.choice(["oak", "elm fir"]) for topic in qrels},
    )
    names = [*(name for name in NAMES if not name.startswith("Num")), "ERR@20", "map"]
    sweep = testbed.sweep(index, topics, qrels, {"b": [0, 0.75]}, names)
    runs = {str(b): index.run(topics, model=f"bm25:b={b}") for b in (0, 0.75)}
    compared = testbed.compare(qrels, runs, names)
    for row, (name, run) in zip(sweep.to_frame().to_dict("records"), runs.items(), strict=True):
        figures = dict(testbed.evaluate(qrels, run, names))
        assert {measure: row[measure] for measure in names} == pytest.approx(figures)
        assert {measure: compared.figures[name][measure] for measure in names} == figures


def test_only_what_is_needed_is_imported(python):
    script = """
import sys, testbed
qrels, run = {"1": {"a": 1}}, {"1": ["a"]}
testbed.compare(qrels, [run, run], "all_trec")
assert "ir_measures" not in sys.modules
testbed.compare(qrels, [run, run], "nDCG@10 RR@10 Judged@10 ERR@20 RBP(p=0.8)")
assert not {"numba", "pandas"} & set(sys.modules)
"""
    python("-c", script)
